// Where a call puts its arguments and finds its result. The code is in arch/.
#pragma once

#include "symbols/binary.h"
#include "symbols/shape.h"
#include "symbols/signature.h"

// What the arguments so far have used. Start with a zeroed one.
struct convention {
    unsigned integers;
    unsigned floats;
    uint64_t stack_bytes;
    bool is_lost; // A type was not understood, so no later place is known.
};

// Call it first, as a result in memory takes up an argument. For a shape that is `by_reference`,
// both give the place of its address.
struct place convention_result(struct convention *convention, const struct shape *shape);
struct place convention_argument(struct convention *convention, const struct shape *shape);

// The place of argument number `index`, from 0, among integers or among floats alone.
struct place convention_plain(unsigned index, bool is_float, unsigned size_bits);

// A result of that many bits.
struct place convention_plain_result(bool is_float, unsigned size_bits);

// Whether the CPU's other convention, Microsoft's, may pass argument number `position` there.
bool convention_is_other_register(unsigned position, struct fetch fetch);

// Whether a function begins by reading a register in which only that other convention would give
// it anything. `convention` has had all of its arguments.
bool convention_reads_other_register(const struct convention *convention,
                                     const struct binary *binary, const struct symbol *function);

// False for a register that holds no argument.
bool convention_register_numbered(unsigned dwarf_number, struct fetch *fetch);
bool convention_register_named(const char *name, struct fetch *fetch);
