#include "views/top.h"

#include "analysis/open.h"
#include "analysis/overhead.h"
#include "analysis/profile.h"
#include "views/common/modes.h"

static int compare_rows(const void *left, const void *right, void *rows)
{
    const struct totals *a = (const struct totals *)rows + *(const uint32_t *)left;
    const struct totals *b = (const struct totals *)rows + *(const uint32_t *)right;
    return a->self_ns != b->self_ns ? COMPARE(b->self_ns, a->self_ns) : COMPARE(b->calls, a->calls);
}

static void take_growth(uint64_t *figure, uint64_t *before)
{
    uint64_t now = *figure;
    *figure -= MIN(*before, now);
    *before = now;
}

static void subtract_shown(struct top *top, struct profile *profile)
{
    for (size_t id = 0; id < profile->row_count; id++) {
        struct top_row *before = VEC_AT(&top->totals, id);
        take_growth(&profile->rows[id].calls, &before->calls);
        take_growth(&profile->rows[id].counted_calls, &before->counted_calls);
        take_growth(&profile->rows[id].total_ns, &before->total_ns);
        take_growth(&profile->rows[id].self_ns, &before->self_ns);
    }
}

static uint64_t a_second(uint64_t count, uint64_t interval_ns)
{
    return (unsigned __int128)count * 1000000000 / interval_ns;
}

static void write_table(const struct query *query, const struct profile *profile,
                        uint64_t interval_ns, size_t most_rows, struct out *out)
{
    const struct trace *trace = query->trace;
    AUTO(vec_fini) id_vec order = {0};
    uint64_t calls = 0;
    for (size_t id = 0; id < profile->row_count; id++) {
        calls += profile->rows[id].calls;
        if (profile->rows[id].calls || profile->rows[id].total_ns)
            VEC_PUSH(&order, id);
    }
    VEC_SORT(&order, compare_rows, profile->rows);
    AUTO_FREE char *command = text_printable(trace->run.command);
    out_format(out, "%s: %s calls a second over %s; %s in all. 100%% is one thread.\n", command,
               text_count(a_second(calls, interval_ns)).text, text_duration(interval_ns).text,
               text_count(trace->call_count).text);
    if (trace_has(trace, HAS_COARSE_CLOCK) && most_rows > 1) {
        out_format(out, "Times are estimates, from a clock that ticks every %s.\n",
                   text_duration(trace_tick_ns(trace)).text);
        most_rows--;
    }
    AUTO(table_fini) struct table table = {0};
    for (size_t i = 0; i < MIN(order.count, most_rows); i++) {
        const struct totals *row = &profile->rows[order.items[i]];
        uint64_t timed_calls =
            row->calls - (trace_has(trace, HAS_SAMPLES) ? 0 : row->counted_calls);
        if (trace_has(trace, HAS_TIMES)) {
            table_put(&table, "self", "Self %",
                      unless_untimed(row->untimed, value_share(row->self_ns, interval_ns)));
            if (trace_has(trace, HAS_COARSE_CLOCK))
                table_put(&table, "error", "Error",
                          unless_untimed(
                              row->untimed,
                              value_share(sampling_error_ns(trace_tick_ns(trace), row->self_ns),
                                          interval_ns)));
            table_put(&table, "total", "Total %",
                      unless_untimed(row->untimed, value_share(row->total_ns, interval_ns)));
            table_put(&table, "each", "Each call",
                      timed_calls && !row->untimed
                          ? mean_value(trace, row->total_ns / timed_calls, row->total_ns)
                          : value_none(""));
        }
        table_put(&table, "calls", "Calls/s", value_number(a_second(row->calls, interval_ns)));
        char *name = string_format("%s%s", query->names[order.items[i]].brief,
                                   counted_mark(query, order.items[i]));
        table_put(&table, "function", "Function", table_keep(&table, name));
    }
    table_write_text(&table, out);
}

struct error *top_write(struct top *top, struct trace *trace, const struct query_options *options,
                        size_t most_rows, struct out *out, string_vec *notes)
{
    uint64_t from_ns = MAX(top->shown_ns, trace->run.start_ns);
    uint64_t to_ns = trace->end.time_ns;
    bool is_read_whole = !trace_has(trace, HAS_EVERY_CALL) || trace_has(trace, HAS_SUMMARY_TREE);
    bool lacks_base = is_read_whole && top->shown_ns && !top->totals.count;
    struct query_options stretch = *options;
    stretch.joins_forks = is_read_whole; // Ids must then last from one table to the next.
    if (!is_read_whole) {
        stretch.range[0] = (struct moment){MOMENT_TIMESTAMP, from_ns + 1};
        stretch.range[1] = (struct moment){MOMENT_TIMESTAMP, to_ns};
    }
    AUTO(query_drop) struct query *query = NULL;
    TRY(query_open(trace, &stretch, &query));
    if (!trace_has(trace, HAS_START) && !trace->ended)
        return error_new("a ring is saved only at the end; use 'ftrace-c ctl snapshot', or record "
                         "with --summary");
    if (trace_has(trace, HAS_SAMPLES) && !trace_has(trace, HAS_TIMES))
        return error_new(
            "top shows times and calls, and these samples are of another event; use report");
    if (to_ns <= from_ns)
        return NULL;
    AUTO(profile_fini) struct profile profile;
    profile_init_plain(&profile, query);
    if (is_read_whole)
        subtract_shown(top, &profile);
    top->shown_ns = to_ns;
    if (!lacks_base)
        write_table(query, &profile, to_ns - from_ns, most_rows, out);
    strings_fini(notes);
    trace_warn_of_pauses(trace, notes);
    if (trace->is_live || options->filter.are_applied) // A recording of top's own leaves no file.
        (trace->is_live ? trace_losses_so_far : trace_losses)(trace, notes);
    else
        trace_losses_briefly(trace, notes);
    return NULL;
}

void top_fini(struct top *top)
{
    vec_fini(&top->totals);
}
