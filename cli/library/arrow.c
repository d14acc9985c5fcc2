// A table as an Arrow stream. Each schema and array owns all that it points to, as a consumer may
// keep one, or move a child out of it, after the rest is released.
//
//   number   int64, or int32 for an id or a depth
//   text     utf8; in a table of calls, int32 indexes into a dictionary that all batches share
//   values   list<struct<name: utf8, integer: int64, real: double, text: utf8>>
#include <errno.h>

#include "base/text.h"
#include "library/table.h"

enum { VALUE_NAME, VALUE_INTEGER, VALUE_REAL, VALUE_TEXT, VALUE_FIELDS };

// ---- Schemas

static void release_schema(struct ArrowSchema *schema)
{
    for (int64_t i = 0; i <= schema->n_children; i++) {
        struct ArrowSchema *part =
            i < schema->n_children ? schema->children[i] : schema->dictionary;
        if (part && part->release)
            part->release(part);
        free(part);
    }
    free((void *)schema->children);
    free((void *)schema->name);
    schema->release = NULL;
}

static void schema_init(struct ArrowSchema *schema, const char *format, const char *name,
                        size_t child_count)
{
    *schema = (struct ArrowSchema){format, .flags = ARROW_FLAG_NULLABLE, .release = release_schema};
    schema->name = string_copy(name);
    schema->children = NEW_ARRAY(struct ArrowSchema *, child_count);
    for (; (size_t)schema->n_children < child_count; schema->n_children++)
        schema->children[schema->n_children] = NEW(struct ArrowSchema);
}

static void describe_column(struct ArrowSchema *schema, const struct batch_column *column,
                            bool has_dictionary)
{
    static const char *const fields[VALUE_FIELDS][2] = {
        {"u", "name"}, {"l", "integer"}, {"g", "real"}, {"u", "text"}};
    if (column->type == FTRACE_COLUMN_NUMBER) {
        schema_init(schema, column->is_small ? "i" : "l", column->name, 0);
    } else if (column->type == FTRACE_COLUMN_TEXT) {
        schema_init(schema, has_dictionary ? "i" : "u", column->name, 0);
        if (has_dictionary)
            schema_init(schema->dictionary = NEW(struct ArrowSchema), "u", "", 0);
    } else {
        schema_init(schema, "+l", column->name, 1);
        schema_init(*schema->children, "+s", "item", VALUE_FIELDS);
        for (size_t i = 0; i < VALUE_FIELDS; i++)
            schema_init((*schema->children)->children[i], fields[i][0], fields[i][1], 0);
    }
}

// ---- Arrays

enum { VALIDITY, DATA, BYTES, MOST_BUFFERS };

// An array's buffers. Those of a dictionary have several arrays.
struct buffers {
    _Atomic size_t user_count;
    void *items[MOST_BUFFERS];
};

static void buffers_release(struct buffers *buffers)
{
    if (!buffers || --buffers->user_count)
        return;
    for (size_t i = 0; i < MOST_BUFFERS; i++)
        free(buffers->items[i]);
    free(buffers);
}

static void release_array(struct ArrowArray *array)
{
    for (int64_t i = 0; i <= array->n_children; i++) {
        struct ArrowArray *part = i < array->n_children ? array->children[i] : array->dictionary;
        if (part && part->release)
            part->release(part);
        free(part);
    }
    free((void *)array->children);
    buffers_release(array->private_data);
    array->release = NULL;
}

// Gives its buffers, which are NULL so far.
static void **array_init(struct ArrowArray *array, size_t length, int buffer_count,
                         size_t child_count)
{
    *array =
        (struct ArrowArray){(int64_t)length, .n_buffers = buffer_count, .release = release_array};
    struct buffers *buffers = array->private_data = NEW(struct buffers);
    buffers->user_count = 1;
    array->buffers = (const void **)buffers->items;
    array->children = NEW_ARRAY(struct ArrowArray *, child_count);
    for (; (size_t)array->n_children < child_count; array->n_children++)
        array->children[array->n_children] = NEW(struct ArrowArray);
    return buffers->items;
}

