#include "analysis/causes/latency.h"

#include "base/heap.h"
#include "query/parallel.h"

// One function, as a callee.
struct callee {
    uint64_t calls; // In the current call.
    uint64_t total_ns;
    uint32_t open;
    bool touched;
    struct histogram all_calls; // Over the calls that had any of it.
    struct histogram all_times;
};

struct job {
    struct latency *latency;
    const bool *focus;
    size_t most_calls;
    struct weight weight;
    struct histogram counts[LIMIT_COUNTERS];
    struct callee *callees;
    id_vec touched;
    struct histogram self_times;
    pause_vec pauses;
    struct heap kept; // Indexes into `slowest`, the fastest first.
};

// A call's node stays 0 until one is needed, so each open call is looked up once at most.
static uint32_t path_of(struct tree *paths, struct call *call, const struct call *thread)
{
    struct call *known = call;
    while (known > thread && !known->node)
        known--;
    for (; known < call; known++)
        known[1].node = tree_child_anyhow(paths, known->node, known[1].function);
    return call->node;
}

static void slow_call_fini(struct slow_call *call)
{
    vec_fini(&call->parts);
    vec_fini(&call->chain);
    free(TAKE(call->arguments));
    free(TAKE(call->result));
}

// A place among the slowest, or NULL if the call is not one of them.
static struct slow_call *make_room(struct job *job, uint64_t key)
{
    struct latency *latency = job->latency;
    if (latency->slowest.count < job->most_calls) {
        heap_push(&job->kept, key, latency->slowest.count);
        VEC_RESIZE(&latency->slowest, latency->slowest.count + 1);
        return &VEC_LAST(&latency->slowest);
    }
    if (!job->most_calls || key <= job->kept.entries.items[0].key)
        return NULL;
    struct slow_call *place = &latency->slowest.items[job->kept.entries.items[0].item];
    heap_rekey_first(&job->kept, key);
    slow_call_fini(place);
    return place;
}

static void finish_call(struct job *job, struct walker *walker, struct call *call,
                        const struct event *event, uint64_t self_ns)
{
    histogram_add(&job->latency->histogram, call->total_ns, true);
    histogram_add(&job->self_times, self_ns, true);
    uint64_t counts[LIMIT_COUNTERS] = {0};
    for (size_t i = 0; i < walker->deltas.width; i++)
        if ((counts[i] = counter_deltas_count(&walker->deltas, i, OF_TOTAL)) != COUNT_UNKNOWN)
            histogram_add(&job->counts[i], counts[i], true);
    uint64_t key = job->weight.metric_count ? 0 : call->total_ns;
    for (size_t i = 0; i < job->weight.metric_count; i++)
        counts_add(&key, &counts[job->weight.first_metric + i], 1);
    key = key == COUNT_UNKNOWN ? 0 : key;
    struct slow_call *slow = make_room(job, key);
    if (slow) {
        *slow = (struct slow_call){
            .start_ns = call->start_ns,
            .end_ns = event->time_ns,
            .total_ns = call->total_ns,
            .rank_key = key,
            .thread = walker->decoder.range.thread,
            .node = path_of(&job->latency->paths, call, walker->calls.items),
            .opened = call->opened,
            .closed = event->kind,
            .arguments = walker_arguments(walker, call),
            .result = walker_result(walker, call, event),
        };
        for (size_t i = 0; i < walker->deltas.width; i++) {
            slow->counts[i] = counts[i];
            slow->self_counts[i] = counts[i] == COUNT_UNKNOWN ? counts[i] : walker->deltas.self[i];
        }
        VEC_PUSH(&slow->parts, {.function = PART_SELF, .total_ns = self_ns});
    }
    VEC_EACH(function, &job->touched) {
        struct callee *callee = &job->callees[*function];
        histogram_add(&callee->all_calls, callee->calls, true);
        histogram_add(&callee->all_times, callee->total_ns, true);
        if (slow)
            VEC_PUSH(&slow->parts,
                     {.function = *function, .calls = callee->calls, .total_ns = callee->total_ns});
        callee->calls = callee->total_ns = callee->touched = 0;
    }
    job->touched.count = 0;
}

static void open_callee(struct job *job, const struct event *event)
{
    struct callee *callee = &job->callees[event->function];
    if (!callee->touched)
        VEC_PUSH(&job->touched, event->function);
    callee->touched = true;
    callee->calls += event->kind == EVENT_ENTER;
    callee->open++;
    job->latency->recursive_calls += job->focus[event->function] && event->kind == EVENT_ENTER;
}

static void walk(void *context, UNUSED size_t worker, struct walker *walker)
{
    struct job *job = context;
    size_t depth = 0; // Counted from the outermost call in focus.
    walker->decoder.pauses = &job->pauses;
    WALK_EACH(event, walker) {
        if (event_opens(event->kind)) {
            walker_open(walker, event);
            if (depth)
                open_callee(job, event);
            depth += depth || (job->focus[event->function] && !event_is_inherited(event));
            continue;
        }
        struct call *call = walker_close(walker, event);
        struct callee *callee = &job->callees[call->function];
        if (depth == 1)
            finish_call(job, walker, call, event, call_self_ns(call));
        else if (depth && --callee->open == 0)
            callee->total_ns += call->total_ns;
        depth -= depth > 0;
    }
}

