#include "commands/options/command.h"

#include <fcntl.h>

#include "commands/options/uftrace.h"
#include "console/terminal.h"
#include "trace/chunk.h"

const struct command *const commands[] = {
    &record_command, &replay_command,  &report_command,   &graph_command,
    &gprof_command,  &slowest_command, &waits_command,    &annotate_command,
    &diff_command,   &flame_command,   &html_command,     &tui_command,
    &dump_command,   &script_command,  &info_command,     &live_command,
    &stat_command,   &top_command,     &ctl_command,      &list_command,
    &check_command,  &manual_command,  &complete_command, NULL,
};

const char commands_description[] =
    "Traces the calls of a program built with -pg, or of any other with -P.";

const struct option_group file_option_group = OPTION_GROUP(
    "File",
    {"data", 'd', parse_string, 0, "FILE",
     "The trace; the default is ftrace.data. For record, %p, %h and %r are the pid, host and "
     "rank, and - is standard output"});

const struct option_group files_option_group = OPTION_GROUP(
    "File",
    {"data", 'd', parse_strings, 0, "FILE",
     "The trace; the default is ftrace.data, and - is standard input. Several, or a glob, are "
     "added up"});

const char *trace_path(const char *option)
{
    return option ? option : "ftrace.data";
}

const struct command *command_named(const char *name)
{
    const struct command *const *command = commands;
    while (*command && strcmp((*command)->name, name) != 0)
        command++;
    return *command;
}

static struct error *show_help(const struct command *command)
{
    struct out *out = terminal_open(&(struct terminal_options){0});
    out_format(out, "Usage: ftrace-c %s [OPTIONS]%s%s\n\n%s.\n", command->name,
               *command->operands ? " " : "", command->operands, command->summary);
    options_write_help(command->options, out);
    return terminal_close(out);
}

struct error *commands_show_help(void)
{
    struct out *out = terminal_open(&(struct terminal_options){0});
    out_format(
        out,
        "Usage: ftrace-c COMMAND [OPTIONS]\n"
        "       ftrace-c [OPTIONS] PROGRAM [ARGS]   (the same as 'live')\n\n%s\n\nCommands:\n",
        commands_description);
    for (const struct command *const *command = commands; *command; command++)
        out_format(out, "  %-10s%s\n", (*command)->name, (*command)->summary);
    out_text(out, "\n'ftrace-c COMMAND --help' lists a command's options.\n");
    return terminal_close(out);
}

static struct error *check_operands(const struct command *command, const string_vec *operands)
{
    if (operands->count < command->least_operands)
        return error_new("too few arguments; usage: ftrace-c %s [OPTIONS] %s", command->name,
                         command->operands);
    if (operands->count > command->most_operands)
        return error_new("unexpected argument '%s'; usage: ftrace-c %s [OPTIONS]%s%s",
                         operands->items[command->most_operands], command->name,
                         *command->operands ? " " : "; name a trace with -d FILE",
                         command->operands);
    return NULL;
}

// So that a shell's glob can name several.
static void take_traces(const struct command *command, void *options, string_vec *operands)
{
    const struct option_use *use = command->options;
    while (use->group && use->group != &files_option_group)
        use++;
    size_t kept = 0;
    VEC_EACH(operand, operands) {
        AUTO(fd_close) int fd = use->group ? open(*operand, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
        if (fd >= 0 && chunk_file_has_magic(fd))
            VEC_PUSH((string_vec *)((char *)options + use->offset), *operand);
        else
            operands->items[kept++] = *operand;
    }
    operands->count = kept;
}

static struct error *name_commands_with(const char *name, char letter)
{
    AUTO(vec_fini) string_vec names = {0};
    for (const struct command *const *command = commands; *command; command++)
        if (options_find((*command)->options, name, letter).spec)
            VEC_PUSH(&names, (char *)(*command)->name);
    AUTO_FREE char *list = strings_join(&names, ", ");
    return names.count ? error_new("unknown option '%s%s'; it is for %s", name ? "--" : "-",
                                   name ? name : (char[]){letter, 0}, list)
                       : NULL;
}

const struct dialect commands_dialect = {
    .groups = uftrace_groups, .translate = uftrace_translate, .explain = name_commands_with};

static struct error *parse_added(const struct command *command, void *options,
                                 struct arguments *arguments)
{
    AUTO(strings_fini) string_vec words = {0};
    TRY(command->add_options(options, &words));
    VEC_PUSH(&words, NULL);
    size_t count = arguments->operands.count;
    TRY(error_within(options_parse(command->options, words.items, false, options, arguments),
                     "in the script"));
    return arguments->operands.count > count
               ? error_new("in the script: '%s' is not an option", arguments->operands.items[count])
               : NULL;
}

static struct error *parse_and_run(const struct command *command, char *const *words, void *options,
                                   struct arguments *arguments, int *status)
{
    TRY(options_parse(command->options, words, command->most_operands == SIZE_MAX, options,
                      arguments));
    if (arguments->wants_help)
        return show_help(command);
    if (command->add_options)
        TRY(parse_added(command, options, arguments));
    take_traces(command, options, &arguments->operands);
    TRY(check_operands(command, &arguments->operands));
    VEC_PUSH(&arguments->operands, NULL);
    struct invocation invocation = {.operands = arguments->operands.items,
                                    .operand_count = arguments->operands.count - 1,
                                    .taken = &arguments->taken,
                                    .status = 0};
    TRY(command->run(options, &invocation));
    *status = invocation.status;
    return NULL;
}

struct error *command_run(const struct command *command, char *const *words, int *status)
{
    AUTO_FREE void *options = zeroed(1, command->options_size);
    AUTO(arguments_fini) struct arguments arguments = {.dialect = &commands_dialect};
    struct error *error = parse_and_run(command, words, options, &arguments, status);
    options_fini(command->options, options);
    return error;
}
