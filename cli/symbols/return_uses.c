#include "symbols/return_uses.h"

void return_uses_note_jump(struct return_uses *uses, const struct symbol *function, uint64_t target)
{
    const struct symbol *reached = target - function->address < function->size_bytes
                                       ? NULL
                                       : symbols_find(uses->functions, target);
    if (reached)
        VEC_PUSH(&uses->jumps, reached - uses->functions->items);
}

static struct return_use *use_of(struct return_uses *uses, const struct symbol *function)
{
    if (!uses->known.count)
        VEC_RESIZE(&uses->known, uses->functions->count);
    struct return_use *use = &uses->known.items[function - uses->functions->items];
    if (!use->is_known) {
        *use = (struct return_use){.is_known = true, .first_jump = uses->jumps.count};
        return_use_read(uses, function, use);
        use->jump_count = uses->jumps.count - use->first_jump;
    }
    return use;
}

bool return_uses_reads(struct return_uses *uses, const struct symbol *function)
{
    AUTO(vec_fini) id_vec pending = {0};
    VEC_PUSH(&pending, function - uses->functions->items);
    uses->search_count++;
    while (pending.count) {
        struct return_use *use =
            use_of(uses, &uses->functions->items[pending.items[--pending.count]]);
        if (use->reads)
            return true;
        for (size_t i = 0; use->search != uses->search_count && i < use->jump_count; i++)
            VEC_PUSH(&pending, uses->jumps.items[use->first_jump + i]);
        use->search = uses->search_count;
    }
    return false;
}

bool return_uses_has_none(struct return_uses *uses, const struct symbol *function)
{
    return !use_of(uses, function)->returns && return_use_begins_uncalled(uses->binary, function);
}

void return_uses_fini(struct return_uses *uses)
{
    vec_fini(&uses->known);
    vec_fini(&uses->jumps);
}
