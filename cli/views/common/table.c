#include "views/common/table.h"

#include <inttypes.h>
#include <stdio.h>

enum { GAP_WIDTH = 2, LAST_RULE = 20, NAME_WIDTH = 24 };

struct error *parse_table_format(const char *text, void *field)
{
    return parse_choice(text, (const char *const[]){"text", "csv", "json", NULL}, field);
}

static struct error *parse_text_or_json(const char *text, void *field)
{
    return parse_choice(text, (const char *const[]){"text", "", "json", NULL}, field);
}

const struct option_group format_option_group = OPTION_GROUP(
    "Output", {"format", 0, parse_text_or_json, 0, "FORMAT", "text (default) or json"});

struct value value_share(uint64_t part, uint64_t whole)
{
    unsigned __int128 hundredths =
        whole ? ((unsigned __int128)part * 10000 + whole / 2) / whole : 0;
    return (struct value){.kind = VALUE_SHARE, .number = MIN(hundredths, UINT64_MAX)};
}

struct value value_change(uint64_t old, uint64_t new)
{
    struct value value = value_number(MAX(old, new) - MIN(old, new));
    value.sign = "-\0+"[COMPARE(new, old) + 1];
    return value;
}

struct value value_relative_change(uint64_t old, uint64_t new)
{
    struct value change = value_change(old, new);
    if (!old && new)
        return value_none("from 0");
    struct value value = value_share(change.number, old);
    value.sign = change.sign;
    return value;
}

int value_compare(struct value a, struct value b)
{
    return a.kind == VALUE_TEXT ? strcmp(a.text, b.text) : COMPARE(b.number, a.number);
}

static struct short_text plain_number(struct value value, const char *plus, const char *percent)
{
    struct short_text result = {""};
    const char *sign = value.sign == '+' ? plus : value.sign ? "-" : "";
    if (value.kind == VALUE_SHARE || value.kind == VALUE_RATIO)
        snprintf(result.text, sizeof result.text, "%s%" PRIu64 ".%02" PRIu64 "%s", sign,
                 value.number / 100, value.number % 100, value.kind == VALUE_SHARE ? percent : "");
    else if (value.kind != VALUE_NONE)
        snprintf(result.text, sizeof result.text, "%s%" PRIu64, sign, value.number);
    return result;
}

struct short_text value_display(struct value value)
{
    struct short_text result = plain_number(value, "+", "%");
    if (value.kind == VALUE_ADDRESS)
        snprintf(result.text, sizeof result.text, "%" PRIx64, value.number);
    if (value.kind == VALUE_BYTES || value.kind == VALUE_TIME)
        snprintf(result.text, sizeof result.text, "%.1s%.30s", &value.sign,
                 (value.kind == VALUE_TIME ? text_duration : text_size)(value.number).text);
    return result;
}

// A value for a column. `room` holds the result unless it is text.
static const char *display(struct value value, struct short_text *room)
{
    if (value.text)
        return value.text;
    bool is_padded = value.kind == VALUE_TIME && !value.sign;
    *room = is_padded ? (struct short_text){0} : value_display(value);
    if (is_padded)
        text_put_duration(room->text, value.number);
    return room->text;
}

struct value table_keep(struct table *table, char *text)
{
    VEC_PUSH(&table->kept, text);
    return value_text(text);
}

void table_put(struct table *table, const char *key, const char *title, struct value value)
{
    if (table->values.count == table->headings.count && !table->has_headings) {
        table->has_headings = table->headings.count && table->headings.items->key == key;
        if (!table->has_headings)
            VEC_PUSH(&table->headings, {key, title});
    }
    VEC_PUSH(&table->values, value);
}

void table_choose(struct table *table, const string_vec *keys)
{
    size_t width = table->headings.count;
    AUTO(vec_fini) id_vec chosen = {0};
    for (size_t k = 0; k < keys->count; k++)
        for (size_t i = 0; i + 1 < width; i++)
            if (strcmp(table->headings.items[i].key, keys->items[k]) == 0)
                VEC_PUSH(&chosen, i);
    if (width)
        VEC_PUSH(&chosen, width - 1);

    AUTO(table_fini) struct table old = *table;
    *table = (struct table){.has_headings = true, .kept = old.kept};
    old.kept = (string_vec){0};
    VEC_EACH(column, &chosen)
        VEC_PUSH(&table->headings, old.headings.items[*column]);
    for (size_t start = 0; start < old.values.count; start += width)
        VEC_EACH(column, &chosen)
            VEC_PUSH(&table->values, old.values.items[start + *column]);
}

// By column: negative for text, which is set to the left.
static int *measure(const struct table *table)
{
    enum { WIDEST_TEXT = 60 };
    size_t columns = table->headings.count;
    int *widths = NEW_ARRAY(int, columns);
    struct short_text room;
    for (size_t column = 0; column < columns; column++) {
        size_t width = text_width(table->headings.items[column].title);
        bool is_text = column + 1 == columns;
        for (size_t i = column; i < table->values.count; i += columns) {
            is_text = table->values.items[i].kind == VALUE_TEXT;
            width = MAX(width, text_width(display(table->values.items[i], &room)));
        }
        widths[column] = is_text ? -(int)MIN(width, WIDEST_TEXT) : (int)width;
    }
    return widths;
}

static size_t lead_width(const int *widths, size_t columns)
{
    size_t sum = GAP_WIDTH;
    for (size_t i = 0; i + 1 < columns; i++)
        sum += widths[i] ? abs(widths[i]) + GAP_WIDTH : 0;
    return sum;
}

