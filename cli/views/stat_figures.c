#include "views/stat_figures.h"

#include <math.h>

#include "base/text.h"

// Welford's sums.
struct series {
    double count;
    double mean;
    double squares;
};

static void series_add(struct series *series, uint64_t number)
{
    double step = (double)number - series->mean;
    series->mean += step / ++series->count;
    series->squares += step * ((double)number - series->mean);
}

static struct mean mean_of(struct series series)
{
    bool varies = series.count > 1 && series.mean > 0;
    return (struct mean){
        series.mean,
        varies ? sqrt(series.squares / (series.count - 1) / series.count) / series.mean : 0};
}

static struct stat_counter sum_up(const struct run_totals *runs, size_t run_count, size_t index)
{
    struct series counts = {0};
    double shares = 0;
    for (const struct run_totals *run = runs; run < runs + run_count; run++) {
        const struct run_total *total = &run->all.items[index];
        if (total->known) {
            series_add(&counts, total->count);
            shares += total->counted_share;
        }
    }
    const struct run_total *total = &runs[run_count - 1].all.items[index];
    return (struct stat_counter){.total = total,
                                 .name = text_into_printable(string_format(
                                     "%s%s", total->event->name, total->narrowed ? ":u" : "")),
                                 .absence = counts.count              ? NULL
                                            : total->supported        ? "<not counted>"
                                            : total->event->is_denied ? "<not permitted>"
                                                                      : "<not supported>",
                                 .count = mean_of(counts),
                                 .counted_share = counts.count ? shares / counts.count : 0};
}

// NULL unless it has a count above 0.
static const struct stat_counter *find_role(const struct stat_figures *figures, const char *role)
{
    VEC_EACH(it, &figures->counters)
        if (role && it->count.value > 0 && it->total->event->role &&
            strcmp(it->total->event->role, role) == 0)
            return it;
    return NULL;
}

static void derive(const struct stat_figures *figures, struct stat_counter *it)
{
    static const char *const units[] = {"/sec", "K/sec", "M/sec", "G/sec"};
    const char *role = it->total->event->role ? it->total->event->role : "";
    double count = it->count.value;
    AUTO_FREE char *base_role = ratios_base_role(role);
    const struct stat_counter *base = find_role(figures, base_role);
    const struct stat_counter *clock = find_role(figures, "task-clock");
    clock = clock ? clock : find_role(figures, "cpu-clock");

    if (it->total->event->is_time) {
        it->derived = count / MAX(figures->elapsed_ns.value, 1);
        it->derived_unit = string_copy("CPUs utilized");
    } else if (base) {
        bool is_share = strstr(role, "-misses");
        it->derived = (is_share ? 100 : 1) * count / base->count.value;
        it->derived_unit =
            is_share ? text_into_printable(string_format("%% of all %s", base->total->event->name))
                     : string_copy("insn per cycle");
    } else if (clock && strncmp(role, "cycles", strlen("cycles")) == 0) {
        it->derived = count / clock->count.value;
        it->derived_unit = string_copy("GHz");
    } else if (clock) {
        size_t unit = 0;
        for (it->derived = count * 1e9 / clock->count.value;
             it->derived >= 1000 && unit + 1 < COUNT_OF(units); unit++)
            it->derived /= 1000;
        it->derived_unit = string_copy(units[unit]);
    }
}

static void add_ratios(struct stat_figures *figures)
{
    struct counter_record records[LIMIT_COUNTERS];
    uint64_t counts[LIMIT_COUNTERS];
    size_t count = MIN(figures->counters.count, LIMIT_COUNTERS);
    for (size_t i = 0; i < count; i++) {
        const struct stat_counter *it = &figures->counters.items[i];
        records[i] = (struct counter_record){.role = it->total->event->role,
                                             .scale = it->total->event->scale};
        counts[i] = it->absence ? COUNT_UNKNOWN : (uint64_t)it->count.value;
    }
    AUTO(ratios_fini) ratio_vec ratios = ratios_find(records, count);
    VEC_EACH(ratio, &ratios) {
        uint64_t above = 0;
        uint64_t below = 0;
        bool is_in_a_row = !ratio->is_share || strstr(ratio->key, "-miss-");
        if (ratio_parts(ratio, counts, &above, &below))
            VEC_PUSH(&figures->ratios,
                     {TAKE(ratio->key), TAKE(ratio->title),
                      (ratio->is_share ? 100 : 1) * (double)above / (double)below, is_in_a_row});
    }
}

void stat_figures_init(struct stat_figures *figures, const struct run_totals *runs,
                       size_t run_count)
{
    struct series times[3] = {0};
    for (const struct run_totals *run = runs; run < runs + run_count; run++) {
        series_add(&times[0], run->elapsed_ns);
        series_add(&times[1], run->user_ns);
        series_add(&times[2], run->system_ns);
    }
    *figures = (struct stat_figures){.run_count = run_count,
                                     .elapsed_ns = mean_of(times[0]),
                                     .user_ns = mean_of(times[1]),
                                     .system_ns = mean_of(times[2])};
    for (size_t i = 0; i < runs->all.count; i++)
        VEC_PUSH(&figures->counters, sum_up(runs, run_count, i));
    VEC_EACH(it, &figures->counters)
        if (!it->absence)
            derive(figures, it);
    add_ratios(figures);
}

void stat_figures_fini(struct stat_figures *figures)
{
    VEC_EACH(it, &figures->counters) {
        free(it->name);
        free(it->derived_unit);
    }
    VEC_EACH(it, &figures->ratios) {
        free(it->key);
        free(it->title);
    }
    vec_fini(&figures->counters);
    vec_fini(&figures->ratios);
}
