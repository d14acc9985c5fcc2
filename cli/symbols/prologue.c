#include "symbols/prologue.h"
#include "symbols/instructions.h"

bool prologue_is_cold_part(const struct symbol *function)
{
    return function->name && strstr(function->name, ".cold");
}

void prologue_find_landings(struct prologues *prologues)
{
    if (!prologues->landings.binary)
        landings_init(&prologues->landings, prologues->binary, prologues->functions);
}

const struct sdt_site *prologue_probe_at(const struct prologues *prologues, uint64_t address)
{
    const sdt_site_vec *probes = prologues->probes;
    size_t next = PARTITION_POINT(i, 0, probes->count, probes->items[i].address < address);
    return next < probes->count && probes->items[next].address == address ? &probes->items[next]
                                                                          : NULL;
}

bool prologue_add_semaphore(struct patch *patch, const struct sdt_site *probe)
{
    int64_t distance = (int64_t)(probe->semaphore - patch->address);
    for (size_t i = 0; probe->semaphore && distance == (int32_t)distance && i < PATCH_MOST_PROBES;
         i++) {
        if (!patch->semaphores[i]) {
            patch->semaphores[i] = (int32_t)distance;
            return true;
        }
    }
    return !probe->semaphore;
}

bool prologue_is_called(struct prologues *prologues, const struct symbol *function)
{
    uint64_t start = instructions_described_start(prologues->binary, function->address);
    if (!frame_rule_is_at_entry(return_slots_frame_rule(prologues->binary, start)))
        return false;
    prologue_find_landings(prologues);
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
