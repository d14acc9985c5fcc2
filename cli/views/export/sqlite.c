// An SQLite database of functions, threads and calls. docs/exports.md describes the tables.
#include <fcntl.h>
#include <sqlite3.h>

#include "analysis/profile.h"
#include "base/text.h"
#include "views/export/export.h"

enum table { FUNCTIONS, THREADS, CALLS, NOTES, TABLE_COUNT };

static const struct {
    const char *name;
    const char *columns;
    bool has_counts;
} tables[] = {
    {"functions",
     "id INTEGER PRIMARY KEY, name TEXT, symbol TEXT, module TEXT, file TEXT, line INTEGER, "
     "calls INTEGER, total_ns INTEGER, self_ns INTEGER",
     true},
    {"threads",
     "id INTEGER PRIMARY KEY, pid INTEGER, tid INTEGER, name TEXT, command TEXT, calls INTEGER, "
     "total_ns INTEGER",
     false},
    {"calls",
     "id INTEGER PRIMARY KEY, parent_id INTEGER REFERENCES calls, thread_id INTEGER REFERENCES "
     "threads, function_id INTEGER REFERENCES functions, depth INTEGER, start_ns INTEGER, end_ns "
     "INTEGER, "
     "total_ns INTEGER, self_ns INTEGER, opened TEXT, closed TEXT, arguments TEXT, result TEXT",
     true},
    {"notes", "text TEXT", false},
};

// For a rehearsal. Calls come out of order, which leaves pages as little as half full.
enum { PAGE_BYTES = 4096, FIRST_PAGES = 12, ROW_BYTES = 4, PAGE_SLACK = 2 };

struct database {
    struct profile profile;
    sqlite3 *handle;
    sqlite3_stmt *inserts[TABLE_COUNT];
    struct error *error; // The first.
    // The row that is being made.
    struct slicing *slicing;
    sqlite3_stmt *insert;
    int column;
    uint64_t row_bytes;
};

static void check(struct database *database, int result)
{
    if (result != SQLITE_OK && result != SQLITE_DONE && !database->error)
        database->error =
            error_new("cannot make the database in '%s': %s; set TMPDIR to use another directory",
                      temporary_directory(), sqlite3_errmsg(database->handle));
}

static struct database *open_row(struct slicing *slicing, enum table table)
{
    struct database *database = slicing->context;
    database->slicing = slicing;
    database->insert = slicing->is_rehearsal || database->error ? NULL : database->inserts[table];
    database->column = 0;
    database->row_bytes = ROW_BYTES;
    return database;
}

// COUNT_UNKNOWN is NULL.
static void put_number(struct database *database, uint64_t number)
{
    database->column++;
    database->row_bytes += number == COUNT_UNKNOWN ? 1 : 2 + (64 - __builtin_clzll(number | 1)) / 8;
    if (database->insert && number != COUNT_UNKNOWN)
        sqlite3_bind_int64(database->insert, database->column, (int64_t)number);
}

static void put_text(struct database *database, const char *text)
{
    AUTO_FREE char *printable = text ? text_printable(text) : NULL;
    database->column++;
    database->row_bytes += printable ? 3 + strlen(printable) : 1;
    if (database->insert && printable)
        sqlite3_bind_text(database->insert, database->column, printable, -1, SQLITE_TRANSIENT);
}

static void close_row(struct database *database)
{
    if (database->slicing->is_rehearsal)
        database->slicing->out->flushed_bytes += PAGE_SLACK * database->row_bytes;
    if (!database->insert)
        return;
    check(database, sqlite3_step(database->insert));
    sqlite3_reset(database->insert);
    sqlite3_clear_bindings(database->insert);
}

static void add_function(struct slicing *slicing, uint32_t id, const struct totals *totals)
{
    const struct query *query = slicing->query;
    const struct name *name = &query->names[id];
    struct database *row = open_row(slicing, FUNCTIONS);
    put_number(row, id);
    put_text(row, name->label);
    put_text(row, name->symbol);
    put_text(row, name->module);
    put_text(row, *name->file ? name->file : NULL);
    put_number(row, *name->file ? query->functions.items[id].line : COUNT_UNKNOWN);
    put_number(row, totals->calls);
    put_number(row, totals->untimed ? COUNT_UNKNOWN : totals->total_ns);
    put_number(row, totals->untimed ? COUNT_UNKNOWN : totals->self_ns);
    for (size_t i = 0; i < 2 * query->metrics.count; i++)
        put_number(row, totals_count(totals, &query->metrics, i / 2, i % 2));
    close_row(row);
}

static void add_thread(struct slicing *slicing, uint32_t id, const struct totals *totals)
{
    const struct thread_record *thread = query_thread(slicing->query, id);
    const struct process_record *process = &slicing->query->trace->processes.items[thread->process];
    struct database *row = open_row(slicing, THREADS);
    put_number(row, id);
    put_number(row, process->pid);
    put_number(row, thread->tid);
    put_text(row, thread->name);
    put_text(row, process->command);
    put_number(row, totals->calls);
    put_number(row, totals->total_ns);
    close_row(row);
}

