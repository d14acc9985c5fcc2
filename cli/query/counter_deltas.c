// A trace has each counter's running total, as marks between the events. A call's total is the
// value at its end less that at its start, and its self count is what its callees leave of that.
//
//     value   100       130      170        200
//     event   a enters  b enters b returns  a returns      b: 40    a: 100, of which 60 are its own
//
// Marks leave a batch before the caller sees it, so each event that stays gets a row of the values
// at that point. Once a counter is lost, every call that is open or comes later has COUNT_UNKNOWN.
#include "query/counter_deltas.h"

void counter_deltas_init(struct counter_deltas *deltas, const struct metrics *metrics)
{
    *deltas = (struct counter_deltas){.width = metrics->count, .metrics = metrics};
    VEC_RESIZE(&deltas->frames, 2 * deltas->width);
}

void counter_deltas_fini(struct counter_deltas *deltas)
{
    vec_fini(&deltas->rows);
    vec_fini(&deltas->frames);
}

void counter_deltas_take_marks(struct counter_deltas *deltas, event_vec *events)
{
    size_t blocked = deltas->metrics->first_state + 1;
    uint64_t *row = VEC_RESERVE(&deltas->rows, events->count * deltas->width);
    size_t kept = 0;
    VEC_EACH(event, events) {
        if (event->kind >= EVENT_COUNTER) {
            deltas->counter_values[event->kind - EVENT_COUNTER] = event_amount(event);
            continue;
        }
        if (event_is_mark(event->kind)) {
            deltas->waited_ns[event->kind - EVENT_BLOCKED] += event_amount(event);
            if (!deltas->keeps_waits || deltas->hides_waits[event->kind - EVENT_BLOCKED])
                continue;
        }
        for (size_t i = 0; i < deltas->width; i++)
            *row++ = i - blocked < 2 ? counter_value_add(deltas->counter_values[i],
                                                         deltas->waited_ns[i - blocked])
                                     : deltas->counter_values[i];
        events->items[kept++] = *event;
    }
    events->count = kept;
    deltas->batch = events->items;
}

void counter_deltas_open(struct counter_deltas *deltas, const struct event *event)
{
    size_t width = deltas->width;
    uint64_t *frame = VEC_RESERVE(&deltas->frames, 2 * width) + deltas->frames.count;
    const uint64_t *row = counter_deltas_values(deltas, event);
    for (size_t i = 0; i < width; i++) {
        frame[i] = row[i];
        frame[width + i] = 0;
    }
    deltas->frames.count += 2 * width;
}

// Running is what the waits leave. A wait that a filter turned into a counter value cannot be cut
// by -r, so it is held to what fits.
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

void counter_deltas_close(struct counter_deltas *deltas, const struct event *event,
                          uint32_t function, uint64_t total_ns)
{
    const struct metrics *metrics = deltas->metrics;
    size_t width = deltas->width;
    deltas->frames.count -= 2 * width;
    uint64_t *start = deltas->frames.items + deltas->frames.count;
    const uint64_t *callees = start + width;
    const uint64_t *end = counter_deltas_values(deltas, event);
    deltas->counted = metrics_cover(metrics, function);
    for (size_t i = 0; i < width; i++) {
        deltas->total[i] = end[i] == COUNTER_LOST ? COUNT_UNKNOWN : end[i] - start[i];
        if (!deltas->counted && !metrics->items[i].is_state)
            deltas->total[i] = callees[i];
    }
    if (metrics->first_state < width)
        settle_states(deltas->total + metrics->first_state, callees + metrics->first_state,
                      total_ns);
    for (size_t i = 0; i < width; i++) {
        bool has_own = deltas->counted || metrics->items[i].is_state;
        deltas->self[i] = has_own && deltas->total[i] == COUNT_UNKNOWN
                              ? COUNT_UNKNOWN
                              : deltas->total[i] - callees[i];
    }
    counts_add(start - width, deltas->total, width);
}
