// The columns that a report can have.
#pragma once

#include "analysis/causes/lives.h"
#include "analysis/profile.h"
#include "views/common/table.h"

// What one line of a report is about.
struct subject {
    const struct query *query;
    const struct profile *profile;
    const struct totals *totals;
    const struct histograms *histograms; // NULL unless a column needs them.
    uint32_t function;                   // For a group, one of its functions.
    const char *group;                   // The name of a class, a namespace or a template.
    uint32_t thread;
    char *thread_name;
    const struct life *life; // Of a thread, if the trace has waits.
};

// The estimate of how much of its self time is the tracer's.
uint64_t subject_tracer_ns(const struct subject *subject);

// Whether most of an estimated self count was the hooks', and has been taken off.
bool subject_is_mostly_correction(const struct subject *subject);

// The kinds of report.
enum {
    FOR_FUNCTIONS = 1,
    FOR_MODULES = 2,
    FOR_FILES = 4,
    FOR_THREADS = 8,
    FOR_CLASSES = 16,
    FOR_NAMESPACES = 32,
    FOR_TEMPLATES = 64
};

struct column {
    const char *name;  // For -f and -s.
    const char *alias; // uftrace's name, or NULL.
    struct heading heading;
    unsigned reports;
    bool needs_histograms;
    struct value (*get)(const struct subject *subject, const struct column *column);
    size_t index; // Of its count, its ratio, or its part of a life.
};

typedef VEC(const struct column *) column_vec;

// All that a report on this query can have.
struct column_set {
    const struct metrics *metrics;
    VEC(struct column) all;
    unsigned report;
};

void column_set_init(struct column_set *set, const struct metrics *metrics, unsigned report);
void column_set_fini(struct column_set *set);

// Appends the columns in a list of names, each once.
struct error *columns_add(column_vec *columns, const string_vec *names,
                          const struct column_set *set);

// The same for a list with commas between the names. Those that this trace lacks are skipped.
void columns_add_known(column_vec *columns, const char *names, const struct column_set *set);

// Likewise for a text's default, which leaves out what the mode has not got, and adds what it has.
void columns_add_usual(column_vec *columns, const char *names, const struct column_set *set);

// Total time, or without times what there is.
const struct column *columns_usual_order(const struct column_set *set);

// Appends those of the metrics and their ratios. Without `all`, only what a text has room for.
void columns_add_metrics(column_vec *columns, const struct column_set *set, bool all);

bool columns_need_histograms(const column_vec *columns);
