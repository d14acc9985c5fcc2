#include "views/table.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"

struct error *parse_table_format(const char *text, void *field)
{
    return parse_choice(text, (const char *const[]){"text", "csv", "json", NULL}, field);
}

static struct error *parse_text_or_json(const char *text, void *field)
{
    return parse_choice(text, (const char *const[]){"text", "", "json", NULL}, field);
}

const struct option_group format_option_group = {
    "Output",
    (const struct option_spec[]){
        {"format", 0, parse_text_or_json, 0, "FORMAT", "text (default) or json"},
        {0},
    },
};

struct value value_share(uint64_t part, uint64_t whole)
{
    uint64_t hundredths = whole ? ((unsigned __int128)part * 10000 + whole / 2) / whole : 0;
    return (struct value){VALUE_SHARE, hundredths, NULL};
}

int value_compare(struct value a, struct value b)
{
    return a.kind == VALUE_TEXT ? strcmp(a.text, b.text) : COMPARE(b.number, a.number);
}

// A value other than text, for programs to read.
static struct short_text plain_number(struct value value)
{
    struct short_text result;
    if (value.kind == VALUE_SHARE)
        snprintf(result.text, sizeof result.text, "%" PRIu64 ".%02" PRIu64, value.number / 100,
                 value.number % 100);
    else
        snprintf(result.text, sizeof result.text, "%" PRIu64, value.number);
    return result;
}

// A value for people to read. `room` holds the result unless it is text.
static const char *display(struct value value, struct short_text *room)
{
    if (value.kind == VALUE_TEXT)
        return value.text;
    *room = value.kind == VALUE_TIME ? (struct short_text){0} : plain_number(value);
    if (value.kind == VALUE_TIME)
        text_put_duration(room->text, value.number);
    if (value.kind == VALUE_SHARE)
        memcpy(room->text + strlen(room->text), "%", 2);
    return room->text;
}

// Text is set to the left and is not padded at the end of a line. Numbers are set to the right.
static void write_cell(struct out *out, const char *text, int width, bool is_last)
{
    out_spaces(out, 2);
    out_padded(out, text, is_last && width < 0 ? 0 : width);
    if (is_last)
        out_char(out, '\n');
}

void table_write_text(const struct table *table, struct out *out)
{
    enum { WIDEST_TEXT = 60, LAST_RULE = 20 };
    size_t columns = table->headings.count;
    AUTO(free_pointer) int *widths = NEW_ARRAY(int, columns);
    struct short_text room;
    for (size_t column = 0; column < columns; column++) {
        size_t width = strlen(table->headings.items[column].title);
        bool is_text = column + 1 == columns;
        for (size_t i = column; i < table->values.count; i += columns) {
            is_text = table->values.items[i].kind == VALUE_TEXT;
            width = MAX(width, text_width(display(table->values.items[i], &room)));
        }
        widths[column] = is_text ? -(int)MIN(width, WIDEST_TEXT) : (int)width;
    }

    out_color(out, COLOR_BOLD);
    for (size_t column = 0; column < columns; column++)
        write_cell(out, table->headings.items[column].title, widths[column], column + 1 == columns);
    out_color(out, COLOR_OFF);
    for (size_t column = 0; column < columns; column++) {
        bool is_last = column + 1 == columns;
        char rule[WIDEST_TEXT + 1] = "";
        memset(rule, '=', is_last && widths[column] < 0 ? LAST_RULE : abs(widths[column]));
        write_cell(out, rule, widths[column], is_last);
    }
    for (size_t i = 0; columns && i < table->values.count && !out->failure; i++)
        write_cell(out, display(table->values.items[i], &room), widths[i % columns],
                   (i + 1) % columns == 0);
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
    for (size_t i = 0; i < columns; i++)
        out_format(out, "%s%s", table->headings.items[i].key, i + 1 < columns ? "," : "\r\n");
    for (size_t i = 0; columns && i < table->values.count; i++) {
        struct value value = table->values.items[i];
        if (value.kind == VALUE_TEXT)
            write_csv_text(out, value.text);
        else
            out_text(out, plain_number(value).text);
        out_text(out, (i + 1) % columns ? "," : "\r\n");
    }
}

void value_write_json(struct json *json, const char *key, struct value value)
{
    if (value.kind == VALUE_TEXT)
        json_string(json, key, value.text);
    else
        json_raw(json, key, plain_number(value).text);
}

void table_write_json(const struct table *table, struct json *json, const char *key)
{
    json_open(json, key, '[');
    for (size_t i = 0; i < table->values.count;) {
        json_open_compact(json, NULL, '{');
        VEC_EACH(heading, &table->headings)
            value_write_json(json, heading->key, table->values.items[i++]);
        json_close(json, '}');
    }
    json_close(json, ']');
}

void table_fini(struct table *table)
{
    vec_fini(&table->headings);
    vec_fini(&table->values);
}

void json_write_notes(struct json *json, const string_vec *notes)
{
    json_open(json, "notes", '[');
    VEC_EACH(note, notes)
        json_string(json, NULL, *note);
    json_close(json, ']');
}
