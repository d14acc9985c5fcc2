// What the recorder needs to know of an A64 instruction. The encodings are in section C4.1 of the
// Arm Architecture Reference Manual. Capstone only writes the text: it is too slow for a sweep of
// a whole binary, and gives up on instructions that are newer than itself.
#pragma once

#include <a64.h>
#include <ftrace-c/session.h>

#include "symbols/binary.h"

#define A64_RET 0xd65f03c0U
#define A64_PACIASP 0xd503233fU
#define A64_PACIBSP 0xd503237fU

// After `paciasp` or `pacibsp`, the matching `aut` is this much more.
enum { A64_TO_AUTHENTICATE = 0x80 };

// How much of a patch's code calls the hook: see prologue.c.
static inline unsigned trampoline_hook_bytes(const struct patch *patch)
{
    uint32_t second;
    memcpy(&second, patch->code + A64_BYTES, sizeof second);
    second -= A64_TO_AUTHENTICATE;
    return (second == A64_PACIASP || second == A64_PACIBSP ? 8 : 6) * A64_BYTES;
}

enum flow {
    FLOW_ON,
    FLOW_JUMP,
    FLOW_CONDITIONAL,
    FLOW_CALL,
    FLOW_RETURN,
    FLOW_TRAP, // Or a system call.
};

struct decoded {
    uint64_t address;
    uint32_t word;
    enum flow flow;
    uint64_t target; // Of a direct branch; else 0.
};

struct decoded decode_word(uint32_t word, uint64_t address);

// False if the binary has no instruction there.
bool decode(const struct binary *binary, uint64_t address, struct decoded *it);

static inline uint32_t bits_of(uint32_t word, unsigned low, unsigned count)
{
    return word >> low & ((1U << count) - 1);
}

static inline int64_t signed_bits_of(uint32_t word, unsigned low, unsigned count)
{
    return (int32_t)(word << (32 - low - count)) >> (32 - count);
}

// The register fields. Rd is also Rt, and Ra is also Rt2.
#define RD(word) bits_of(word, 0, 5)
#define RN(word) bits_of(word, 5, 5)
#define RA(word) bits_of(word, 10, 5)
#define RM(word) bits_of(word, 16, 5)

static inline bool decoded_leaves(const struct decoded *it)
{
    return it->flow == FLOW_JUMP || it->flow == FLOW_RETURN;
}

static inline bool decoded_is_bti(const struct decoded *it)
{
    return (it->word & ~0xc0U) == 0xd503241f;
}

static inline bool decoded_is_indirect(const struct decoded *it)
{
    return (it->flow == FLOW_JUMP || it->flow == FLOW_CALL) && bits_of(it->word, 25, 7) == 0x6b;
}

// x19 to x29, a bit for each.
enum { SURVIVING_REGISTERS = 0x3ff80000 };

// A bit for each register that it may use. Bit 31 is sp or the zero register.
struct effects {
    uint32_t reads;
    uint32_t writes;
    uint32_t vector_writes;
};

struct effects effects_of(uint32_t word);

// A load or a store of one or two registers, at a fixed distance from a third.
struct transfer {
    bool is_load;
    bool is_vector;
    unsigned count;      // 0 if the instruction is not one.
    unsigned size_bytes; // Of each.
    int64_t offset;
    int64_t step; // What it adds to the third.
};

struct transfer transfer_of(uint32_t word);

// What `adr` or `adrp` gives. False for any other instruction.
bool decoded_address(const struct decoded *it, uint64_t *address);

// What `add` or `sub` with a number adds to a whole register. False for any other.
bool addend_of(uint32_t word, int64_t *addend);

// Goes through instructions in order, and keeps the addresses that they have put together. It
// forgets all where control cannot run on.
struct sweep {
    const uint8_t *bytes;
    size_t left_bytes;
    struct decoded it;
    uint64_t made; // The address that it has put in a register, or 0.
    uint64_t slot; // The address that it loads a word from, or branches through; or 0.

    uint32_t has_value; // A bit for each register.
    uint32_t has_slot;
    uint64_t values[A64_SP + 1]; // What it holds, or with `has_slot` where that is from.
};

void sweep_init(struct sweep *sweep, const struct binary *binary, uint64_t address, uint64_t size);
bool sweep_next(struct sweep *sweep);

// 0 unless it is known.
static inline uint64_t sweep_value(const struct sweep *sweep, unsigned number)
{
    return sweep->has_value >> number & 1 ? sweep->values[number] : 0;
}
