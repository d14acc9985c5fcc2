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
    const char *help; // NULL for a spelling of another tool's, which no help or completion shows.
};

struct option_group {
    const char *title;
    const struct option_spec *specs; // Ends with a zeroed one. Those without help come last.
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

// How another tool's command lines are read.
struct dialect {
    // Its options that a command lacks. Only their names, letters and values' names count here.
    const struct option_group *const *groups; // Ends with NULL.
    // Appends what any option means, as words such as "--name=value". Those that the command lacks
    // are then passed over.
    struct error *(*translate)(const struct option_spec *spec, const char *value,
                               string_vec *words);
    // Says more about an option that is unknown, or gives NULL. It is asked as options_find() is.
    struct error *(*explain)(const char *name, char letter);
};

struct arguments {
    const struct dialect *dialect; // Or NULL. The caller sets it.
    string_vec operands;
    string_vec taken; // The options, each as one word: "--name" or "--name=value".
    bool wants_help;
};

void arguments_fini(struct arguments *arguments);

// "--name=value", or without a value "--name".
char *option_word(const char *name, const char *value);

// The option that such a word is.
struct found_option options_find_word(const struct option_use *uses, const char *word);

// Fills `values` and `arguments`. With `stop_at_operand`, the first operand ends the options.
struct error *options_parse(const struct option_use *uses, char *const *words, bool stop_at_operand,
                            void *values, struct arguments *arguments);

// Frees the strings and lists that parsing stored.
void options_fini(const struct option_use *uses, void *values);

void options_write_help(const struct option_use *uses, struct out *out);
