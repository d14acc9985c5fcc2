// libftrace-c-reader: reads the traces of ftrace-c. docs/library.md lists the tables and columns.
//
// A trace is read as tables, each a batch of rows at a time:
//
//     ftrace_table_open(trace, "calls", (const char *[]){"-F", "parse", NULL}, &table);
//     size_t duration = ftrace_table_find(table, "duration_ns");
//     while (!(error = ftrace_table_read(table, &count)) && count)
//         for (size_t row = 0; row < count; row++)
//             use(ftrace_table_cells(table, duration)[row]);
//
// A function that can fail returns NULL, or an error that the caller frees. Nothing prints or
// exits, even without memory. Tables share nothing, so each may be used by another thread, one
// thread at a time. Later versions only add functions, tables and columns: find columns by name.
#ifndef FTRACE_C_READER_H
#define FTRACE_C_READER_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

// It rises when something is added.
#define FTRACE_READER_VERSION 1
unsigned ftrace_reader_version(void);

struct ftrace_error;
// It names the cause and the fix, and lasts as long as the error.
const char *ftrace_error_message(const struct ftrace_error *error);
void ftrace_error_free(struct ftrace_error *error);

struct ftrace_trace;
struct ftrace_error *ftrace_trace_open(const char *path, struct ftrace_trace **trace);
// Its tables stay usable. Each of the functions that close or free takes NULL too.
void ftrace_trace_close(struct ftrace_trace *trace);

struct ftrace_table;
// `name` is "info", "functions", "threads", "calls", "events", "report", "arcs" or "waits".
// `filters` are words as 'ftrace-c report' takes them, and end with NULL; or it is NULL.
struct ftrace_error *ftrace_table_open(const struct ftrace_trace *trace, const char *name,
                                       const char *const *filters, struct ftrace_table **table);
void ftrace_table_close(struct ftrace_table *table);

enum ftrace_column_type { FTRACE_COLUMN_NUMBER, FTRACE_COLUMN_TEXT, FTRACE_COLUMN_VALUES };

// A column that does not exist, or a cell that is not known.
#define FTRACE_NO_COLUMN SIZE_MAX
#define FTRACE_UNKNOWN UINT64_MAX

// Columns count from 0. Past the last, the name is NULL.
const char *ftrace_table_name(const struct ftrace_table *table, size_t column);
enum ftrace_column_type ftrace_table_type(const struct ftrace_table *table, size_t column);
size_t ftrace_table_find(const struct ftrace_table *table, const char *name);

// Moves to the next batch. `count` is 0 at the end, and after an error.
struct ftrace_error *ftrace_table_read(struct ftrace_table *table, size_t *count);

// The next three give what is in the batch, until the next read. Each gives NULL for a column or a
// row that does not exist, and the last two also for a column of another type.

// One for each row: a number, or FTRACE_UNKNOWN. In a column of texts, equal texts have equal
// cells in all batches. In one of values, the cell is 0 if there are none.
const uint64_t *ftrace_table_cells(const struct ftrace_table *table, size_t column);

// It is UTF-8 and has no control characters, whatever the trace holds. NULL if it is not known.
const char *ftrace_table_text(const struct ftrace_table *table, size_t column, size_t row);

enum ftrace_value_type {
    FTRACE_TYPE_UNKNOWN, // It could not be read, or was too large to store.
    FTRACE_TYPE_SIGNED,
    FTRACE_TYPE_UNSIGNED,
    FTRACE_TYPE_POINTER,
    FTRACE_TYPE_BOOL,
    FTRACE_TYPE_REAL,
    FTRACE_TYPE_STRING,
};

// An argument, a result, or one field of either.
struct ftrace_value {
    const char *name; // Such as "point.x" or "arg2". It is text as above.
    // A string's bytes as the program had them, and then a NUL. For a number, what it stands for,
    // such as "O_RDONLY" or "&table"; or NULL.
    const char *text;
    size_t size;     // Of `text`.
    int64_t integer; // Cast it, for an unsigned number or a pointer.
    double real;
    enum ftrace_value_type type;
    int is_cut; // The string was longer.
};

const struct ftrace_value *ftrace_table_values(const struct ftrace_table *table, size_t column,
                                               size_t row, size_t *count);

// Sentences on what is lost, left out or estimated, by their index; NULL past the last. They last
// until the next read, and are complete once the table has been read to its end.
const char *ftrace_table_note(const struct ftrace_table *table, size_t index);

// Fills in a stream of Arrow's C interface with the rows that are still to be read. The stream
// takes the table over, and closes it when it is released.
struct ArrowArrayStream;
void ftrace_table_export(struct ftrace_table *table, struct ArrowArrayStream *stream);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