static void begin(struct slicing *slicing)
{
    const struct profile *profile = &((const struct database *)slicing->context)->profile;
    if (slicing->is_rehearsal)
        slicing->out->flushed_bytes += FIRST_PAGES * PAGE_BYTES;
    for (size_t id = 0; id < profile->row_count; id++)
        if (profile->rows[id].seen)
            add_function(slicing, id, &profile->rows[id]);
    for (size_t id = 0; id < slicing->query->trace->threads.count; id++)
        if (profile->threads[id].seen)
            add_thread(slicing, id, &profile->threads[id]);
}

static void add_call(struct slicing *slicing, const struct slice *slice)
{
    struct database *row = open_row(slicing, CALLS);
    put_number(row, slice->id);
    put_number(row, slice->parent_id ? slice->parent_id : COUNT_UNKNOWN);
    put_number(row, slicing->thread);
    put_number(row, slice->function);
    put_number(row, slice->depth);
    put_number(row, slice->start_ns);
    put_number(row, slice->end_ns);
    uint64_t unknown = query_is_untimed(slicing->query, slice->function) ? COUNT_UNKNOWN : 0;
    put_number(row, query_call_ns(slicing->query, slice->function, slice->total_ns));
    put_number(row, query_call_ns(slicing->query, slice->function, slice->self_ns));
    put_text(row, event_remark(slice->opened));
    put_text(row, event_remark(slice->closed));
    put_text(row, slice->values[0]);
    put_text(row, slice->values[1]);
    for (size_t i = 0; i < 2 * slicing->query->metrics.count; i++)
        put_number(row, counter_deltas_count(slice->deltas, i / 2, i % 2) | unknown);
    close_row(row);
}

static void end(struct slicing *slicing)
{
    AUTO(strings_fini) string_vec notes = query_notes(slicing->query);
    VEC_EACH(note, &notes) {
        struct database *row = open_row(slicing, NOTES);
        put_text(row, *note);
        close_row(row);
    }
}

static void execute(struct database *database, const char *sql)
{
    check(database, sql ? sqlite3_exec(database->handle, sql, NULL, NULL, NULL) : SQLITE_NOMEM);
}

static void create_table(struct database *database, enum table table, const struct metrics *metrics)
{
    sqlite3_str *create = sqlite3_str_new(database->handle);
    sqlite3_str *insert = sqlite3_str_new(database->handle);
    sqlite3_str_appendf(create, "CREATE TABLE %s (%s", tables[table].name, tables[table].columns);
    sqlite3_str_appendf(insert, "INSERT INTO %s VALUES (?", tables[table].name);
    for (const char *at = tables[table].columns; (at = strchr(at, ',')); at++)
        sqlite3_str_appendall(insert, ", ?");
    for (size_t i = 0; tables[table].has_counts && i < 2 * metrics->count; i++) {
        sqlite3_str_appendf(create, ", \"%w\" INTEGER", metrics->items[i / 2].keys[i % 2]);
        sqlite3_str_appendall(insert, ", ?");
    }
    sqlite3_str_appendall(create, ")");
    sqlite3_str_appendall(insert, ")");
    execute(database, sqlite3_str_value(create));
    check(database, sqlite3_prepare_v2(database->handle, sqlite3_str_value(insert), -1,
                                       &database->inserts[table], NULL));
    sqlite3_free(sqlite3_str_finish(create));
    sqlite3_free(sqlite3_str_finish(insert));
}

static void database_fini(struct database *database)
{
    for (int table = 0; table < TABLE_COUNT; table++)
        sqlite3_finalize(database->inserts[table]);
    sqlite3_close(database->handle);
    profile_fini(&database->profile);
    error_drop(&database->error);
}

static struct error *copy_file(int fd, struct out *out)
{
    char buffer[PAGE_BYTES];
    for (ssize_t size; !out->failure && (size = read(fd, buffer, sizeof buffer)) != 0;) {
        if (size < 0)
            return error_errno("cannot read the database back");
        out_bytes(out, buffer, size);
    }
    return NULL;
}

// SQLite needs a file that it can seek in, and the output may be a pipe.
struct error *sqlite_export(struct query *query, const struct export_options *options,
                            struct out *out)
{
    static const struct slice_format format = {
        .has_own_durations = true, .is_table = true, .begin = begin, .close = add_call, .end = end};
    AUTO_FREE char *path = string_format("%s/ftrace-c-XXXXXX", temporary_directory());
    AUTO(fd_close) int fd = mkostemp(path, O_CLOEXEC);
    if (fd < 0)
        return error_errno("cannot create '%s'", path);
    AUTO(database_fini) struct database database = {0};
    check(&database, sqlite3_open(path, &database.handle));
    unlink(path);
    execute(&database,
            "PRAGMA page_size = 4096; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN");
    for (int table = 0; table < TABLE_COUNT; table++)
        create_table(&database, table, &query->metrics);
    profile_init_plain(&database.profile, query);
    TRY(slices_write(query, &format, &database, options->slices, out));
    execute(&database, "COMMIT");
    return database.error ? TAKE(database.error) : copy_file(fd, out);
}
