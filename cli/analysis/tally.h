// One side of a comparison: figures for each function, from a trace or from a saved report.
#pragma once

#include "analysis/query.h"

enum figure { FIGURE_CALLS, FIGURE_TOTAL, FIGURE_SELF, FIGURE_COUNT };

// Its strings are printable.
struct tally_row {
    char *symbol;
    char *file;
    char *module;
    uint64_t figures[FIGURE_COUNT];
    bool seen;
};

struct tally {
    char *path;
    char *command;
    char *filters;
    bool whole;
    struct query *query;        // NULL for a saved report.
    VEC(struct tally_row) rows; // For a trace, by function.
    string_vec notes;
};

// Reads a trace with these options, or a `report --format=json` as it is.
struct error *tally_load(struct tally *tally, const char *path,
                         const struct query_options *options);
void tally_fini(struct tally *tally);
