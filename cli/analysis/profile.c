#include "analysis/profile.h"

#include "query/parallel.h"

struct job {
    const struct rows *rows;
    struct profile *parts; // One for each worker.
};

static void totals_merge(struct totals *into, const struct totals *from, size_t width)
{
    counts_add(into->counts, from->counts, 2 * width);
    into->counted |= from->counted;
    into->calls += from->calls;
    into->total_ns += from->total_ns;
    into->self_ns += from->self_ns;
    into->calls_made += from->calls_made;
    into->seen |= from->seen;
}

static void add_counts(struct totals *row, const struct gauge *gauge)
{
    if (!row->open)
        counts_add(row->counts, gauge->total, gauge->width);
    counts_add(row->counts + gauge->width, gauge->self, gauge->width);
    row->counted |= gauge->counted;
}

static void walk(void *context, size_t worker, struct walker *walker)
{
    const struct job *job = context;
    const uint32_t *row_of = job->rows->of_function;
    struct totals *rows = job->parts[worker].rows;
    struct spreads *spreads = walker->decoder.span.is_summed ? NULL : job->parts[worker].spreads;
    uint64_t thread_counts[2 * LIMIT_COUNTERS] = {0};
    struct totals thread = {.counts = thread_counts};
    walker->calls.items[0].row = job->rows->examples.count; // A spare one.

    WALK_EACH(event, walker) {
        if (event_opens(event->kind)) {
            struct call *call = walker_open(walker, event);
            struct totals *row = &rows[call->row = row_of[event->function]];
            uint64_t calls = walker_calls(walker, call);
            rows[call[-1].row].calls_made += calls;
            row->calls += calls;
            thread.calls += calls;
            row->open++;
            call->node = event_is_inherited(event);
            row->seen = thread.seen = true;
            continue;
        }
        const struct call *call = walker_close(walker, event);
        struct totals *row = &rows[call->row];
        row->self_ns += call_self_ns(call);
        row->total_ns += --row->open ? 0 : call->total_ns;
        if (walker->gauge.width) {
            add_counts(row, &walker->gauge);
            thread.counted |= walker->gauge.counted;
        }
        if (spreads && !call->node) {
            spread_add(&spreads[call->row].total, call->total_ns, true);
            spread_add(&spreads[call->row].self, call_self_ns(call), false);
        }
    }
    thread.calls_made = thread.calls;
    thread.total_ns = thread.self_ns = walker->calls.items[0].callees_ns;
    size_t width = walker->gauge.width;
    counts_add(thread_counts, gauge_of_thread(&walker->gauge), width);
    counts_add(thread_counts + width, thread_counts, width);
    totals_merge(&job->parts[worker].threads[walker->decoder.span.thread], &thread, width);
}

static void allocate(struct profile *profile, const struct query *query, size_t row_count,
                     bool with_spreads)
{
    *profile = (struct profile){
        .row_count = row_count,
        .rows = NEW_ARRAY(struct totals, row_count + 1),
        .spreads = with_spreads ? NEW_ARRAY(struct spreads, row_count) : NULL,
        .threads = NEW_ARRAY(struct totals, query->trace->threads.count),
    };
    size_t size = 2 * query->measures.count;
    size_t thread_count = query->trace->threads.count;
    if (!size)
        return;
    profile->all.counts = profile->counts =
        NEW_ARRAY(uint64_t, (1 + row_count + thread_count) * size);
    for (size_t i = 0; i < row_count + thread_count; i++)
        (i < row_count ? &profile->rows[i] : &profile->threads[i - row_count])->counts =
            profile->counts + (1 + i) * size;
}

static void merge(struct profile *into, const struct profile *from, const struct query *query)
{
    size_t width = query->measures.count;
    for (size_t row = 0; row < into->row_count; row++) {
        totals_merge(&into->rows[row], &from->rows[row], width);
        if (into->spreads && from->spreads) {
            spread_merge(&into->spreads[row].total, &from->spreads[row].total);
            spread_merge(&into->spreads[row].self, &from->spreads[row].self);
        }
    }
    for (size_t thread = 0; thread < query->trace->threads.count; thread++) {
        totals_merge(&into->threads[thread], &from->threads[thread], width);
        totals_merge(&into->all, &from->threads[thread], width);
    }
}

void profile_init(struct profile *profile, const struct query *query, const struct rows *rows,
                  bool with_spreads)
{
    size_t workers = parallel_worker_count(query);
    AUTO(free_pointer) struct profile *parts = NEW_ARRAY(struct profile, workers);
    for (size_t i = 0; i < workers; i++)
        allocate(&parts[i], query, rows->examples.count, with_spreads);
    parallel_walk(query, with_spreads ? WALK_THREADS : WALK_PIECES, walk,
                  &(struct job){rows, parts});

    allocate(profile, query, rows->examples.count, with_spreads);
    for (size_t i = 0; i < workers; i++) {
        merge(profile, &parts[i], query);
        profile_fini(&parts[i]);
    }
    for (size_t i = 0; with_spreads && query->summed.count && i < query->trace->spreads.count;
         i++) {
        const struct spread_record *it = &query->trace->spreads.items[i];
        spread_merge_text(&profile->spreads[rows->of_function[it->function]].total, it->total);
        spread_merge_text(&profile->spreads[rows->of_function[it->function]].self, it->self);
    }
    VEC_EACH(arc, &query->untimed) {
        enum { SUM_COUNT = 3 };
        struct totals *sums[SUM_COUNT] = {&profile->rows[rows->of_function[arc->callee]],
                                          &profile->threads[arc->thread], &profile->all};
        for (size_t i = 0; i < SUM_COUNT; i++) {
            sums[i]->calls += arc->calls;
            sums[i]->untimed_calls += arc->calls;
            sums[i]->seen = true;
            sums[i]->counted |= trace_is_sampled(query->trace);
        }
    }
}

void profile_init_plain(struct profile *profile, const struct query *query)
{
    AUTO(rows_fini) struct rows rows;
    rows_init(&rows, query, BY_FUNCTION);
    profile_init(profile, query, &rows, false);
}

void profile_fini(struct profile *profile)
{
    for (size_t row = 0; profile->spreads && row < profile->row_count; row++) {
        spread_fini(&profile->spreads[row].total);
        spread_fini(&profile->spreads[row].self);
    }
    free(profile->rows);
    free(profile->spreads);
    free(profile->threads);
    free(profile->counts);
}
