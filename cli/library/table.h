// The inside of a table of <ftrace-c/reader.h>. A source adds the columns, and fills batches.
#pragma once

#include <ftrace-c/reader.h>

#include "base/intern.h"
#include "library/arrow_abi.h"
#include "query/query.h"

struct batch_column {
    char *name;
    enum ftrace_column_type type;
    bool is_small;   // Its numbers fit in 32 bits.
    count_vec cells; // A text's is its number, and that of values is value_cell().
    struct intern texts;
    VEC(struct ftrace_value) values;
    string_vec kept;              // What those point to.
    struct ArrowArray dictionary; // Its texts, once a batch of them has been exported.
};

struct table_source {
    const char *name;
    enum metric_choice metrics;
    bool is_of_calls; // It needs a timeline, and has too many rows for one batch.
    // Adds the columns. Unless it is of calls, it adds all rows too.
    struct error *(*open)(struct ftrace_table *table);
    void (*read)(struct ftrace_table *table); // Adds some rows, or at the end none.
    void (*close)(void *state);
};

struct ftrace_table {
    const struct table_source *source;
    struct query_options options;
    struct trace *trace;
    struct query *query;
    VEC(struct batch_column) columns;
    size_t next_column; // For table_add_*().
    size_t row_count;   // Of the batch that the caller has.
    bool has_begun;
    bool has_failed;
    string_vec notes;
    void *state; // The source's.
};

extern const struct table_source info_source, functions_source, threads_source, report_source,
    arcs_source, waits_source, calls_source, events_source;

enum { VALUE_COUNT_BITS = 24 };

static inline uint64_t value_cell(size_t first, size_t count)
{
    return count ? (uint64_t)first << VALUE_COUNT_BITS | count : 0;
}

// Adds those in a list with blanks between them. A name may end with ":text", ":values" or
// ":small".
void table_add_columns(struct ftrace_table *table, const char *list);

// For each metric its total, and with OF_SELF its self count too.
void table_add_metric_columns(struct ftrace_table *table, enum extent_kind last);

// These fill the cells of a row, column by column. A text must be printable, or NULL.
void table_add_number(struct ftrace_table *table, uint64_t number);
void table_add_text(struct ftrace_table *table, const char *text);

void table_clear_rows(struct ftrace_table *table);
void table_free_columns(struct ftrace_table *table);
