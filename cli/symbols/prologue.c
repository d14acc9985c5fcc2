#include "symbols/prologue.h"
#include "symbols/instructions.h"

bool prologue_is_cold_part(const struct symbol *function)
{
    return function->name && strstr(function->name, ".cold");
}

bool prologue_is_called(struct prologues *prologues, const struct symbol *function)
{
    uint64_t start = instructions_described_start(prologues->binary, function->address);
    if (!frame_rule_is_at_entry(return_slots_frame_rule(prologues->binary, start)))
        return false;
    if (!prologues->landings.binary)
        landings_init(&prologues->landings, prologues->binary, prologues->functions);
    return true;
}

bool prologue_may_be_part(struct prologues *prologues, const struct symbol *function)
{
    return !function->name && (!prologue_is_called(prologues, function) ||
                               !landings_is_entry(&prologues->landings, function->address));
}

bool prologue_is_pinned(const count_vec *pinned, uint64_t start, uint64_t end)
{
    size_t next = PARTITION_POINT(i, 0, pinned->count, pinned->items[i] < start);
    return next < pinned->count && pinned->items[next] < end;
}

void prologues_fini(struct prologues *prologues)
{
    landings_fini(&prologues->landings);
    vec_fini(&prologues->hop_counts);
}
