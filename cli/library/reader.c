// The public functions. Each one that allocates runs inside memory_guard().
#include <fcntl.h>
#include <pthread.h>

#include "analysis/open.h"
#include "base/host.h"
#include "base/text.h"
#include "commands/options/filters.h"
#include "library/table.h"

// Each table opens the file anew, as a query may change its trace.
struct ftrace_trace {
    int fd;
    char *path;
};

unsigned ftrace_reader_version(void)
{
    return FTRACE_READER_VERSION;
}

const char *ftrace_error_message(const struct ftrace_error *error)
{
    return ((const struct error *)error)->message;
}

void ftrace_error_free(struct ftrace_error *error)
{
    error_free((struct error *)error);
}

struct job {
    struct error *(*run)(void *context);
    void *context;
};

static struct error *run_job(void *opaque)
{
    const struct job *job = opaque;
    struct error *error = job->run(job->context);
    if (error && error != &error_no_memory)
        error->message = text_into_printable(error->message);
    return error;
}

static void name_settings(void)
{
    host.terms = option_terms;
}

static struct ftrace_error *guarded(struct error *(*run)(void *context), void *context)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, name_settings);
    return (struct ftrace_error *)memory_guard(run_job, &(struct job){run, context});
}

struct opening {
    const char *name;
    const char *const *filters;
    struct ftrace_trace *trace;
    struct ftrace_table *table;
};

static struct error *open_trace(void *context)
{
    struct opening *it = context;
    AUTO(trace_drop) struct trace *trace = NULL;
    if (access(it->name, F_OK) != 0)
        return error_errno("cannot open '%s'", it->name);
    TRY(trace_open(it->name, &trace));
    it->trace = NEW(struct ftrace_trace);
    *it->trace = (struct ftrace_trace){trace->fd, TAKE(trace->path)};
    trace->fd = -1;
    return NULL;
}

struct ftrace_error *ftrace_trace_open(const char *path, struct ftrace_trace **trace)
{
    struct opening opening = {.name = path};
    struct ftrace_error *error = guarded(open_trace, &opening);
    *trace = opening.trace;
    return error;
}

void ftrace_trace_close(struct ftrace_trace *trace)
{
    if (!trace)
        return;
    close(trace->fd);
    free(trace->path);
    free(trace);
}

static struct error *find_source(const char *name, const struct table_source **source)
{
    static const struct table_source *const sources[] = {
        &info_source,   &functions_source, &threads_source, &calls_source, &events_source,
        &report_source, &arcs_source,      &waits_source,   NULL};
    AUTO(vec_fini) VEC(const char *) names = {0};
    for (size_t i = 0; sources[i]; i++)
        VEC_PUSH(&names, sources[i]->name);
    VEC_PUSH(&names, NULL);
    int index = 0;
    TRY(error_within(parse_choice(name, names.items, &index), "no such table"));
    *source = sources[index];
    return NULL;
}

static void take_notes(struct ftrace_table *table)
{
    strings_fini(&table->notes);
    AUTO(strings_fini) string_vec notes = query_notes(table->query);
    VEC_EACH(note, &notes)
        VEC_PUSH(&table->notes, text_printable(*note));
}

static struct error *keep_word(const struct option_spec *spec, const char *value, string_vec *words)
{
    VEC_PUSH(words, option_word(spec->name, value));
    return NULL;
}

static struct error *refuse_option(const char *name, char letter)
{
    return error_new("'%s%s' is not a filter; 'ftrace-c report --help' lists those",
                     name ? "--" : "-", name ? name : (char[]){letter, 0});
}

static const struct dialect filters_only = {(const struct option_group *const[]){NULL}, keep_word,
                                            refuse_option};

static struct error *open_table(void *context)
{
    struct opening *it = context;
    struct ftrace_table *table = it->table = NEW(struct ftrace_table);
    TRY(find_source(it->name, &table->source));
    AUTO(arguments_fini) struct arguments arguments = {0};
    arguments.dialect = &filters_only;
    if (it->filters)
        TRY(options_parse(query_option_uses, (char *const *)it->filters, false, &table->options,
                          &arguments));
    if (arguments.operands.count || arguments.wants_help)
        return error_new("'%s' is not a filter; give options such as -F and -t, each word apart",
                         arguments.wants_help ? "--help" : *arguments.operands.items);
    table->options.metrics = table->source->metrics;
    table->options.joins_forks = table->source->is_of_calls;
    table->options.keeps_bytes = true;

