// Writes JSON: one member a line, except inside containers opened as compact.
#pragma once

#include "console/out.h"

struct json {
    struct out *out; // Set this, and zero the rest.
    unsigned depth;
    unsigned compact_from; // The depth at which line breaks stopped, or 0.
    bool has_member;
    bool in_page; // It is for a script element, so it has no spaces to spare and no '<'.
};

// `key` is printable, or NULL for the top value and inside arrays. `bracket` is '{' or '[', then
// '}' or ']'.
void json_open(struct json *json, const char *key, char bracket);
void json_open_compact(struct json *json, const char *key, char bracket);
void json_close(struct json *json, char bracket);

// What text_printable() would escape is escaped in the same way, so the result is valid UTF-8.
void json_string(struct json *json, const char *key, const char *text);
void json_number(struct json *json, const char *key, uint64_t value);

// `literal` is already JSON.
void json_raw(struct json *json, const char *key, const char *literal);

// Printable text as a JSON string, for output that is too long to go through the above.
char *json_quote(const char *printable);
