#include "analysis/causes/crash.h"

#include "query/walker.h"

// The closing of a deep stack fills whole chunks. Before it, one more has the last calls.
static struct chunk_range last_stretch(const struct trace *trace, struct chunk_range range)
{
    const struct chunk *chunks = trace->threads.items[range.thread].chunks.items;
    uint32_t first = range.end - 1;
    while (first > range.first && chunks[first].info.start_ns == chunks[range.end - 1].info.end_ns)
        first--;
    for (uint64_t calls = 0; first > range.first &&
                             (calls += chunks[first].info.call_count) < 2 * CRASH_FINISHED_CALLS;)
        first--;
    return (struct chunk_range){.thread = range.thread,
                                .first = first - (first > range.first),
                                .end = range.end,
                                .is_summary = false};
}

static void take_closed(const struct query *query, struct crash_thread *thread,
                        const struct call *call, enum event_kind kind)
{
    uint64_t total_ns = query_call_ns(query, call->function, call->total_ns);
    struct crash_call closed = {.function = call->function,
                                .count = 1,
                                .total_ns = call->opened == EVENT_CARRY ? COUNT_UNKNOWN : total_ns};
    crash_call_vec *finished = &thread->finished;
    if (kind != EVENT_UNFINISHED) {
        VEC_RESIZE(finished, MIN(finished->count + 1, CRASH_FINISHED_CALLS));
        memmove(finished->items + 1, finished->items, (finished->count - 1) * sizeof closed);
        finished->items[0] = closed;
    } else if (thread->open.count && VEC_LAST(&thread->open).function == call->function) {
        VEC_LAST(&thread->open).count++;
    } else {
        VEC_PUSH(&thread->open, closed);
    }
}

static struct crash_thread read_thread(const struct query *query, struct chunk_range range,
                                       struct unpacker *unpacker, uint64_t end_ns)
{
    struct crash_thread thread = {.thread = range.thread};
    AUTO(walker_fini) struct walker walker = {0};
    walker_init(&walker, query, last_stretch(query->trace, range), unpacker);
    WALK_EACH(event, &walker) {
        // A coroutine's calls are closed as left, in the same instant.
        bool is_final = event->kind == EVENT_UNFINISHED ||
                        (event->kind == EVENT_UNWIND && event->time_ns == end_ns);
        if (!is_final) {
            thread.quiet_ns = end_ns - event->time_ns;
            thread.open.count = 0;
        }
        if (event_opens(event->kind))
            walker_open(&walker, event);
        else
            take_closed(query, &thread, walker_close(&walker, event),
                        is_final ? EVENT_UNFINISHED : event->kind);
    }
    return thread;
}

COMPARATOR(compare_threads, struct crash_thread)
{
    return a->quiet_ns != b->quiet_ns ? COMPARE(a->quiet_ns, b->quiet_ns)
                                      : COMPARE(a->thread, b->thread);
}

static uint64_t end_of(const struct trace *trace, const struct chunk_range *range)
{
    return trace->threads.items[range->thread].chunks.items[range->end - 1].info.end_ns;
}

void crash_init(struct crash *crash, const struct query *query)
{
    const struct trace *trace = query->trace;
    int status = (int)trace->end.wait_status;
    *crash = (struct crash){.signal = trace->ended && WIFSIGNALED(status) ? WTERMSIG(status) : 0};
    if (!crash->signal || !trace_has(trace, HAS_DURATIONS))
        return;
    uint64_t process = trace->processes.count - 1; // The program's last image.
    while (process && trace->processes.items[process].pid != trace->end.pid)
        process--;
    uint64_t end_ns = 0; // All threads that were alive end together.
    VEC_EACH(range, &query->ranges)
        if (process && query_thread(query, range->thread)->process == process)
            end_ns = MAX(end_ns, end_of(trace, range));

    AUTO(unpacker_fini) struct unpacker unpacker = {0};
    VEC_EACH(range, &query->ranges) {
        if (query_thread(query, range->thread)->process != process ||
            end_of(trace, range) != end_ns)
            continue;
        struct crash_thread thread = read_thread(query, *range, &unpacker, end_ns);
        if (thread.open.count) {
            VEC_PUSH(&crash->threads, thread);
        } else {
            vec_fini(&thread.open);
            vec_fini(&thread.finished);
        }
    }
    VEC_SORT(&crash->threads, compare_threads, NULL);
}

void crash_fini(struct crash *crash)
{
    VEC_EACH(thread, &crash->threads) {
        vec_fini(&thread->open);
        vec_fini(&thread->finished);
    }
    vec_fini(&crash->threads);
}
