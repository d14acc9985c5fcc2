// Writes JSON: one member a line, except inside containers opened as compact.
#pragma once

#include "console/out.h"

enum json_layout {
    JSON_INDENTED,
    JSON_COMPACT,
    JSON_IN_PAGE, // For a script element, so it has no spaces to spare and no '<'.
};

struct json {
    struct out *out;
    unsigned depth;
    unsigned compact_from; // The depth at which line breaks stopped, or 0.
    bool has_member;
    bool in_page;
};

// Opens the outermost object.
void json_init(struct json *json, struct out *out, enum json_layout layout);

// `key` is printable, or NULL inside arrays. `bracket` is '{' or '[', then
// '}' or ']'.
void json_open(struct json *json, const char *key, char bracket);
void json_open_compact(struct json *json, const char *key, char bracket);
void json_close(struct json *json, char bracket);

// What text_printable() would escape is escaped in the same way, so the result is valid UTF-8.
void json_string(struct json *json, const char *key, const char *text);
void json_number(struct json *json, const char *key, uint64_t value);

void json_strings(struct json *json, const char *key, const string_vec *texts);
// `literal` is already JSON.
void json_raw(struct json *json, const char *key, const char *literal);

// Printable text as a JSON string, for output that is too long to go through the above.
char *json_quote(const char *printable);
