#include "library/values.h"

#include "base/text.h"
#include "query/waits.h"
#include "trace/value_format.h"

// Takes over the text.
static void set_text(struct batch_column *column, struct ftrace_value *value, char *text,
                     size_t size)
{
    VEC_PUSH(&column->kept, text);
    value->text = text;
    value->size = size;
}

static void set_bytes(struct batch_column *column, struct ftrace_value *value, const char *bytes,
                      size_t size)
{
    value->type = FTRACE_TYPE_STRING;
    set_text(column, value, memcpy(zeroed(size + 1, 1), bytes, size), size);
}

// Names are few, so the column keeps each once.
static struct ftrace_value *add_value(struct batch_column *column, const char *name)
{
    uint32_t number = 0;
    if (!intern_find(&column->texts, name, &number)) {
        AUTO_FREE char *printable = text_printable(name);
        number = intern_add(&column->texts, printable);
    }
    struct ftrace_value *value = VEC_ADD(&column->values);
    value->name = column->texts.strings.items[number];
    return value;
}

static void add_datum(struct batch_column *column, const struct query *query,
                      const struct parameter_record *parameter, struct datum datum)
{
    static const uint8_t types[FORM_ERRNO + 1] = {
        [FORM_SIGNED] = FTRACE_TYPE_SIGNED,    [FORM_UNSIGNED] = FTRACE_TYPE_UNSIGNED,
        [FORM_HEX] = FTRACE_TYPE_UNSIGNED,     [FORM_OCTAL] = FTRACE_TYPE_UNSIGNED,
        [FORM_POINTER] = FTRACE_TYPE_POINTER,  [FORM_BOOL] = FTRACE_TYPE_BOOL,
        [FORM_FLOAT] = FTRACE_TYPE_REAL,       [FORM_DOUBLE] = FTRACE_TYPE_REAL,
        [FORM_ENUM] = FTRACE_TYPE_SIGNED,      [FORM_FLAGS] = FTRACE_TYPE_UNSIGNED,
        [FORM_FUNCTION] = FTRACE_TYPE_POINTER, [FORM_ERRNO] = FTRACE_TYPE_SIGNED};
    enum value_form form = datum.form;
    struct ftrace_value *value =
        add_value(column, *parameter->name ? parameter->name : parameter->alias);
    value->type = types[form];
    value->is_cut = datum.is_cut;
    if (form == FORM_STRING)
        set_bytes(column, value, datum.text, datum.number);
    else if (form == FORM_CHAR)
        set_bytes(column, value, &(char){(char)datum.number}, 1);
    else if (value->type == FTRACE_TYPE_REAL)
        value->real = datum_real(datum);
    else if (form == FORM_FUNCTION) // A trace has its address in the file only.
        value->integer = datum.number < query->functions.count
                             ? (int64_t)query->functions.items[datum.number].address
                             : 0;
    else
        value->integer = (int64_t)datum.number;

    if (form == FORM_ENUM || form == FORM_FLAGS || form == FORM_FUNCTION || form == FORM_ERRNO ||
        (form == FORM_POINTER && datum.text)) {
        char *text = format_datum(parameter, datum, query->names, query->functions.count);
        set_text(column, value, text, strlen(text));
    }
}

// A call that --waits follows has its object for an argument.
static void add_followed(struct batch_column *column, const struct query *query, bool of_result,
                         const byte_vec *bytes)
{
    struct ftrace_value *value = add_value(column, of_result ? "retval" : "object");
    if (of_result) {
        value->type = FTRACE_TYPE_SIGNED;
        value->integer = waits_read_result(query, bytes).value;
        return;
    }
    struct cursor cursor = cursor_over(bytes);
    AUTO_FREE char *name = waits_object_name(query, cursor_varint(&cursor));
    set_bytes(column, value, name, strlen(name));
}

uint64_t values_add(struct batch_column *column, const struct query *query, uint32_t function,
                    bool of_result, const byte_vec *bytes)
{
    size_t first = column->values.count;
    if (query->options->no_values || !bytes->count)
        return 0;
    if (query->functions.items[function].is_followed) {
        add_followed(column, query, of_result, bytes);
        return value_cell(first, 1);
    }

    struct cursor cursor = cursor_over(bytes);
    VEC_EACH(it, parameters_of(&query->parameters, function)) {
        if (!it->is_result == of_result ||
            column->values.count - first + 1 == 1 << VALUE_COUNT_BITS)
            continue;
        struct datum datum = datum_get(&cursor, it->form);
        bool is_ellipsis = datum.form == FORM_OMITTED && !*it->name && !*it->alias;
        if (!is_ellipsis && (datum.form != FORM_ERRNO || datum.number))
            add_datum(column, query, it, datum);
    }
    return value_cell(first, column->values.count - first);
}
