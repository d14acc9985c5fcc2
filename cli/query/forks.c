#include "query/forks.h"

// The one thread that a forked process starts with. After an exec the parent has the same pid.
static bool began_with_fork(const struct trace *trace, const struct trace_thread *thread)
{
    const struct process_record *process = &trace->processes.items[thread->record.process];
    return process->parent && trace->processes.items[process->parent].pid != process->pid &&
           thread->record.tid == process->pid;
}

// Follows events for as long as any copy may be open. False once none is.
static bool follow(struct forked_thread *thread, const event_vec *events, size_t *depth,
                   bool *is_at_start)
{
    VEC_EACH(event, events) {
        if (event_is_mark(event->kind))
            continue;
        *is_at_start &= event_is_inherited(event);
        if (*is_at_start) {
            VEC_PUSH(&thread->copies, event->function);
            thread->lasting_count++;
        }
        *depth += event_opens(event->kind) ? 1 : -1;
        thread->lasting_count = MIN(thread->lasting_count, *depth);
    }
    return *is_at_start || thread->lasting_count;
}

static void read_start(struct forked_thread *thread, struct trace *trace, uint32_t id,
                       struct unpacker *unpacker)
{
    AUTO(decoder_fini) struct decoder decoder = {0};
    decoder_init(&decoder, trace, (struct chunk_range){.thread = id, .end = 1}, unpacker);
    AUTO(vec_fini) event_vec events = {0};
    bool has_more_chunks = trace->threads.items[id].chunks.count > 1;
    bool is_at_start = true;
    size_t depth = 0;
    while (decoder_read(&decoder, &events) && follow(thread, &events, &depth, &is_at_start) &&
           (is_at_start || has_more_chunks) && !decoder_is_between_chunks(&decoder))
        payloads_clear(&decoder.payloads);
}

// A daemon's only lasting copy is of `main`, which nothing calls a second time.
static bool may_be_called_anew(const struct forked_thread *thread, const struct trace *trace)
{
    return thread->lasting_count > 1 ||
           (thread->lasting_count &&
            strcmp(trace->functions.items[*thread->copies.items].symbol, "main") != 0);
}

void forks_find(struct forks *forks, struct trace *trace)
{
    AUTO(unpacker_fini) struct unpacker unpacker = {0};
    VEC_EACH(thread, &trace->threads) {
        if (!trace_has(trace, HAS_DURATIONS) || !began_with_fork(trace, thread))
            continue;
        // Sums mark no copies, and may be among another thread's. A ring may have lost the start.
        bool has_start = thread->chunks.count && !thread->chunks.items->info.sequence;
        forks->has_unknown |=
            thread->summary_tree.count ||
            (thread->chunks.count ? !has_start : trace_has(trace, HAS_SUMMARY_TREE));
        if (!has_start)
            continue;
        uint32_t id = thread - trace->threads.items;
        struct forked_thread *forked = VEC_AT(&forks->threads, id);
        read_start(forked, trace, id, &unpacker);
        forked->needs_start = may_be_called_anew(forked, trace);
        VEC_EACH(function, &forked->copies) {
            if (map_get(&forks->added, *function))
                continue;
            map_put(&forks->added, *function, trace->functions.count + forks->originals.count);
            VEC_PUSH(&forks->originals, *function);
        }
    }
}

void forks_fini(struct forks *forks)
{
    VEC_EACH(thread, &forks->threads)
        vec_fini(&thread->copies);
    vec_fini(&forks->threads);
    vec_fini(&forks->originals);
    map_fini(&forks->added);
}

bool forks_needs_start(const struct forks *forks, uint32_t thread)
{
    return thread < forks->threads.count && forks->threads.items[thread].needs_start;
}

uint32_t forks_caller(const struct forks *forks, uint32_t thread, uint32_t function)
{
    if (thread < forks->threads.count)
        VEC_EACH(copy, &forks->threads.items[thread].copies)
            if (*copy == function)
                return map_get(&forks->added, function);
    return function;
}

// A later chunk does not say which of the calls that it starts in are copies. They are taken to be
// those with the same functions, below the least depth at which an earlier chunk began.
struct copies_due forks_copies_in(const struct forks *forks, const struct trace *trace,
                                  struct chunk_range range)
{
    if (range.thread >= forks->threads.count || range.is_summary)
        return (struct copies_due){0};
    const struct forked_thread *thread = &forks->threads.items[range.thread];
    size_t count = range.first ? thread->lasting_count : thread->copies.count;
    for (size_t i = 1; count && i <= range.first; i++)
        count = MIN(count, trace->threads.items[range.thread].chunks.items[i].info.depth);
    return (struct copies_due){thread->copies.items, count};
}

void forks_rename(const struct forks *forks, struct copies_due *due, event_vec *events)
{
    for (size_t i = 0; i < events->count && due->count; i++) {
        struct event *event = &events->items[i];
        if (event_is_mark(event->kind))
            continue;
        if ((event->kind != EVENT_CARRY && !event_is_inherited(event)) ||
            event->function != *due->next) {
            due->count = 0;
            return;
        }
        event->function = map_get(&forks->added, *due->next++);
        due->count--;
    }
}
