#include "query/timeline.h"

#include "base/heap.h"
#include "query/fold.h"

struct lane {
    struct walker walker;
    struct fold fold;
    step_vec steps;
    size_t next;
};

struct timeline {
    const struct query *query;
    bool fold;
    struct unpacker unpacker;
    struct lane **lanes; // By range. NULL before its first chunk is due and after its last step.
    struct heap due;     // Ranges, by the time of their next step or of their first chunk.
    struct lane *only;   // The last lane that is left, or NULL.
};

struct timeline *timeline_new(const struct query *query, bool fold, struct progress *progress)
{
    struct timeline *timeline = NEW(struct timeline);
    timeline->query = query;
    timeline->fold = fold;
    timeline->unpacker.progress = progress;
    timeline->lanes = NEW_ARRAY(struct lane *, query->ranges.count);
    for (size_t i = 0; i < query->ranges.count; i++) {
        struct chunk_range range = query->ranges.items[i];
        const struct trace_thread *thread = &query->trace->threads.items[range.thread];
        heap_push(&timeline->due, thread->chunks.items[range.first].info.start_ns, i);
    }
    return timeline;
}

static void lane_clear(struct lane *lane)
{
    bool own_memory = lane->walker.deltas.width || query_has_values(lane->walker.query);
    for (size_t i = 0; own_memory && i < lane->steps.count; i++)
        step_fini(&lane->steps.items[i]);
    lane->steps.count = lane->next = 0;
}

static void lane_free(struct lane *lane)
{
    if (!lane)
        return;
    lane_clear(lane);
    walker_fini(&lane->walker);
    fold_fini(&lane->fold);
    vec_fini(&lane->steps);
    free(lane);
}

void timeline_free(struct timeline *timeline)
{
    for (size_t i = 0; i < timeline->query->ranges.count; i++)
        lane_free(timeline->lanes[i]);
    free(timeline->lanes);
    heap_fini(&timeline->due);
    unpacker_fini(&timeline->unpacker);
    free(timeline);
}

static struct step_texts *texts_of(const struct walker *walker, const struct call *call,
                                   const struct event *event)
{
    struct step_texts *texts = NEW(struct step_texts);
    bool opens = event_opens(event->kind);
    texts->values = opens ? walker_arguments(walker, call) : walker_result(walker, call, event);
    if (opens && walker_callers(walker, call))
        VEC_COPY(&texts->callers, walker_callers(walker, call));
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
        counter_deltas_known_totals(&walker->deltas, step->counts);
    }
    if (event_values(event))
        step->texts = texts_of(walker, call, event);
}

// False if the lane has no more steps.
static bool lane_refill(struct lane *lane, bool fold)
{
    lane_clear(lane);
    for (const event_vec *events; !lane->steps.count && (events = walker_read(&lane->walker));) {
        if (fold) {
            VEC_EACH(event, events) {
                struct step step;
                timeline_take_step(&lane->walker, event, &step);
                fold_add(&lane->fold, &step, &lane->steps);
            }
        } else {
            VEC_RESERVE(&lane->steps, events->count);
            for (size_t i = 0; i < events->count; i++)
                timeline_take_step(&lane->walker, &events->items[i], &lane->steps.items[i]);
            lane->steps.count = events->count;
        }
    }
    if (!lane->steps.count)
        fold_finish(&lane->fold, &lane->steps);
    return lane->steps.count > 0;
}

// Finds the lane whose step is due first.
static __attribute__((noinline)) struct step *merge_next(struct timeline *timeline)
{
    timeline->only = NULL;
    while (timeline->due.entries.count) {
        struct heap_entry first = timeline->due.entries.items[0];
        struct lane **lane = &timeline->lanes[first.item];
        if (!*lane) {
            *lane = NEW(struct lane);
            walker_init(&(*lane)->walker, timeline->query,
                        timeline->query->ranges.items[first.item], &timeline->unpacker);
            (*lane)->walker.deltas.keeps_waits = !timeline->fold;
        }
        if ((*lane)->next == (*lane)->steps.count && !lane_refill(*lane, timeline->fold)) {
            lane_free(TAKE(*lane));
            heap_pop(&timeline->due);
            continue;
        }
        struct step *step = &(*lane)->steps.items[(*lane)->next];
        if (timeline->due.entries.count == 1 || step->time_ns <= first.key) {
            timeline->only = timeline->due.entries.count == 1 ? *lane : NULL;
            (*lane)->next++;
            return step;
        }
        heap_rekey_first(&timeline->due, step->time_ns);
    }
    return NULL;
}

struct step *timeline_next(struct timeline *timeline)
{
    struct lane *lane = timeline->only;
    return lane && lane->next < lane->steps.count ? &lane->steps.items[lane->next++]
                                                  : merge_next(timeline);
}
