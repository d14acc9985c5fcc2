#include "views/stat.h"

#include <stdio.h>

#include "analysis/profile.h"
#include "views/common/counts.h"

enum { TOP_FUNCTIONS = 5 };

// NULL unless the run has a count for it.
static const struct run_total *find_role(const struct run_totals *totals, const char *role)
{
    VEC_EACH(total, &totals->all)
        if (role && total->known && total->event->role && strcmp(total->event->role, role) == 0)
            return total;
    return NULL;
}

static char *describe_rate(const struct run_totals *totals, const struct run_total *total)
{
    static const char *const units[] = {"/sec", "K/sec", "M/sec", "G/sec"};
    const char *role = total->event->role ? total->event->role : "";
    double count = (double)total->count;
    AUTO_FREE char *base_role = metrics_base_role(role);
    const struct run_total *base = find_role(totals, base_role);
    const struct run_total *clock = find_role(totals, "task-clock");
    clock = clock ? clock : find_role(totals, "cpu-clock");
    if (total->event->is_time)
        return string_format("%8.3f CPUs utilized", count / (double)MAX(totals->elapsed_ns, 1));
    if (base && base->count && strstr(role, "-misses"))
        return string_format("%7.2f%% of all %s", 100 * count / (double)base->count,
                             base->event->name);
    if (base && base->count)
        return string_format("%8.2f insn per cycle", count / (double)base->count);
    if (!clock || !clock->count)
        return NULL;
    if (strncmp(role, "cycles", strlen("cycles")) == 0)
        return string_format("%8.3f GHz", count / (double)clock->count);
    double rate = count * 1e9 / (double)clock->count;
    size_t unit = 0;
    for (; rate >= 1000 && unit + 1 < COUNT_OF(units); unit++)
        rate /= 1000;
    return string_format("%8.3f %s", rate, units[unit]);
}

static void write_total(const struct run_totals *totals, const struct run_total *total,
                        struct out *out)
{
    struct short_text amount = text_count(total->count);
    if (total->event->is_time)
        snprintf(amount.text, sizeof amount.text, "%.2f", (double)total->count / 1e6);
    AUTO_FREE char *name = text_printable(total->event->name);
    AUTO_FREE char *full_name = string_format("%s%s", name, total->narrowed ? ":u" : "");
    AUTO_FREE char *rate = total->known ? describe_rate(totals, total) : NULL;
    const char *absence = total->supported          ? "<not counted>"
                          : total->event->is_denied ? "<not permitted>"
                                                    : "<not supported>";
    out_format(out, "%18s %-4s ", total->known ? amount.text : absence,
               total->known && total->event->is_time ? "msec" : "");
    out_padded(out, full_name, rate ? -26 : 0);
    if (rate)
        out_format(out, " # %s", rate);
    if (total->known && total->counted_share < 1)
        out_format(out, "  (scaled up from %.2f%% of the time)", 100 * total->counted_share);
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

static void write_top(const struct query *query, const struct profile *profile, size_t index,
                      struct out *out)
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
    AUTO(table_fini) struct table table = {0};
    for (size_t i = 0; i < MIN(functions.count, TOP_FUNCTIONS); i++) {
        const struct totals *row = &profile->rows[functions.items[i]];
        table_put(&table, "self", metric->titles[OF_SELF],
                  count_value(metric, row->counts[ranking.column]));
        table_put(&table, "share", "Share", value_share(row->counts[ranking.column], known));
        table_put(&table, "calls", "Calls", value_number(row->calls));
        table_put(&table, "function", "Function",
                  value_text(query->names[functions.items[i]].line_label));
    }
    out_text(out, functions.count ? "\n" : "");
    table_write_text(&table, out);
}

void stat_write(const struct run_totals *totals, const struct query *query, struct out *out)
{
    AUTO_FREE char *command = text_printable(query->trace->run.command);
    out_format(out, "\n Performance counter stats for '%s':\n\n", command);
    AUTO(profile_fini) struct profile profile;
    profile_init_plain(&profile, query);
    for (size_t i = 0; i < totals->all.count; i++) {
        struct run_total total = totals->all.items[i];
        if (total.event->variable && profile.all.calls && i < query->metrics.count) {
            total.count = profile.all.counts[i]; // Only traced threads watch it.
            total.known = total.count != COUNT_UNKNOWN;
        }
        write_total(totals, &total, out);
    }
    out_format(out, "\n%18.9f seconds time elapsed\n\n%18.9f seconds user\n%18.9f seconds sys\n",
               (double)totals->elapsed_ns / 1e9, (double)totals->user_ns / 1e9,
               (double)totals->system_ns / 1e9);
    if (!totals->include_runtime)
        return;
    out_format(out, "\n These totals include loading the tracer, and tracing %s call%s.\n",
               text_count(query->trace->call_count).text, plural(query->trace->call_count));
    for (size_t i = 0; i < query->metrics.count; i++)
        write_top(query, &profile, i, out);
    counts_write_remarks(&query->metrics, out);
}