    int fd = fcntl(it->trace->fd, F_DUPFD_CLOEXEC, 0);
    if (fd < 0)
        return error_errno("cannot read '%s'", it->trace->path);
    TRY(trace_open_fd(fd, it->trace->path, &table->trace));
    TRY(query_open(table->trace, &table->options, &table->query));
    if (table->source->is_of_calls)
        TRY(query_require_timeline(table->query));
    TRY(table->source->open(table));
    // Calls that have yet to be read must not count as filtered out.
    bool has_found = *table->query->found;
    *table->query->found = has_found || table->source->is_of_calls;
    take_notes(table);
    *table->query->found = has_found;
    return NULL;
}

struct ftrace_error *ftrace_table_open(const struct ftrace_trace *trace, const char *name,
                                       const char *const *filters, struct ftrace_table **table)
{
    struct opening opening = {name, filters, .trace = (struct ftrace_trace *)trace};
    struct ftrace_error *error = guarded(open_table, &opening);
    if (error)
        ftrace_table_close(TAKE(opening.table));
    *table = opening.table;
    return error;
}

void ftrace_table_close(struct ftrace_table *table)
{
    if (!table)
        return;
    if (table->state)
        table->source->close(table->state);
    table_free_columns(table);
    strings_fini(&table->notes);
    query_drop(&table->query);
    trace_drop(&table->trace);
    options_fini(query_option_uses, &table->options);
    free(table);
}

const char *ftrace_table_name(const struct ftrace_table *table, size_t column)
{
    return column < table->columns.count ? table->columns.items[column].name : NULL;
}

enum ftrace_column_type ftrace_table_type(const struct ftrace_table *table, size_t column)
{
    return column < table->columns.count ? table->columns.items[column].type : FTRACE_COLUMN_NUMBER;
}

size_t ftrace_table_find(const struct ftrace_table *table, const char *name)
{
    VEC_EACH(column, &table->columns)
        if (strcmp(column->name, name) == 0)
            return column - table->columns.items;
    return FTRACE_NO_COLUMN;
}

static struct error *read_batch(void *context)
{
    struct ftrace_table *table = context;
    if (table->has_failed)
        return &error_no_memory;
    if (table->has_begun)
        table_clear_rows(table);
    table->has_begun = true;
    if (table->source->is_of_calls)
        table->source->read(table);
    if (table->source->is_of_calls && !table->columns.items->cells.count)
        take_notes(table);
    return NULL;
}

struct ftrace_error *ftrace_table_read(struct ftrace_table *table, size_t *count)
{
    struct ftrace_error *error = guarded(read_batch, table);
    table->has_failed = error;
    *count = table->row_count = error ? 0 : table->columns.items->cells.count;
    return error;
}

const uint64_t *ftrace_table_cells(const struct ftrace_table *table, size_t column)
{
    return column < table->columns.count ? table->columns.items[column].cells.items : NULL;
}

static uint64_t cell_at(const struct ftrace_table *table, size_t column, size_t row,
                        enum ftrace_column_type type)
{
    return ftrace_table_type(table, column) == type && row < table->row_count
               ? table->columns.items[column].cells.items[row]
               : FTRACE_UNKNOWN;
}

const char *ftrace_table_text(const struct ftrace_table *table, size_t column, size_t row)
{
    uint64_t cell = cell_at(table, column, row, FTRACE_COLUMN_TEXT);
    return cell == FTRACE_UNKNOWN ? NULL : table->columns.items[column].texts.strings.items[cell];
}

const struct ftrace_value *ftrace_table_values(const struct ftrace_table *table, size_t column,
                                               size_t row, size_t *count)
{
    uint64_t cell = cell_at(table, column, row, FTRACE_COLUMN_VALUES);
    *count = cell == FTRACE_UNKNOWN ? 0 : cell % (1 << VALUE_COUNT_BITS);
    return *count ? table->columns.items[column].values.items + (cell >> VALUE_COUNT_BITS) : NULL;
}

const char *ftrace_table_note(const struct ftrace_table *table, size_t index)
{
    return index < table->notes.count ? table->notes.items[index] : NULL;
}
