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

static void add_counts(struct totals *row, const struct counter_deltas *deltas)
{
    if (!row->open)
        counts_add(row->counts, deltas->total, deltas->width);
    counts_add(row->counts + deltas->width, deltas->self, deltas->width);
    row->counted |= deltas->counted;
}

static void walk(void *context, size_t worker, struct walker *walker)
{
    const struct job *job = context;
    const uint32_t *row_of = job->rows->of_function;
    struct totals *rows = job->parts[worker].rows;
    struct histograms *histograms =
        walker->decoder.range.is_summary ? NULL : job->parts[worker].histograms;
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
        if (walker->deltas.width) {
            add_counts(row, &walker->deltas);
            thread.counted |= walker->deltas.counted;
        }
        if (histograms && !call->node) {
            histogram_add(&histograms[call->row].total, call->total_ns, true);
            histogram_add(&histograms[call->row].self, call_self_ns(call), false);
        }
    }
    thread.calls_made = thread.calls;
    thread.total_ns = thread.self_ns = walker->calls.items[0].callees_ns;
    size_t width = walker->deltas.width;
    counts_add(thread_counts, counter_deltas_of_thread(&walker->deltas), width);
    counts_add(thread_counts + width, thread_counts, width);
    totals_merge(&job->parts[worker].threads[walker->decoder.range.thread], &thread, width);
}

static void allocate(struct profile *profile, const struct query *query, size_t row_count,
                     bool with_histograms)
{
    *profile = (struct profile){
        .row_count = row_count,
        .rows = NEW_ARRAY(struct totals, row_count + 1),
        .histograms = with_histograms ? NEW_ARRAY(struct histograms, row_count) : NULL,
        .threads = NEW_ARRAY(struct totals, query->trace->threads.count),
    };
    size_t size = 2 * query->metrics.count;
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
    size_t width = query->metrics.count;
    for (size_t row = 0; row < into->row_count; row++) {
        totals_merge(&into->rows[row], &from->rows[row], width);
        if (into->histograms && from->histograms) {
            histogram_merge(&into->histograms[row].total, &from->histograms[row].total);
            histogram_merge(&into->histograms[row].self, &from->histograms[row].self);
        }
    }
    for (size_t thread = 0; thread < query->trace->threads.count; thread++) {
        totals_merge(&into->threads[thread], &from->threads[thread], width);
        totals_merge(&into->all, &from->threads[thread], width);
    }
}

// A row that has timed calls too keeps their times.
static void mark_untimed(struct profile *profile, const struct query *query,
                         const struct rows *rows)
{
    for (size_t id = 0; id < query->functions.count; id++)
        if (query_is_untimed(query, id))
            profile->rows[rows->of_function[id]].untimed = true;
    for (size_t id = 0; id < query->functions.count; id++) {
        struct totals *row = &profile->rows[rows->of_function[id]];
        row->untimed &= query_is_untimed(query, id) || !row->total_ns;
    }
}

void profile_init(struct profile *profile, const struct query *query, const struct rows *rows,
                  bool with_histograms)
{
    size_t workers = parallel_worker_count(query);
    AUTO_FREE struct profile *parts = NEW_ARRAY(struct profile, workers);
    for (size_t i = 0; i < workers; i++)
        allocate(&parts[i], query, rows->examples.count, with_histograms);
    parallel_walk(query, with_histograms ? WALK_THREADS : WALK_PIECES, walk,
                  &(struct job){rows, parts});

    allocate(profile, query, rows->examples.count, with_histograms);
    for (size_t i = 0; i < workers; i++) {
        merge(profile, &parts[i], query);
        profile_fini(&parts[i]);
    }
    for (size_t i = 0;
         with_histograms && query_has_summary(query) && i < query->trace->histograms.count; i++) {
        const struct histogram_record *it = &query->trace->histograms.items[i];
        histogram_merge_text(&profile->histograms[rows->of_function[it->function]].total,
                             it->total);
        histogram_merge_text(&profile->histograms[rows->of_function[it->function]].self, it->self);
    }
    VEC_EACH(arc, &query->counted_arcs) {
        enum { SUM_COUNT = 3 };
        struct totals *sums[SUM_COUNT] = {&profile->rows[rows->of_function[arc->callee]],
                                          &profile->threads[arc->thread], &profile->all};
        for (size_t i = 0; i < SUM_COUNT; i++) {
            sums[i]->calls += arc->calls;
            sums[i]->counted_calls += arc->calls;
            sums[i]->seen = true;
            sums[i]->counted |= trace_has(query->trace, HAS_SAMPLES);
        }
    }
    mark_untimed(profile, query, rows);
}

void profile_init_plain(struct profile *profile, const struct query *query)
{
    AUTO(rows_fini) struct rows rows = {0};
    rows_init(&rows, query, BY_FUNCTION);
    profile_init(profile, query, &rows, false);
}

void profile_fini(struct profile *profile)
{
    for (size_t row = 0; profile->histograms && row < profile->row_count; row++) {
        histogram_fini(&profile->histograms[row].total);
        histogram_fini(&profile->histograms[row].self);
    }
    free(profile->rows);
    free(profile->histograms);
    free(profile->threads);
    free(profile->counts);
}
