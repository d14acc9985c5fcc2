#include "record/values/homes.h"

#include <dwarf.h>

#include "symbols/convention.h"
#include "symbols/instructions.h"

enum { REGISTERS = 32, WORD_BYTES = 8 };

// The low bytes that a register or a place holds of another register at the entry.
struct origin {
    unsigned number;
    unsigned size_bytes; // 0 if it holds none.
};

// The origin of what is stored first at a place.
static struct origin trace_back(const move_vec *moves, unsigned base, int64_t offset)
{
    struct origin registers[REGISTERS];
    for (unsigned i = 0; i < REGISTERS; i++)
        registers[i] = (struct origin){i, i + 1 < REGISTERS ? WORD_BYTES : 0};
    AUTO_FREE struct origin *origins = NEW_ARRAY(struct origin, moves->count);
    for (size_t i = 0; i < moves->count; i++) {
        const struct move *it = &moves->items[i];
        struct origin origin = {0};
        if (it->kind == MOVE_COPY || it->kind == MOVE_STORE)
            origin = registers[(it->kind == MOVE_COPY ? it->source : it->target) % REGISTERS];
        for (size_t j = 0; it->kind == MOVE_LOAD && j < i; j++) // A spill.
            if (moves->items[j].kind == MOVE_STORE && moves->items[j].source == it->source &&
                moves->items[j].offset == it->offset)
                origin = origins[j];
        origin.size_bytes = MIN(origin.size_bytes, it->size_bytes);
        if (it->kind == MOVE_STORE && it->source == base && it->offset == offset)
            return origin;
        *(it->kind == MOVE_STORE ? &origins[i] : &registers[it->target % REGISTERS]) = origin;
    }
    return (struct origin){0};
}

// NULL unless it is one operation throughout.
static const Dwarf_Op *only_op(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *ops = NULL;
    size_t count = 0;
    return dwarf_getlocation(dwarf_attr(die, name, &attribute), &ops, &count) == 0 && count == 1
               ? ops
               : NULL;
}

struct place home_source(const struct binary *binary, uint64_t address, Dwarf_Die *function,
                         Dwarf_Die *parameter, uint64_t size_bytes)
{
    const Dwarf_Op *home = only_op(parameter, DW_AT_location);
    const Dwarf_Op *frame = only_op(function, DW_AT_frame_base);
    unsigned base = !home                       ? REGISTERS
                    : home->atom != DW_OP_fbreg ? home->atom - (unsigned)DW_OP_breg0
                    : frame                     ? frame->atom - (unsigned)DW_OP_reg0
                                                : REGISTERS;
    struct place place = {.kind = PLACE_REGISTERS};
    bool is_known = base < REGISTERS && size_bytes <= 2ULL * WORD_BYTES;
    AUTO(vec_fini) move_vec moves = is_known ? instructions_moves(binary, address) : (move_vec){0};
    for (uint64_t at = 0; is_known && at < size_bytes; at += WORD_BYTES) {
        struct origin origin = trace_back(&moves, base, (int64_t)(home->number + at));
        is_known = origin.size_bytes >= MIN(size_bytes - at, WORD_BYTES) &&
                   convention_register_numbered(origin.number, &place.words[at / WORD_BYTES]);
    }
    place.kind = is_known ? PLACE_REGISTERS : PLACE_NOWHERE;
    return place;
}
