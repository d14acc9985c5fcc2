// A function's instructions, with their source lines, their samples and the calls that they made.
#pragma once

#include "query/query.h"
#include "symbols/instructions.h"

struct listed_call {
    uint32_t callee;
    uint64_t calls;
};

// Its strings are printable.
struct listed_instruction {
    uint64_t address;
    uint8_t size_bytes;
    char *text;
    char *target; // The name of what it jumps to, calls or refers to; or "".
    char *file;   // As the binary has it, not printable; or "".
    uint64_t line;
    char *inlined; // The functions whose code it is, as "outer > inner"; or "".
    uint64_t samples;
    VEC(struct listed_call) calls; // The most first.
};

struct listing {
    uint32_t function;
    uint64_t samples;
    VEC(struct listed_instruction) instructions;
};

// Opens the file of a function's module, or `other_path` if that is not NULL. Refuses another
// build.
struct error *listing_open_binary(struct query *query, uint32_t function, const char *other_path,
                                  struct binary **out);

void listing_init(struct listing *listing, const struct query *query, uint32_t function,
                  const struct binary *binary);
void listing_fini(struct listing *listing);
