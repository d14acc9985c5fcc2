#include "analysis/timeline.h"

#include "analysis/fold.h"
#include "base/heap.h"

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
    struct lane **lanes; // By span. NULL before its first chunk is due and after its last step.
    struct heap due;     // Spans, by the time of their next step or of their first chunk.
};

struct timeline *timeline_new(const struct query *query, bool fold, struct progress *progress)
{
    struct timeline *timeline = NEW(struct timeline);
    timeline->query = query;
    timeline->fold = fold;
    timeline->unpacker.progress = progress;
    timeline->lanes = NEW_ARRAY(struct lane *, query->spans.count);
    for (size_t i = 0; i < query->spans.count; i++) {
        struct span span = query->spans.items[i];
        const struct trace_thread *thread = &query->trace->threads.items[span.thread];
        heap_push(&timeline->due, thread->chunks.items[span.first].summary.start_ns, i);
    }
    return timeline;
}

static void lane_clear(struct lane *lane)
{
    bool own_memory = lane->walker.gauge.width || query_has_values(lane->walker.query);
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
    for (size_t i = 0; i < timeline->query->spans.count; i++)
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
    if (opens && walker_callers(walker, call)) {
        texts->callers = *walker_callers(walker, call);
        VEC_UNSHARE(&texts->callers);
    }
    return texts;
}

inline struct step timeline_take_step(struct walker *walker, const struct event *event)
{
    if (event_is_mark(event->kind))
        return (struct step){.time_ns = event->time_ns - event_amount(event),
                             .total_ns = event_amount(event),
                             .depth = walker_depth(walker),
                             .thread = walker->decoder.span.thread,
                             .kind = event->kind};
    bool opens = event_opens(event->kind);
    const struct call *call = opens ? walker_open(walker, event) : walker_close(walker, event);
    uint64_t *counts = walker->gauge.width && !opens ? NEW_ARRAY(uint64_t, LIMIT_COUNTERS) : NULL;
    if (counts)
        gauge_known_totals(&walker->gauge, counts);
    return (struct step){
        .time_ns = event->time_ns,
        .counts = counts,
        .texts = event_values(event) ? texts_of(walker, call, event) : NULL,
        .total_ns = call->total_ns,
        .repeats = 1,
        .function = call->function,
        .depth = walker_depth(walker) - opens,
        .thread = walker->decoder.span.thread,
        .kind = event->kind,
    };
}

// False if the lane has no more steps.
static bool lane_refill(struct lane *lane, bool fold)
{
    lane_clear(lane);
    for (const event_vec *events; !lane->steps.count && (events = walker_read(&lane->walker));) {
        VEC_EACH(event, events) {
            struct step step = timeline_take_step(&lane->walker, event);
            if (fold)
                fold_add(&lane->fold, &step, &lane->steps);
            else
                VEC_PUSH(&lane->steps, step);
        }
    }
    if (!lane->steps.count)
        fold_finish(&lane->fold, &lane->steps);
    return lane->steps.count > 0;
}

struct step *timeline_next(struct timeline *timeline)
{
    while (timeline->due.entries.count) {
        struct heap_entry first = timeline->due.entries.items[0];
        struct lane **lane = &timeline->lanes[first.item];
        if (!*lane) {
            *lane = NEW(struct lane);
            walker_init(&(*lane)->walker, timeline->query, timeline->query->spans.items[first.item],
                        &timeline->unpacker);
            (*lane)->walker.gauge.keeps_waits = !timeline->fold;
        }
        if ((*lane)->next == (*lane)->steps.count && !lane_refill(*lane, timeline->fold)) {
            lane_free(TAKE(*lane));
            heap_pop(&timeline->due);
            continue;
        }
        struct step *step = &(*lane)->steps.items[(*lane)->next];
        if (timeline->due.entries.count == 1 || step->time_ns <= first.key) {
            (*lane)->next++;
            return step;
        }
        heap_rekey_first(&timeline->due, step->time_ns);
    }
    return NULL;
}
