// The figures of `stat`: each counter's mean over the runs, and what is derived from those.
#pragma once

#include "perf/totals.h"
#include "query/query.h"

// A number's mean over the runs, and the standard error of that as a share of it.
struct mean {
    double value;
    double spread;
};

struct stat_counter {
    const struct run_total *total; // Of the last run.
    char *name;                    // Printable.
    const char *absence;           // Why there is no count, or NULL.
    struct mean count;
    double counted_share;
    double derived;
    char *derived_unit; // NULL if nothing is derived from it.
};

struct stat_ratio {
    char *key;
    char *title;
    double value;     // A share is in percent.
    bool is_in_a_row; // It is also what some counter has derived.
};

struct stat_figures {
    size_t run_count;
    VEC(struct stat_counter) counters;
    VEC(struct stat_ratio) ratios;
    struct mean elapsed_ns;
    struct mean user_ns;
    struct mean system_ns;
};

// Borrows the runs, which have the same events.
void stat_figures_init(struct stat_figures *figures, const struct run_totals *runs,
                       size_t run_count);
void stat_figures_fini(struct stat_figures *figures);