static void set_null(struct ArrowArray *array, size_t row)
{
    size_t size = array->length / 8 + 1;
    if (!array->null_count++)
        array->buffers[VALIDITY] = memset(zeroed(size, 1), UINT8_MAX, size);
    ((uint8_t *)array->buffers[VALIDITY])[row / 8] &= ~(1 << row % 8);
}

static void put_numbers(struct ArrowArray *array, const count_vec *cells, bool is_small)
{
    void **buffers = array_init(array, cells->count, 2, 0);
    buffers[DATA] = resized(NULL, cells->count, is_small ? sizeof(int32_t) : sizeof(int64_t));
    for (size_t row = 0; row < cells->count; row++) {
        uint64_t cell = cells->items[row];
        if (cell == FTRACE_UNKNOWN) {
            set_null(array, row);
            cell = 0;
        }
        if (is_small)
            ((int32_t *)buffers[DATA])[row] = (int32_t)cell;
        else
            ((uint64_t *)buffers[DATA])[row] = cell;
    }
}

// Any of them may be NULL.
static void put_texts(struct ArrowArray *array, char *const *texts, size_t count)
{
    void **buffers = array_init(array, count, MOST_BUFFERS, 0);
    int32_t *ends = buffers[DATA] = NEW_ARRAY(int32_t, count + 1);
    AUTO(vec_fini) byte_vec bytes = {0};
    for (size_t row = 0; row < count; row++) {
        if (texts[row])
            bytes_append(&bytes, texts[row], strlen(texts[row]));
        else
            set_null(array, row);
        if (bytes.count > INT32_MAX)
            memory_fail();
        ends[row + 1] = (int32_t)bytes.count;
    }
    buffers[BYTES] = bytes_take_string(&bytes);
}

static void put_plain_texts(struct ArrowArray *array, const struct batch_column *column)
{
    AUTO(vec_fini) string_vec texts = {0};
    VEC_EACH(cell, &column->cells)
        VEC_PUSH(&texts, *cell == FTRACE_UNKNOWN ? NULL : column->texts.strings.items[*cell]);
    put_texts(array, texts.items, texts.count);
}

static void put_indexed_texts(struct ArrowArray *array, struct batch_column *column)
{
    struct ArrowArray *shared = &column->dictionary;
    if (!shared->release)
        put_texts(shared, column->texts.strings.items, column->texts.strings.count);
    put_numbers(array, &column->cells, true);
    array->dictionary = NEW(struct ArrowArray);
    *array->dictionary = *shared;
    array->dictionary->children = NULL;
    ((struct buffers *)shared->private_data)->user_count++;
}

// A NUL inside a string is spelt as other control characters are.
static char *printable_text(const struct ftrace_value *value)
{
    AUTO(strings_fini) string_vec parts = {0};
    for (const char *at = value->text; at <= value->text + value->size; at += strlen(at) + 1)
        VEC_PUSH(&parts, text_printable(at));
    return strings_join(&parts, "\\x00");
}

static void put_value_fields(struct ArrowArray *const *fields, const struct batch_column *column)
{
    size_t count = column->values.count;
    AUTO(vec_fini) string_vec names = {0};
    AUTO(strings_fini) string_vec texts = {0};
    void **buffers = array_init(fields[VALUE_INTEGER], count, 2, 0);
    int64_t *integers = buffers[DATA] = NEW_ARRAY(int64_t, count);
    buffers = array_init(fields[VALUE_REAL], count, 2, 0);
    double *reals = buffers[DATA] = NEW_ARRAY(double, count);
    for (size_t i = 0; i < count; i++) {
        const struct ftrace_value *value = &column->values.items[i];
        VEC_PUSH(&names, (char *)value->name);
        VEC_PUSH(&texts, value->text ? printable_text(value) : NULL);
        integers[i] = value->integer;
        reals[i] = value->real;
        if (value->type == FTRACE_TYPE_UNKNOWN || value->type >= FTRACE_TYPE_REAL)
            set_null(fields[VALUE_INTEGER], i);
        if (value->type != FTRACE_TYPE_REAL)
            set_null(fields[VALUE_REAL], i);
    }
    put_texts(fields[VALUE_NAME], names.items, count);
    put_texts(fields[VALUE_TEXT], texts.items, count);
}

