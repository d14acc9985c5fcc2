// The A64 instructions that both the runtime and the recorder write or look for.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { A64_BYTES = 4, A64_REGISTER_MASK = 31, A64_IP0 = 16, A64_IP1, A64_FP = 29, A64_LR, A64_SP };

#define A64_NOP 0xd503201fU
#define A64_B 0x14000000U
#define A64_BL 0x94000000U
#define A64_BRANCH_MASK 0xfc000000U
#define A64_RET_IP0 0xd65f0200U // Unlike `br`, it needs no landing pad.

// Of `b` and `bl`, either way.
enum { A64_BRANCH_BYTES = 1 << 27 };

static inline bool a64_reaches(uint64_t from, uint64_t to)
{
    return to - from + A64_BRANCH_BYTES < 2 * (uint64_t)A64_BRANCH_BYTES;
}

// `opcode` is A64_B or A64_BL.
static inline uint32_t a64_branch(uint32_t opcode, uint64_t from, uint64_t to)
{
    return opcode | ((uint32_t)((to - from) / A64_BYTES) & ~A64_BRANCH_MASK);
}

// ldr xN, [pc, distance]
static inline uint32_t a64_load_literal(unsigned number, int32_t distance)
{
    return 0x58000000U | ((uint32_t)(distance / A64_BYTES) & 0x7ffff) << 5 | number;
}

// Whether it is `ldr xN, [xM, offset]`.
static inline bool a64_is_load(uint32_t word)
{
    return (word & 0xffc00000U) == 0xf9400000U;
}

static inline uint32_t a64_load_offset(uint32_t word)
{
    return (word >> 10 & 0xfff) * sizeof(uint64_t);
}
