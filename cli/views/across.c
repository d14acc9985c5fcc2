#include "views/across.h"

#include "analysis/profile.h"
#include "views/common/counts.h"
#include "views/common/frame.h"
#include "views/common/modes.h"

static void profile_part(struct profile *profile, const struct query *query, size_t part)
{
    const struct trace_thread *threads = query->trace->threads.items;
    struct query only = *query;
    only.ranges = only.summary_ranges = (chunk_range_vec){0};
    only.counted_arcs = (counted_arc_vec){0};
    for (int is_summary = 0; is_summary < 2; is_summary++)
        VEC_EACH(range, is_summary ? &query->summary_ranges : &query->ranges)
            if (threads[range->thread].part == part)
                VEC_PUSH(is_summary ? &only.summary_ranges : &only.ranges, *range);
    VEC_EACH(arc, &query->counted_arcs)
        if (threads[arc->thread].part == part)
            VEC_PUSH(&only.counted_arcs, *arc);
    profile_init_plain(profile, &only);
    vec_fini(&only.ranges);
    vec_fini(&only.summary_ranges);
    vec_fini(&only.counted_arcs);
}

static int compare_weights(const void *a, const void *b, void *weights)
{
    uint32_t left = *(const uint32_t *)a;
    uint32_t right = *(const uint32_t *)b;
    int order = COMPARE(((const uint64_t *)weights)[right], ((const uint64_t *)weights)[left]);
    return order ? order : COMPARE(left, right);
}

static uint64_t weight_of(const struct trace *trace, const struct totals *totals)
{
    return trace_has(trace, HAS_TIMES) ? totals->total_ns : totals->calls;
}

static void put_row(struct table *table, const struct query *query, size_t part, uint32_t function,
                    const struct totals *totals, uint64_t mean, bool is_text)
{
    const struct trace *trace = query->trace;
    const struct metrics *metrics = &query->metrics;
    table_put(table, "total_ns", "Total time",
              unless_untimed(totals->untimed, time_value(trace, totals->total_ns)));
    table_put(
        table, "from_mean_percent", "From mean",
        unless_untimed(totals->untimed, value_relative_change(mean, weight_of(trace, totals))));
    table_put(table, "self_ns", "Self time",
              unless_untimed(totals->untimed, time_value(trace, totals->self_ns)));
    table_put(table, "calls", "Calls", calls_value(query, function, totals->calls));
    for (size_t i = 0; i < 2 * metrics->count; i++)
        if (!is_text || !metrics->items[i / 2].is_quiet)
            table_put(table, metrics->items[i / 2].keys[i % 2], metrics->items[i / 2].titles[i % 2],
                      count_value(&metrics->items[i / 2],
                                  totals->seen ? totals_count(totals, metrics, i / 2, i % 2) : 0));
    table_put(table, "trace", "Trace",
              table_keep(table, text_printable(trace->parts.count ? trace->parts.items[part].path
                                                                  : trace->path)));
    table_put(
        table, "function", "Function",
        value_text(is_text ? query->names[function].label : name_field(&query->names[function])));
}

void across_write(struct query *query, enum output_format format, uint64_t limit, struct out *out)
{
    const struct trace *trace = query->trace;
    size_t count = MAX(trace->parts.count, 1);
    AUTO_FREE struct profile *profiles = NEW_ARRAY(struct profile, count);
    AUTO_FREE uint64_t *sums = NEW_ARRAY(uint64_t, query->functions.count);
    AUTO(vec_fini) id_vec order = {0};
    for (size_t part = 0; part < count; part++)
        profile_part(&profiles[part], query, part);
    for (size_t id = 0; id < query->functions.count; id++) {
        bool seen = false;
        for (size_t part = 0; part < count; part++) {
            sums[id] += weight_of(trace, &profiles[part].rows[id]);
            seen |= profiles[part].rows[id].seen;
        }
        if (seen)
            VEC_PUSH(&order, id);
    }
    VEC_SORT(&order, compare_weights, sums);
    order.count = limit ? MIN(order.count, limit) : order.count;
    AUTO(table_fini) struct table table = {.may_narrow = true};
    VEC_EACH(id, &order)
        for (size_t part = 0; part < count; part++)
            put_row(&table, query, part, *id, &profiles[part].rows[*id], sums[*id] / count,
                    format == FORMAT_TEXT);
    if (format == FORMAT_JSON) {
        struct json json = frame_open_json(query, out);
        table_write_json(&table, &json, "traces");
        frame_close_json(query, &json);
    } else {
        (format == FORMAT_CSV ? table_write_csv : table_write_text)(&table, out);
    }
    for (size_t part = 0; part < count; part++)
        profile_fini(&profiles[part]);
}
