#include "analysis/causes/lives.h"

static enum life_part part_of(enum wait_kind kind)
{
    if (kind >= WAIT_FILE && kind <= WAIT_POLL)
        return LIFE_IO;
    if (kind <= WAIT_FUTEX && kind != WAIT_JOIN)
        return LIFE_LOCK;
    return kind == WAIT_SLEEP   ? LIFE_SLEEP
           : kind == WAIT_READY ? LIFE_READY
           : kind == WAIT_LIFE  ? LIFE_WHOLE
                                : LIFE_OTHER;
}

// Once it is woken, a thread is ready. A condition's waiter may still have to wait for the mutex,
// and a write wakes at some time after it begins.
static void take(void *lives, const struct wait_row *row)
{
    struct life *life = (struct life *)lives + row->thread;
    bool knows_blocks = row->flags & WAIT_HAS_STATES && row->kind < WAIT_READY;
    uint64_t ns = !row->count ? 0 : knows_blocks ? row->blocked_ns : row->wait_ns;
    bool is_woken_at_once =
        row->kind == WAIT_OTHER || (row->kind <= WAIT_FUTEX && row->kind != WAIT_CONDITION);
    uint64_t ready_ns = knows_blocks && is_woken_at_once ? MIN(row->lead_ns, ns) : 0;
    life->ns[part_of(row->kind)] += ns - ready_ns;
    life->ns[LIFE_READY] += ready_ns;
    life->has_states |= row->kind == WAIT_LIFE && row->flags & WAIT_HAS_STATES;
}

struct life *lives_new(const struct query *query)
{
    const struct trace *trace = query->trace;
    AUTO_FREE struct life *lives = NEW_ARRAY(struct life, trace->threads.count);
    waits_within(query, MAX(query->from_ns, trace->end.whole_from_ns), query->to_ns, take, lives);
    for (struct life *life = lives; life < lives + trace->threads.count; life++) {
        life->ns[LIFE_RUNNING] = life->ns[LIFE_WHOLE];
        for (enum life_part part = LIFE_READY; part < LIFE_PART_COUNT; part++)
            life->ns[LIFE_RUNNING] -= MIN(life->ns[part], life->ns[LIFE_RUNNING]);
    }
    return TAKE(lives);
}
