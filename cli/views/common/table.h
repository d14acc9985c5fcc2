// Rows and columns, written as text, CSV or JSON.
#pragma once

#include "base/text.h"
#include "console/json.h"
#include "console/options.h"

enum output_format { FORMAT_TEXT, FORMAT_CSV, FORMAT_JSON };

struct error *parse_table_format(const char *text, void *field); // text, csv or json

// --format=text or json, for an int.
extern const struct option_group format_option_group;

enum value_kind {
    VALUE_TEXT,
    VALUE_NUMBER,
    VALUE_TIME, // Nanoseconds.
    VALUE_BYTES,
    VALUE_ADDRESS,
    VALUE_SHARE, // Hundredths of a percent.
    VALUE_RATIO, // Hundredths.
    VALUE_NONE,  // Not known. `text` says why, for people.
};

struct value {
    uint64_t number;
    const char *text; // Printable, and borrowed.
    enum value_kind kind;
    char sign; // '+' or '-' for a change, else 0.
};

struct heading {
    const char *key;   // For CSV and JSON.
    const char *title; // For text.
};

struct table {
    VEC(struct heading) headings;
    VEC(struct value) values; // Row by row.
    bool has_headings;        // All of them.
    bool may_narrow; // No option has chosen its columns, so text drops those that a terminal lacks
                     // room for.
    size_t most_width; // If not 0, text cuts the last column to keep to this.
    string_vec kept;   // Texts that the table owns.
};

static inline struct value value_text(const char *text)
{
    return (struct value){.kind = VALUE_TEXT, .text = text};
}

static inline struct value value_number(uint64_t number)
{
    return (struct value){.kind = VALUE_NUMBER, .number = number};
}

static inline struct value value_address(uint64_t address)
{
    return (struct value){.kind = VALUE_ADDRESS, .number = address};
}

static inline struct value value_time(uint64_t ns)
{
    return (struct value){.kind = VALUE_TIME, .number = ns};
}

static inline struct value value_none(const char *text)
{
    return (struct value){.kind = VALUE_NONE, .text = text};
}

struct value value_share(uint64_t part, uint64_t whole);

// The difference, and the same as a share of `old`.
struct value value_change(uint64_t old, uint64_t new);
struct value value_relative_change(uint64_t old, uint64_t new);

// For people to read, without padding. Not for text.
struct short_text value_display(struct value value);

// A text value that lasts as long as the table, which takes over `text`.
struct value table_keep(struct table *table, char *text);

// Larger numbers first, and text in alphabetical order.
int value_compare(struct value a, struct value b);

void value_write_json(struct json *json, const char *key, struct value value);

// Appends a value. The first row's keys and titles become the headings; it ends when its first
// `key`, the very pointer, comes again.
void table_put(struct table *table, const char *key, const char *title, struct value value);

// Leaves the columns that have these keys, in their order, and then the last.
void table_choose(struct table *table, const string_vec *keys);

// As text, without the last column.
size_t table_lead_width(const struct table *table);

void table_write_text(const struct table *table, struct out *out);

// RFC 4180. Text that a spreadsheet would take for a formula or a number gets a leading quote.
void table_write_csv(const struct table *table, struct out *out);

// An array of objects.
void table_write_json(struct table *table, struct json *json, const char *key);

// Writes the objects alone and empties the table, so that a long array takes no memory.
void table_drain_json(struct table *table, struct json *json);

void table_fini(struct table *table);
