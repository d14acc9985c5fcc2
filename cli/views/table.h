// Rows and columns, written as text, CSV or JSON.
#pragma once

#include "base/json.h"
#include "base/options.h"

enum output_format { FORMAT_TEXT, FORMAT_CSV, FORMAT_JSON };

struct error *parse_table_format(const char *text, void *field); // text, csv or json

// --format=text or json, for an int.
extern const struct option_group format_option_group;

enum value_kind {
    VALUE_TEXT,
    VALUE_NUMBER,
    VALUE_TIME,  // Nanoseconds.
    VALUE_SHARE, // Hundredths of a percent.
};

struct value {
    enum value_kind kind;
    uint64_t number;
    const char *text; // Printable, and borrowed.
};

struct heading {
    const char *key;   // For CSV and JSON.
    const char *title; // For text.
};

struct table {
    VEC(struct heading) headings;
    VEC(struct value) values; // Row by row.
};

static inline struct value value_text(const char *text)
{
    return (struct value){VALUE_TEXT, 0, text};
}

static inline struct value value_number(uint64_t number)
{
    return (struct value){VALUE_NUMBER, number, NULL};
}

static inline struct value value_time(uint64_t ns)
{
    return (struct value){VALUE_TIME, ns, NULL};
}

struct value value_share(uint64_t part, uint64_t whole);

// Larger numbers first, and text in alphabetical order.
int value_compare(struct value a, struct value b);

void value_write_json(struct json *json, const char *key, struct value value);

void table_write_text(const struct table *table, struct out *out);

// RFC 4180. Text that a spreadsheet would take for a formula or a number gets a leading quote.
void table_write_csv(const struct table *table, struct out *out);

// An array of objects.
void table_write_json(const struct table *table, struct json *json, const char *key);

void table_fini(struct table *table);

// The "notes" member that ends every JSON document.
void json_write_notes(struct json *json, const string_vec *notes);
