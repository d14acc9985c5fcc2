#include "views/top.h"

#include "analysis/open.h"
#include "analysis/overhead.h"
#include "analysis/profile.h"
#include "base/values.h"
#include "views/common/modes.h"

struct error *top_parse_order(const char *text, void *field)
{
    return parse_choice(
        text, (const char *const[]){"", "self", "total", "calls", "avg", "cpu", NULL}, field);
}

// Its self time on a CPU. NULL without thread states.
static uint64_t *cpu_ns_of(const struct query *query, const struct totals *row)
{
    return trace_has(query->trace, HAS_STATES)
               ? &row->counts[query->metrics.count + query->metrics.first_state]
               : NULL;
}

struct ranking {
    const struct query *query;
    const struct totals *rows;
    enum top_order order;
};

static uint64_t rank_of(const struct ranking *ranking, const struct totals *row)
{
    const uint64_t *cpu_ns = cpu_ns_of(ranking->query, row);
    switch (ranking->order) {
    case TOP_BY_TOTAL:
        return row->total_ns;
    case TOP_BY_CALLS:
        return row->calls;
    case TOP_BY_MEAN:
        return row->calls ? row->total_ns / row->calls : 0;
    default:
        return ranking->order != TOP_BY_SELF && cpu_ns && *cpu_ns != COUNT_UNKNOWN ? *cpu_ns
                                                                                   : row->self_ns;
    }
}

static int compare_rows(const void *left, const void *right, void *opaque)
{
    const struct ranking *ranking = opaque;
    const struct totals *a = &ranking->rows[*(const uint32_t *)left];
    const struct totals *b = &ranking->rows[*(const uint32_t *)right];
    int order = COMPARE(rank_of(ranking, b), rank_of(ranking, a));
    return order ? order : COMPARE(b->calls, a->calls);
}

static void take_growth(uint64_t *figure, uint64_t *before)
{
    uint64_t now = *figure;
    *figure -= MIN(*before, now);
    *before = now;
}

static void subtract_shown(struct top *top, const struct query *query, struct profile *profile)
{
    for (size_t id = 0; id < profile->row_count; id++) {
        struct top_row *before = VEC_AT(&top->totals, id);
        take_growth(&profile->rows[id].calls, &before->calls);
        take_growth(&profile->rows[id].counted_calls, &before->counted_calls);
        take_growth(&profile->rows[id].total_ns, &before->total_ns);
        take_growth(&profile->rows[id].self_ns, &before->self_ns);
        uint64_t *cpu_ns = cpu_ns_of(query, &profile->rows[id]);
        if (cpu_ns && *cpu_ns != COUNT_UNKNOWN)
            take_growth(cpu_ns, &before->cpu_ns);
    }
}

static uint64_t a_second(uint64_t count, uint64_t interval_ns)
{
    return (unsigned __int128)count * 1000000000 / interval_ns;
}

static void write_table(const struct query *query, const struct profile *profile, enum top_order by,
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
    VEC_SORT(&order, compare_rows, (&(struct ranking){query, profile->rows, by}));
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
        const uint64_t *cpu_ns = cpu_ns_of(query, row);
        if (cpu_ns)
            table_put(&table, "cpu", "CPU %",
                      *cpu_ns == COUNT_UNKNOWN
                          ? value_none("n/a")
                          : unless_untimed(row->untimed, value_share(*cpu_ns, interval_ns)));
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
    if (top->order == TOP_BY_CPU && !trace_has(trace, HAS_SAMPLES))
        TRY(error_within(trace_require(trace, HAS_STATES), "-s cpu"));
    if (to_ns <= from_ns)
        return NULL;
    AUTO(profile_fini) struct profile profile;
    profile_init_plain(&profile, query);
    if (is_read_whole)
        subtract_shown(top, query, &profile);
    top->shown_ns = to_ns;
    if (!lacks_base)
        write_table(query, &profile, top->order, to_ns - from_ns, most_rows, out);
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
