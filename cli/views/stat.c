#include "views/stat.h"

#include <stdio.h>

#include "analysis/profile.h"
#include "views/common/counts.h"
#include "views/stat_figures.h"

enum { TOP_FUNCTIONS = 5 };

void stat_complete(struct run_totals *totals, const struct query *query)
{
    size_t index = 0;
    VEC_EACH(total, &totals->all) {
        if (total->event->variable && total->is_per_call && query->trace->call_count) {
            AUTO(profile_fini) struct profile profile;
            profile_init_plain(&profile, query);
            total->count = profile.all.counts[index];
            total->known = total->count != COUNT_UNKNOWN;
        }
        index += total->is_per_call;
    }
}

static struct short_text format_real(int decimals, double value)
{
    struct short_text text;
    snprintf(text.text, sizeof text.text, "%.*f", decimals, value);
    return text;
}

// Times are in milliseconds.
static struct short_text format_count(const struct stat_counter *it, bool with_commas)
{
    if (it->total->event->is_time)
        return format_real(2, it->count.value / 1e6);
    return with_commas ? text_count((uint64_t)(it->count.value + 0.5))
                       : format_real(0, it->count.value);
}

static void write_counter(const struct stat_figures *figures, const struct stat_counter *it,
                          struct out *out)
{
    const char *unit = it->derived_unit;
    out_format(out, "%18s %-4s ", it->absence ? it->absence : format_count(it, true).text,
               !it->absence && it->total->event->is_time ? "msec" : "");
    out_padded(out, it->name, unit ? -26 : 0);
    if (unit && *unit == '%')
        out_format(out, " # %7.2f%s", it->derived, unit);
    else if (unit)
        out_format(out, " # %8.*f %s", strcmp(unit, "insn per cycle") == 0 ? 2 : 3, it->derived,
                   unit);
    if (!it->absence && figures->run_count > 1)
        out_format(out, "  ( +- %5.2f%% )", 100 * it->count.spread);
    if (!it->absence && it->counted_share < 1)
        out_format(out,
                   it->total->event->on_some_cores
                       ? "  (on the cores that have it, %.2f%% of the time)"
                       : "  (scaled up from %.2f%% of the time)",
                   100 * it->counted_share);
    out_char(out, '\n');
}

struct ranking {
    const struct totals *rows;
    size_t column;
};

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct ranking *ranking = context;
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    int order =
        COMPARE(ranking->rows[b].counts[ranking->column], ranking->rows[a].counts[ranking->column]);
    return order ? order : COMPARE(a, b);
}

static void tabulate_top(const struct query *query, const struct profile *profile, size_t index,
                         struct table *table)
{
    const struct metric *metric = &query->metrics.items[index];
    struct ranking ranking = {profile->rows, query->metrics.count + index};
    AUTO(vec_fini) id_vec functions = {0};
    uint64_t known = 0;
    for (uint32_t id = 0; id < profile->row_count; id++) {
        uint64_t count = profile->rows[id].counts[ranking.column];
        if (count && count != COUNT_UNKNOWN) {
            VEC_PUSH(&functions, id);
            known += count;
        }
    }
    VEC_SORT(&functions, compare_rows, &ranking);
    for (size_t i = 0; i < MIN(functions.count, TOP_FUNCTIONS); i++) {
        const struct totals *row = &profile->rows[functions.items[i]];
        table_put(table, "self", metric->titles[OF_SELF],
                  count_value(metric, row->counts[ranking.column]));
        table_put(table, "share", "Share", value_share(row->counts[ranking.column], known));
        table_put(table, "calls", "Calls", value_number(row->calls));
        table_put(table, "function", "Function",
                  value_text(query->names[functions.items[i]].line_label));
    }
}

static void write_functions(const struct stat_figures *figures, const struct query *query,
                            struct out *out)
{
    out_format(out, "\n These totals include loading the tracer, and tracing %s call%s.%s\n",
               text_count(query->trace->call_count).text, plural(query->trace->call_count),
               figures->run_count > 1 && query->trace->call_count
                   ? " The functions are the last run's."
                   : "");
    AUTO(profile_fini) struct profile profile;
    profile_init_plain(&profile, query);
    for (size_t i = 0; i < query->metrics.count; i++) {
        AUTO(table_fini) struct table table = {0};
        tabulate_top(query, &profile, i, &table);
        out_text(out, table.values.count ? "\n" : "");
        table_write_text(&table, out);
    }
    counts_write_remarks(&query->metrics, out);
    AUTO(vec_fini) string_vec left = {0};
    VEC_EACH(it, &figures->counters)
        if (it->total->supported && it->total->event->uses_pmc && !it->total->is_per_call)
            VEC_PUSH(&left, it->name);
    AUTO_FREE char *list = strings_join(&left, ",");
    if (left.count && query->trace->call_count)
        out_format(
            out,
            "# No register is left for each function's %s; 'ftrace-c record -e' counts those.\n",
            list);
}

