#include "console/json.h"

#include "base/text.h"

static void new_line(struct json *json)
{
    out_char(json->out, '\n');
    out_spaces(json->out, 2 * (size_t)json->depth);
}

static void write_quoted(const struct json *json, const char *printable)
{
    struct out *out = json->out;
    out_char(out, '"');
    for (const char *at = printable; *at; at++) {
        if (*at == '"' || *at == '\\')
            out_char(out, '\\');
        if (*at == '<' && json->in_page)
            out_text(out, "\\u003c");
        else
            out_char(out, *at);
    }
    out_char(out, '"');
}

char *json_quote(const char *printable)
{
    byte_vec quoted = {0};
    VEC_PUSH(&quoted, '"');
    for (const char *at = printable; *at; at++) {
        if (*at == '"' || *at == '\\')
            VEC_PUSH(&quoted, '\\');
        VEC_PUSH(&quoted, *at);
    }
    VEC_PUSH(&quoted, '"');
    return bytes_take_string(&quoted);
}

static void start_member(struct json *json, const char *key)
{
    if (json->has_member)
        out_text(json->out, json->compact_from && !json->in_page ? ", " : ",");
    if (json->depth && !json->compact_from)
        new_line(json);
    if (key) {
        write_quoted(json, key);
        out_text(json->out, ": ");
    }
    json->has_member = true;
}

void json_open(struct json *json, const char *key, char bracket)
{
    start_member(json, key);
    out_char(json->out, bracket);
    json->depth++;
    json->has_member = false;
}

void json_open_compact(struct json *json, const char *key, char bracket)
{
    json_open(json, key, bracket);
    if (!json->compact_from)
        json->compact_from = json->depth;
}

void json_init(struct json *json, struct out *out, enum json_layout layout)
{
    *json = (struct json){.out = out, .in_page = layout == JSON_IN_PAGE};
    (layout == JSON_INDENTED ? json_open : json_open_compact)(json, NULL, '{');
}

void json_close(struct json *json, char bracket)
{
    json->depth--;
    if (json->has_member && !json->compact_from)
        new_line(json);
    if (json->depth < json->compact_from)
        json->compact_from = 0;
    out_char(json->out, bracket);
    json->has_member = true;
    if (!json->depth)
        out_char(json->out, '\n');
}

void json_string(struct json *json, const char *key, const char *text)
{
    start_member(json, key);
    AUTO_FREE char *printable = text_printable(text);
    write_quoted(json, printable);
}

void json_number(struct json *json, const char *key, uint64_t value)
{
    start_member(json, key);
    out_number(json->out, value);
}

void json_strings(struct json *json, const char *key, const string_vec *texts)
{
    json_open(json, key, '[');
    VEC_EACH(text, texts)
        json_string(json, NULL, *text);
    json_close(json, ']');
}

void json_raw(struct json *json, const char *key, const char *literal)
{
    start_member(json, key);
    out_text(json->out, literal);
}
