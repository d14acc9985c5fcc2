// Command-line options. Each is declared once, in a table that drives parsing and --help.
#pragma once

#include "base/values.h"
#include "console/out.h"

struct option_spec {
    const char *name;
    char letter; // 0 for none.
    struct error *(*parse)(const char *text, void *field);
    size_t offset;          // Of the field in its group's struct.
    const char *value_name; // NULL for a flag. In brackets if the value may be left out.
    const char *help;
};

struct option_group {
    const char *title;
    const struct option_spec *specs; // Ends with a zeroed one.
};

// clang-format off
#define OPTION_GROUP(title, ...) {title, (const struct option_spec[]){__VA_ARGS__, {0}}}
// clang-format on

// A group, and where its struct lies in a command's. A list of them ends with a zeroed one.
struct option_use {
    const struct option_group *group;
    size_t offset;
};

// What every command has.
extern const struct option_group general_option_group;

// Its spec is NULL if there is no such option.
struct found_option {
    const struct option_spec *spec;
    size_t offset; // In the command's struct.
};

// Counts through all groups.
struct found_option options_at(const struct option_use *uses, size_t index);

// By its name, or if that is NULL by its letter.
struct found_option options_find(const struct option_use *uses, const char *name, char letter);

// "-d, --data=FILE"
char *option_form(const struct option_spec *spec);

struct arguments {
    string_vec operands;
    bool wants_help;
};

// Fills `values` and `arguments`. With `stop_at_operand`, the first operand ends the options.
struct error *options_parse(const struct option_use *uses, char *const *words, bool stop_at_operand,
                            void *values, struct arguments *arguments);

// Frees the strings and lists that parsing stored.
void options_fini(const struct option_use *uses, void *values);

void options_write_help(const struct option_use *uses, struct out *out);