static void write_text(const struct stat_figures *figures, const struct query *query,
                       bool has_runtime, struct out *out)
{
    AUTO_FREE char *command = text_printable(query->trace->run.command);
    out_format(out, "\n Performance counter stats for '%s'", command);
    if (figures->run_count > 1)
        out_format(out, " (%zu runs)", figures->run_count);
    out_text(out, ":\n\n");
    VEC_EACH(it, &figures->counters)
        write_counter(figures, it, out);
    VEC_EACH(ratio, &figures->ratios)
        if (!ratio->is_in_a_row)
            out_format(out, "%50s # %8.1f %s\n", "", ratio->value, ratio->title);

    struct mean elapsed = figures->elapsed_ns;
    if (figures->run_count > 1)
        out_format(out, "\n%18.9f +- %.9f seconds time elapsed  ( +- %5.2f%% )\n",
                   elapsed.value / 1e9, elapsed.value * elapsed.spread / 1e9, 100 * elapsed.spread);
    else
        out_format(out, "\n%18.9f seconds time elapsed\n", elapsed.value / 1e9);
    out_format(out, "\n%18.9f seconds user\n%18.9f seconds sys\n", figures->user_ns.value / 1e9,
               figures->system_ns.value / 1e9);
    if (has_runtime)
        write_functions(figures, query, out);
}

// The fields are perf stat's.
static void write_fields(const struct stat_figures *figures, const char *separator, struct out *out)
{
    VEC_EACH(it, &figures->counters) {
        out_format(out, "%s%s%s%s%s%s", it->absence ? it->absence : format_count(it, false).text,
                   separator, it->total->event->is_time ? "msec" : "", separator, it->name,
                   separator);
        if (figures->run_count > 1)
            out_format(out, "%.2f%%%s", 100 * it->count.spread, separator);
        out_format(out, "%.0f%s%.2f%s%s%s%s\n", (double)it->total->running_ns, separator,
                   100 * it->counted_share, separator,
                   it->derived_unit ? format_real(3, it->derived).text : "", separator,
                   it->derived_unit ? it->derived_unit : "");
    }
    VEC_EACH(ratio, &figures->ratios) {
        for (int i = 0; !ratio->is_in_a_row && i < 5 + (figures->run_count > 1); i++)
            out_text(out, separator);
        if (!ratio->is_in_a_row)
            out_format(out, "%.3f%s%s\n", ratio->value, separator, ratio->key);
    }
}

static void write_counter_json(const struct stat_counter *it, struct json *json)
{
    json_open_compact(json, NULL, '{');
    json_string(json, "event", it->name);
    json_string(json, "unit", it->total->event->is_time ? "ns" : "events");
    json_raw(json, "count", it->absence ? "null" : format_real(0, it->count.value).text);
    json_raw(json, "spread_percent",
             it->absence ? "null" : format_real(2, 100 * it->count.spread).text);
    json_raw(json, "counted_percent", format_real(2, 100 * it->counted_share).text);
    json_string(json, "absence", it->absence ? it->absence : "");
    json_raw(json, "derived", it->derived_unit ? format_real(3, it->derived).text : "null");
    json_string(json, "derived_unit", it->derived_unit ? it->derived_unit : "");
    json_close(json, '}');
}

static void write_json(const struct stat_figures *figures, const struct query *query,
                       bool has_runtime, struct out *out)
{
    struct json json;
    json_init(&json, out, JSON_INDENTED);
    json_string(&json, "command", query->trace->run.command);
    json_number(&json, "runs", figures->run_count);
    json_number(&json, "elapsed_ns", (uint64_t)figures->elapsed_ns.value);
    json_raw(&json, "elapsed_spread_percent",
             format_real(2, 100 * figures->elapsed_ns.spread).text);
    json_number(&json, "user_ns", (uint64_t)figures->user_ns.value);
    json_number(&json, "system_ns", (uint64_t)figures->system_ns.value);
    json_raw(&json, "includes_tracer", has_runtime ? "true" : "false");
    json_open(&json, "counters", '[');
    VEC_EACH(it, &figures->counters)
        write_counter_json(it, &json);
    json_close(&json, ']');
    json_open(&json, "metrics", '{');
    VEC_EACH(ratio, &figures->ratios)
        json_raw(&json, ratio->key, format_real(3, ratio->value).text);
    json_close(&json, '}');

    AUTO(profile_fini) struct profile profile;
    profile_init_plain(&profile, query);
    json_open(&json, "top_functions", '{');
    for (size_t i = 0; has_runtime && i < query->metrics.count; i++) {
        AUTO(table_fini) struct table table = {0};
        tabulate_top(query, &profile, i, &table);
        table_write_json(&table, &json, query->metrics.items[i].name);
    }
    json_close(&json, '}');
    AUTO(strings_fini) string_vec notes = query_notes(query);
    json_strings(&json, "notes", &notes);
    json_close(&json, '}');
}

void stat_write(const struct run_totals *runs, size_t run_count, const struct query *query,
                const struct stat_layout *layout, struct out *out)
{
    AUTO(stat_figures_fini) struct stat_figures figures;
    stat_figures_init(&figures, runs, run_count);
    if (layout->separator)
        write_fields(&figures, layout->separator, out);
    else
        (layout->format == FORMAT_JSON ? write_json : write_text)(&figures, query,
                                                                  runs->include_runtime, out);
}
