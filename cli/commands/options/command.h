// A command is its options and a function that wires the parts together.
#pragma once

#include "console/options.h"

// What a command gets besides its options.
struct invocation {
    char *const *operands; // Ends with NULL.
    size_t operand_count;
    const string_vec *taken; // The options, as in struct arguments.
    int status;              // For the process, if there is no error.
};

struct command {
    const char *name;
    const char *operands; // For the usage line.
    const char *summary;
    size_t least_operands;
    size_t most_operands; // SIZE_MAX for a program and its arguments, which end the options.
    const struct option_use *options;
    size_t options_size;
    // Or NULL. It appends further options that the parsed ones lead to.
    struct error *(*add_options)(const void *options, string_vec *words);
    struct error *(*run)(const void *options, struct invocation *invocation);
};

// -d, for a `char *`.
extern const struct option_group file_option_group;

// The same for a string_vec.
extern const struct option_group files_option_group;

// The file that -d names, or the default.
const char *trace_path(const char *option);

// For a command whose file has a `struct options`: its option uses, and one of those.
// clang-format off
#define COMMAND_OPTIONS(...)                                                                       \
    .options = (const struct option_use[]){__VA_ARGS__, {0}}, .options_size = sizeof(struct options)
#define USE(group, field) {&(group), offsetof(struct options, field)}
// clang-format on

// All of them, in the order of the help. Ends with NULL.
extern const struct command *const commands[];

extern const char commands_description[];

// uftrace's spellings, which every command takes.
extern const struct dialect commands_dialect;

// NULL if there is none.
const struct command *command_named(const char *name);

extern const struct command annotate_command;
extern const struct command check_command;
extern const struct command complete_command;
extern const struct command ctl_command;
extern const struct command diff_command;
extern const struct command dump_command;
extern const struct command flame_command;
extern const struct command gprof_command;
extern const struct command graph_command;
extern const struct command html_command;
extern const struct command info_command;
extern const struct command list_command;
extern const struct command live_command;
extern const struct command manual_command;
extern const struct command record_command;
extern const struct command replay_command;
extern const struct command report_command;
extern const struct command script_command;
extern const struct command slowest_command;
extern const struct command stat_command;
extern const struct command top_command;
extern const struct command tui_command;
extern const struct command waits_command;

// Parses `words`, which follow the command's name, and runs it or shows its help.
struct error *command_run(const struct command *command, char *const *words, int *status);

// The list of commands.
struct error *commands_show_help(void);