// Values lie in the order of their rows.
static void put_values(struct ArrowArray *array, const struct batch_column *column)
{
    void **buffers = array_init(array, column->cells.count, 2, 1);
    int32_t *ends = buffers[DATA] = NEW_ARRAY(int32_t, column->cells.count + 1);
    for (size_t row = 0; column->values.count && row < column->cells.count; row++)
        ends[row + 1] = ends[row] + (int32_t)(column->cells.items[row] % (1 << VALUE_COUNT_BITS));
    array_init(*array->children, column->values.count, 1, VALUE_FIELDS);
    put_value_fields((*array->children)->children, column);
}

// ---- The stream

struct export
{
    struct ftrace_table *table;
    union { // What is being made.
        struct ArrowSchema *schema;
        struct ArrowArray *array;
    };
};

static struct error *make_schema(void *context)
{
    const struct export *it = context;
    schema_init(it->schema, "+s", "", it->table->columns.count);
    it->schema->flags = 0;
    for (size_t i = 0; i < it->table->columns.count; i++)
        describe_column(it->schema->children[i], &it->table->columns.items[i],
                        it->table->source->is_of_calls);
    return NULL;
}

static struct error *make_batch(void *context)
{
    struct export *it = context;
    struct ftrace_table *table = it->table;
    size_t count = 0;
    TRY((struct error *)ftrace_table_read(table, &count));
    if (!count)
        return NULL;

    array_init(it->array, count, 1, table->columns.count);
    for (size_t i = 0; i < table->columns.count; i++) {
        struct batch_column *column = &table->columns.items[i];
        struct ArrowArray *child = it->array->children[i];
        if (column->type == FTRACE_COLUMN_NUMBER)
            put_numbers(child, &column->cells, column->is_small);
        else if (column->type == FTRACE_COLUMN_VALUES)
            put_values(child, column);
        else if (table->source->is_of_calls)
            put_indexed_texts(child, column);
        else
            put_plain_texts(child, column);
    }
    return NULL;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out)
{
    struct ftrace_table *table = stream->private_data;
    out->release = NULL;
    struct error *error = memory_guard(make_schema, &(struct export){table, .schema = out});
    if (error && out->release)
        out->release(out);
    return error ? ENOMEM : 0;
}

// Once it has failed, rows are missing, so it goes on failing.
static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out)
{
    struct ftrace_table *table = stream->private_data;
    out->release = NULL;
    table->has_failed = memory_guard(make_batch, &(struct export){table, .array = out});
    if (table->has_failed && out->release)
        out->release(out);
    return table->has_failed ? ENOMEM : 0;
}

// Nothing else can go wrong once a table is open.
static const char *get_last_error(UNUSED struct ArrowArrayStream *stream)
{
    return error_no_memory.message;
}

static void release_stream(struct ArrowArrayStream *stream)
{
    struct ftrace_table *table = stream->private_data;
    VEC_EACH(column, &table->columns)
        if (column->dictionary.release)
            release_array(&column->dictionary);
    ftrace_table_close(table);
    stream->release = NULL;
}

void ftrace_table_export(struct ftrace_table *table, struct ArrowArrayStream *stream)
{
    *stream = (struct ArrowArrayStream){.get_schema = get_schema,
                                        .get_next = get_next,
                                        .get_last_error = get_last_error,
                                        .release = release_stream,
                                        .private_data = table};
}
