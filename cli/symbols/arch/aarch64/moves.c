#include "symbols/arch/aarch64/decoded.h"
#include "symbols/instructions.h"

enum { MOST_INSTRUCTIONS = 256 };

// Whatever else it is, it writes no other register than those in its Rd, Ra and Rn.
static void add_moves(uint32_t word, move_vec *moves)
{
    unsigned size = 1U << bits_of(word, 30, 2);
    unsigned width = 4U << bits_of(word, 31, 1);
    int kind = bits_of(word, 22, 1) ? MOVE_LOAD : MOVE_STORE;
    if ((word & 0x3f800000) == 0x39000000) { // ldr and str
        VEC_PUSH(moves, {kind, RD(word), RN(word), (int64_t)bits_of(word, 10, 12) * size, size});
    } else if ((word & 0x3fa00c00) == 0x38000000) { // ldur and stur
        VEC_PUSH(moves, {kind, RD(word), RN(word), signed_bits_of(word, 12, 9), size});
    } else if ((word & 0x7f800000) == 0x29000000) { // ldp and stp
        int64_t offset = signed_bits_of(word, 15, 7) * width;
        VEC_PUSH(moves, {kind, RD(word), RN(word), offset, width});
        VEC_PUSH(moves, {kind, RA(word), RN(word), offset + width, width});
    } else if ((word & 0x7fe0ffe0) == 0x2a0003e0) { // mov
        VEC_PUSH(moves, {MOVE_COPY, RD(word), RM(word), 0, width});
    } else if ((word & 0xfffffc00) == 0x12000000) { // and with 1
        VEC_PUSH(moves, {MOVE_COPY, RD(word), RN(word), 0, 1});
    } else if ((word & 0x0e400000) != 0x0c000000) { // Not a store of floats.
        VEC_PUSH(moves, {MOVE_SPOIL, .target = RD(word)});
        if ((word & 0x0a000000) == 0x08000000) { // Another load or store.
            VEC_PUSH(moves, {MOVE_SPOIL, .target = RA(word)});
            VEC_PUSH(moves, {MOVE_SPOIL, .target = RN(word)});
        }
    }
}

move_vec instructions_moves(const struct binary *binary, uint64_t address)
{
    move_vec moves = {0};
    struct decoded decoded;
    for (int i = 0;
         i < MOST_INSTRUCTIONS && decode(binary, address, &decoded) && decoded.flow == FLOW_ON;
         i++, address += A64_BYTES)
        add_moves(decoded.word, &moves);
    return moves;
}
