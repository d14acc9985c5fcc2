#include "query/counter_deltas.h"

void gauge_init(struct gauge *gauge, const struct measures *measures)
{
    *gauge = (struct gauge){.width = measures->count, .measures = measures};
    VEC_RESIZE(&gauge->frames, 2 * gauge->width);
}

void gauge_fini(struct gauge *gauge)
{
    vec_fini(&gauge->rows);
    vec_fini(&gauge->frames);
}

void gauge_take_marks(struct gauge *gauge, event_vec *events)
{
    size_t blocked = gauge->measures->first_state + 1;
    uint64_t *row = VEC_RESERVE(&gauge->rows, events->count * gauge->width);
    size_t kept = 0;
    VEC_EACH(event, events) {
        if (event->kind >= EVENT_READING) {
            gauge->readings[event->kind - EVENT_READING] = event_amount(event);
            continue;
        }
        if (event_is_mark(event->kind)) {
            gauge->waited_ns[event->kind - EVENT_BLOCKED] += event_amount(event);
            if (!gauge->keeps_waits)
                continue;
        }
        for (size_t i = 0; i < gauge->width; i++)
            *row++ = i - blocked < 2
                         ? reading_add(gauge->readings[i], gauge->waited_ns[i - blocked])
                         : gauge->readings[i];
        events->items[kept++] = *event;
    }
    events->count = kept;
    gauge->batch = events->items;
}

void gauge_open(struct gauge *gauge, const struct event *event)
{
    size_t width = gauge->width;
    uint64_t *frame = VEC_RESERVE(&gauge->frames, 2 * width) + gauge->frames.count;
    const uint64_t *row = gauge_readings(gauge, event);
    for (size_t i = 0; i < width; i++) {
        frame[i] = row[i];
        frame[width + i] = 0;
    }
    gauge->frames.count += 2 * width;
}

// Running is what the waits leave. A wait that a filter turned into a reading cannot be cut by -r,
// so it is held to what fits.
static void settle_states(uint64_t *total, const uint64_t *callees, uint64_t total_ns)
{
    enum { RUNNING, BLOCKED, PREEMPTED };
    if (total[BLOCKED] == COUNT_UNKNOWN || total[PREEMPTED] == COUNT_UNKNOWN) {
        total[RUNNING] = COUNT_UNKNOWN;
        return;
    }
    uint64_t left_ns = total_ns - callees[RUNNING] - callees[BLOCKED] - callees[PREEMPTED];
    for (int state = BLOCKED; state <= PREEMPTED; state++) {
        uint64_t own_ns = MIN(total[state] - callees[state], left_ns);
        total[state] = callees[state] + own_ns;
        left_ns -= own_ns;
    }
    total[RUNNING] = callees[RUNNING] + left_ns;
}

void gauge_close(struct gauge *gauge, const struct event *event, uint32_t function,
                 uint64_t total_ns)
{
    const struct measures *measures = gauge->measures;
    size_t width = gauge->width;
    gauge->frames.count -= 2 * width;
    uint64_t *start = gauge->frames.items + gauge->frames.count;
    const uint64_t *callees = start + width;
    const uint64_t *end = gauge_readings(gauge, event);
    gauge->counted = measures_cover(measures, function);
    for (size_t i = 0; i < width; i++) {
        gauge->total[i] = end[i] == READING_LOST ? COUNT_UNKNOWN : end[i] - start[i];
        if (!gauge->counted && !measures->items[i].is_state)
            gauge->total[i] = callees[i];
    }
    if (measures->first_state < width)
        settle_states(gauge->total + measures->first_state, callees + measures->first_state,
                      total_ns);
    for (size_t i = 0; i < width; i++) {
        bool has_own = gauge->counted || measures->items[i].is_state;
        gauge->self[i] = has_own && gauge->total[i] == COUNT_UNKNOWN ? COUNT_UNKNOWN
                                                                     : gauge->total[i] - callees[i];
    }
    counts_add(start - width, gauge->total, width);
}

void gauge_known_totals(const struct gauge *gauge, uint64_t *totals)
{
    for (size_t i = 0; i < gauge->width; i++)
        totals[i] =
            gauge->counted || gauge->measures->items[i].is_state ? gauge->total[i] : COUNT_UNKNOWN;
}
