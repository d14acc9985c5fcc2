// The columns that a report can have.
#pragma once

#include "analysis/profile.h"
#include "views/table.h"

// What one line of a report is about.
struct subject {
    const struct query *query;
    const struct profile *profile;
    const struct totals *totals;
    const struct spreads *spreads; // NULL unless a column needs them.
    uint32_t function;             // For a group, one of its functions.
    uint32_t thread;
    char *thread_name;
};

// The estimate of how much of its self time is the tracer's.
uint64_t subject_tracer_ns(const struct subject *subject);

// The kinds of report.
enum { FOR_FUNCTIONS = 1, FOR_MODULES = 2, FOR_FILES = 4, FOR_THREADS = 8 };

struct column {
    const char *name;  // For -f and -s.
    const char *alias; // uftrace's spelling, or NULL.
    struct heading heading;
    unsigned reports;
    bool needs_spreads;
    struct value (*get)(const struct subject *subject);
};

typedef VEC(const struct column *) column_vec;

// Appends the columns in a list of names, each once, for one kind of report.
struct error *columns_add(column_vec *columns, const string_vec *names, unsigned report);

// The same for a list that is known to be valid, with commas between the names.
void columns_add_known(column_vec *columns, const char *names, unsigned report);