size_t table_lead_width(const struct table *table)
{
    AUTO_FREE int *widths = measure(table);
    return lead_width(widths, table->headings.count);
}

// Makes room for the last column on the terminal. Other texts are cut first, and then numbers are
// dropped from the right: their width becomes 0.
static void narrow(const struct table *table, int *widths, struct out *out)
{
    size_t columns = table->headings.count;
    size_t last = MAX(MIN(abs(widths[columns - 1]), NAME_WIDTH), LAST_RULE);
    for (size_t i = 0; i + 1 < columns && lead_width(widths, columns) + last > out->columns; i++)
        widths[i] = MAX(widths[i], -NAME_WIDTH);
    AUTO(vec_fini) string_vec dropped = {0};
    for (size_t i = columns - 1; i-- > 1 && lead_width(widths, columns) + last > out->columns;) {
        if (widths[i] < 0)
            continue;
        widths[i] = 0;
        const char *title = table->headings.items[i].title;
        VEC_PUSH(&dropped, (char *)title + strspn(title, " "));
    }
    AUTO_FREE char *list = strings_join(&dropped, ", ");
    if (dropped.count)
        strings_add(&out->footers, "The terminal has no room for %s; a pipe gets every column.",
                    list);
}

// Text is not padded at the end of a line. It is cut to `most` characters, unless that is 0.
static void write_cell(struct out *out, const char *text, int width, size_t most, bool is_last)
{
    if (!width && !is_last)
        return;
    AUTO_FREE char *cut = most && text_width(text) > most ? text_cut(text, most) : NULL;
    out_spaces(out, GAP_WIDTH);
    out_padded(out, cut ? cut : text, is_last && width < 0 ? 0 : width);
    if (is_last)
        out_char(out, '\n');
}

void table_write_text(const struct table *table, struct out *out)
{
    size_t columns = table->headings.count;
    if (!columns)
        return;
    AUTO_FREE int *widths = measure(table);
    AUTO_FREE size_t *most = NEW_ARRAY(size_t, columns);
    if (table->may_narrow && out->columns) {
        narrow(table, widths, out);
        for (size_t i = 0; i + 1 < columns; i++)
            most[i] = abs(widths[i]);
    }
    if (table->most_width)
        most[columns - 1] = MAX(table->most_width, lead_width(widths, columns) + LAST_RULE) -
                            lead_width(widths, columns);

    out_color(out, COLOR_BOLD);
    for (size_t column = 0; column < columns; column++)
        write_cell(out, table->headings.items[column].title, widths[column], 0,
                   column + 1 == columns);
    out_color(out, COLOR_OFF);
    for (size_t column = 0; column < columns; column++) {
        bool is_last = column + 1 == columns;
        size_t size = is_last && widths[column] < 0 ? LAST_RULE : abs(widths[column]);
        AUTO_FREE char *rule = memset(zeroed(size + 1, 1), '=', size);
        write_cell(out, rule, widths[column], 0, is_last);
    }
    struct short_text room;
    for (size_t i = 0; i < table->values.count && !out->failure; i++)
        write_cell(out, display(table->values.items[i], &room), widths[i % columns],
                   most[i % columns], (i + 1) % columns == 0);
}

static bool spreadsheet_would_evaluate(const char *text)
{
    const char *start = text + strspn(text, " ");
    return (*start && strchr("=+-@", *start)) ||
           (*start >= '0' && *start <= '9' && !start[strspn(start, "0123456789.,:/-+eE% ")]);
}

static void write_csv_text(struct out *out, const char *text)
{
    bool quoted = strpbrk(text, ",\";") != NULL; // Some locales split at semicolons.
    out_text(out, quoted ? "\"" : "");
    if (spreadsheet_would_evaluate(text))
        out_char(out, '\'');
    for (; *text; text++) {
        if (*text == '"')
            out_char(out, '"');
        out_char(out, *text);
    }
    out_text(out, quoted ? "\"" : "");
}

void table_write_csv(const struct table *table, struct out *out)
{
    size_t columns = table->headings.count;
    for (size_t i = 0; i < columns; i++) {
        write_csv_text(out, table->headings.items[i].key);
        out_text(out, i + 1 < columns ? "," : "\r\n");
    }
    for (size_t i = 0; columns && i < table->values.count; i++) {
        struct value value = table->values.items[i];
        if (value.kind == VALUE_TEXT)
            write_csv_text(out, value.text);
        else
            out_text(out, plain_number(value, "", "").text);
        out_text(out, (i + 1) % columns ? "," : "\r\n");
    }
}

void value_write_json(struct json *json, const char *key, struct value value)
{
    if (value.kind == VALUE_TEXT)
        json_string(json, key, value.text);
    else
        json_raw(json, key, value.kind == VALUE_NONE ? "null" : plain_number(value, "", "").text);
}

void table_drain_json(struct table *table, struct json *json)
{
    for (size_t i = 0; i < table->values.count;) {
        json_open_compact(json, NULL, '{');
        VEC_EACH(heading, &table->headings)
            value_write_json(json, heading->key, table->values.items[i++]);
        json_close(json, '}');
    }
    table->has_headings |= table->values.count > 0;
    table->values.count = 0;
    strings_fini(&table->kept);
}

void table_write_json(struct table *table, struct json *json, const char *key)
{
    json_open(json, key, '[');
    table_drain_json(table, json);
    json_close(json, ']');
}

void table_fini(struct table *table)
{
    vec_fini(&table->headings);
    vec_fini(&table->values);
    strings_fini(&table->kept);
}