// Of `count` values, where those that the histogram lacks are zero.
static uint64_t median(const struct histogram *histogram, uint64_t count)
{
    uint64_t rank = (count - 1) / 2;
    uint64_t zeros = count - histogram->count;
    return rank < zeros ? 0 : histogram_at_rank(histogram, rank - zeros);
}

COMPARATOR(compare_parts, struct part)
{
    int order = COMPARE(b->total_ns - b->usual_ns, a->total_ns - a->usual_ns);
    return order ? order : COMPARE(a->function, b->function);
}

static void keep_unusual_parts(const struct job *job, struct slow_call *call)
{
    uint64_t count = job->latency->histogram.count;
    size_t kept = 0;
    VEC_EACH(part, &call->parts) {
        const struct callee *callee =
            part->function == PART_SELF ? NULL : &job->callees[part->function];
        if (count > 1) {
            part->usual_ns = median(callee ? &callee->all_times : &job->self_times, count);
            part->usual_calls = callee ? median(&callee->all_calls, count) : 0;
        }
        if (part->total_ns > part->usual_ns + part->usual_ns / 100) // Beyond the median's error.
            call->parts.items[kept++] = *part;
    }
    call->parts.count = kept;
    VEC_SORT(&call->parts, compare_parts, NULL);
}

COMPARATOR(compare_pauses, struct pause)
{
    return COMPARE(a->start_ns, b->start_ns);
}

// Leaves the times in which any thread was paused, in order.
static void join_pauses(pause_vec *pauses)
{
    VEC_SORT(pauses, compare_pauses, NULL);
    size_t kept = 0;
    VEC_EACH(pause, pauses) {
        if (kept && pause->start_ns <= pauses->items[kept - 1].end_ns)
            pauses->items[kept - 1].end_ns = MAX(pauses->items[kept - 1].end_ns, pause->end_ns);
        else
            pauses->items[kept++] = *pause;
    }
    pauses->count = kept;
}

static uint64_t others_paused_ns(const pause_vec *pauses, const struct slow_call *call)
{
    uint64_t any_ns = 0;
    size_t first = PARTITION_POINT(i, 0, pauses->count, pauses->items[i].end_ns < call->start_ns);
    for (size_t i = first; i < pauses->count && pauses->items[i].start_ns < call->end_ns; i++)
        any_ns += MIN(pauses->items[i].end_ns, call->end_ns) -
                  MAX(pauses->items[i].start_ns, call->start_ns);
    uint64_t own_ns = call->end_ns - call->start_ns - call->total_ns;
    return any_ns - MIN(own_ns, any_ns);
}

COMPARATOR(compare_calls, struct slow_call)
{
    int order = COMPARE(b->rank_key, a->rank_key);
    return order ? order : COMPARE(a->start_ns, b->start_ns);
}

void latency_init(struct latency *latency, const struct query *query, const bool *focus,
                  size_t most_calls, struct weight weight)
{
    size_t function_count = query->functions.count;
    *latency = (struct latency){0};
    tree_init(&latency->paths, TREE_NODE_LIMIT, 0);
    struct job job = {.latency = latency,
                      .focus = focus,
                      .most_calls = most_calls,
                      .weight = weight,
                      .callees = NEW_ARRAY(struct callee, function_count)};
    parallel_walk(query, WALK_IN_TURN, walk, &job);
    for (size_t i = 0;
         !trace_has(query->trace, HAS_SINGLE_CALLS) && i < query->trace->histograms.count; i++)
        if (focus[query->trace->histograms.items[i].function])
            histogram_merge_text(&latency->histogram, query->trace->histograms.items[i].total);
    join_pauses(&job.pauses);
    VEC_EACH(call, &latency->slowest) {
        keep_unusual_parts(&job, call);
        call->others_paused_ns = others_paused_ns(&job.pauses, call);
        if (trace_has(query->trace, HAS_WAITS))
            wait_chain_follow(query, call->thread, call->start_ns, call->end_ns, &call->chain);
    }
    VEC_SORT(&latency->slowest, compare_calls, NULL);

    for (size_t id = 0; id < function_count; id++) {
        histogram_fini(&job.callees[id].all_calls);
        histogram_fini(&job.callees[id].all_times);
    }
    for (size_t i = 0; i < query->metrics.count; i++) {
        latency->usual_counts[i] =
            job.counts[i].count ? histogram_percentile_ns(&job.counts[i], 50) : COUNT_UNKNOWN;
        histogram_fini(&job.counts[i]);
    }
    free(job.callees);
    vec_fini(&job.touched);
    vec_fini(&job.pauses);
    histogram_fini(&job.self_times);
    heap_fini(&job.kept);
}

void latency_fini(struct latency *latency)
{
    VEC_EACH(call, &latency->slowest)
        slow_call_fini(call);
    vec_fini(&latency->slowest);
    tree_fini(&latency->paths);
    histogram_fini(&latency->histogram);
}
