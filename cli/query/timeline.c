// A trace may have thousands of threads, and a walker holds a whole chunk. So a heap orders the
// threads by the time of their next step, and one that has not begun waits there without a walker.
//
//     due:  (10, A: open)  (14, B: open)  (900, C: the start of its first chunk)
//
// A key may be too early, as filters drop steps and a key is not raised when its step is taken. So
// the first thread's next step is checked against its key, and it sinks if the step is later.
#include "query/timeline.h"

#include "base/heap.h"
#include "query/fold.h"

struct thread_steps {
    struct walker walker;
    struct fold fold;
    step_vec steps;
    size_t next;
};

struct timeline {
    const struct query *query;
    bool fold;
    struct unpacker unpacker;
    // By range. NULL before its first chunk is due and after its last step.
    struct thread_steps **threads;
    struct heap due;           // Ranges, by the time of their next step or of their first chunk.
    struct thread_steps *only; // The last thread that is left, or NULL.
};

struct timeline *timeline_new(const struct query *query, bool fold, struct progress *progress)
{
    struct timeline *timeline = NEW(struct timeline);
    timeline->query = query;
    timeline->fold = fold;
    timeline->unpacker.progress = progress;
    timeline->threads = NEW_ARRAY(struct thread_steps *, query->ranges.count);
    for (size_t i = 0; i < query->ranges.count; i++) {
        struct chunk_range range = query->ranges.items[i];
        const struct trace_thread *recorded = &query->trace->threads.items[range.thread];
        heap_push(&timeline->due, recorded->chunks.items[range.first].info.start_ns, i);
    }
    return timeline;
}

static void thread_clear(struct thread_steps *thread)
{
    bool own_memory = thread->walker.deltas.width || query_has_values(thread->walker.query);
    for (size_t i = 0; own_memory && i < thread->steps.count; i++)
        step_fini(&thread->steps.items[i]);
    thread->steps.count = thread->next = 0;
}

static void thread_free(struct thread_steps *thread)
{
    if (!thread)
        return;
    thread_clear(thread);
    walker_fini(&thread->walker);
    fold_fini(&thread->fold);
    vec_fini(&thread->steps);
    free(thread);
}

void timeline_free(struct timeline *timeline)
{
    for (size_t i = 0; i < timeline->query->ranges.count; i++)
        thread_free(timeline->threads[i]);
    free(timeline->threads);
    heap_fini(&timeline->due);
    unpacker_fini(&timeline->unpacker);
    free(timeline);
}

static struct step_texts *texts_of(const struct walker *walker, const struct call *call,
                                   const struct event *event)
{
    struct step_texts *texts = NEW(struct step_texts);
    bool opens = event_opens(event->kind);
    if (walker->query->options->keeps_bytes) {
        VEC_COPY(&texts->bytes, &payloads_at(&walker->decoder.payloads, event->payload)->bytes);
        return texts;
    }
    texts->values = opens ? walker_arguments(walker, call) : walker_result(walker, call, event);
    if (opens && walker_callers(walker, call))
        VEC_COPY(&texts->callers, walker_callers(walker, call));
    if (!opens)
        texts->cause = walker_cause(walker, call, event);
    return texts;
}

inline __attribute__((always_inline)) void
timeline_take_step(struct walker *walker, const struct event *event, struct step *step)
{
    *step = (struct step){
        .time_ns = event->time_ns, .thread = walker->decoder.range.thread, .kind = event->kind};
    if (event_is_mark(event->kind)) {
        step->total_ns = event_amount(event);
        step->time_ns -= step->total_ns;
        step->depth = walker_depth(walker);
        return;
    }
    bool opens = event_opens(event->kind);
    const struct call *call = opens ? walker_open(walker, event) : walker_close(walker, event);
    step->total_ns = call->total_ns;
    step->repeats = 1;
    step->function = call->function;
    step->depth = walker_depth(walker) - opens;
    if (walker->deltas.width && !opens) {
        step->counts = NEW_ARRAY(uint64_t, LIMIT_COUNTERS);
        for (size_t i = 0; i < walker->deltas.width; i++)
            step->counts[i] = counter_deltas_count(&walker->deltas, i, OF_TOTAL);
    }
    if (event_values(event))
        step->texts = texts_of(walker, call, event);
}

// False if the thread has no more steps.
static bool thread_refill(struct thread_steps *thread, bool fold)
{
    thread_clear(thread);
    for (const event_vec *events;
         !thread->steps.count && (events = walker_read(&thread->walker));) {
        if (fold) {
            VEC_EACH(event, events) {
                struct step step;
                timeline_take_step(&thread->walker, event, &step);
                fold_add(&thread->fold, &step, &thread->steps);
            }
        } else {
            VEC_RESERVE(&thread->steps, events->count);
            for (size_t i = 0; i < events->count; i++)
                timeline_take_step(&thread->walker, &events->items[i], &thread->steps.items[i]);
            thread->steps.count = events->count;
        }
    }
    if (!thread->steps.count)
        fold_finish(&thread->fold, &thread->steps);
    return thread->steps.count > 0;
}

// Finds the thread whose step is due first.
static __attribute__((noinline)) struct step *merge_next(struct timeline *timeline)
{
    timeline->only = NULL;
    while (timeline->due.entries.count) {
        struct heap_entry first = timeline->due.entries.items[0];
        struct thread_steps **thread = &timeline->threads[first.item];
        if (!*thread) {
            *thread = NEW(struct thread_steps);
            walker_init(&(*thread)->walker, timeline->query,
                        timeline->query->ranges.items[first.item], &timeline->unpacker);
            (*thread)->walker.deltas.keeps_waits = !timeline->fold;
        }
        if ((*thread)->next == (*thread)->steps.count && !thread_refill(*thread, timeline->fold)) {
            thread_free(TAKE(*thread));
            heap_pop(&timeline->due);
            continue;
        }
        struct step *step = &(*thread)->steps.items[(*thread)->next];
        if (timeline->due.entries.count == 1 || step->time_ns <= first.key) {
            timeline->only = timeline->due.entries.count == 1 ? *thread : NULL;
            (*thread)->next++;
            return step;
        }
        heap_rekey_first(&timeline->due, step->time_ns);
    }
    return NULL;
}

struct step *timeline_next(struct timeline *timeline)
{
    struct thread_steps *thread = timeline->only;
    return thread && thread->next < thread->steps.count ? &thread->steps.items[thread->next++]
                                                        : merge_next(timeline);
}
