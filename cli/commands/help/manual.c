// The man pages and the command reference, from the commands' own tables.
#include "commands/options/command.h"
#include "console/terminal.h"

enum { FORMAT_MAN, FORMAT_MARKDOWN };

static struct error *parse_format(const char *text, void *field)
{
    return parse_choice(text, (const char *const[]){"man", "markdown", NULL}, field);
}

static const struct option_group manual_option_group =
    OPTION_GROUP("Manual", {"format", 0, parse_format, 0, "FORMAT",
                            "man (default), or markdown for all commands at once"});

static void write_escaped(struct out *out, const char *text, const char *special)
{
    for (; *text; text++) {
        if (strchr(special, *text))
            out_char(out, '\\');
        out_char(out, *text);
    }
}

static PRINTF(3) void write_roff(struct out *out, const char *request, const char *format, ...)
{
    AUTO_FREE char *text = FORMATTED(format);
    out_format(out, "%s\n\\&", request);
    for (const char *at = text; *at; at++) {
        static const char special[] = "-\\'~^";
        static const char *const escapes[] = {"\\-", "\\e", "\\(aq", "\\(ti", "\\(ha"};
        const char *found = strchr(special, *at);
        out_text(out, found ? escapes[found - special] : (char[]){*at, 0});
    }
    out_char(out, '\n');
}

static void write_man_group(struct out *out, const struct option_group *group)
{
    if (group->specs->help)
        write_roff(out, ".SS", "%s", group->title);
    for (const struct option_spec *spec = group->specs; spec->help; spec++) {
        AUTO_FREE char *form = option_form(spec);
        write_roff(out, ".TP\n.B", "%s", form);
        write_roff(out, ".", "%s.", spec->help);
    }
}

static void write_man_page(struct out *out, const struct command *command)
{
    out_format(out, ".TH FTRACE-C-%s 1 \"\" ftrace-c\n", command->name);
    write_roff(out, ".SH NAME", "ftrace-c-%s - %s", command->name, command->summary);
    write_roff(out, ".SH SYNOPSIS", "ftrace-c %s [OPTIONS] %s", command->name, command->operands);
    out_text(out, ".SH OPTIONS\n");
    for (const struct option_use *use = command->options; use->group; use++)
        write_man_group(out, use->group);
    write_man_group(out, &general_option_group);
    write_roff(out, ".SH SEE ALSO", "ftrace-c(1)");
}

static void write_first_man_page(struct out *out)
{
    out_text(out, ".TH FTRACE-C 1 \"\" ftrace-c\n");
    write_roff(out, ".SH NAME", "ftrace-c - a function tracer");
    write_roff(out, ".SH SYNOPSIS", "ftrace-c COMMAND [OPTIONS]");
    write_roff(out, ".br", "ftrace-c [OPTIONS] PROGRAM [ARGS]");
    write_roff(out, ".SH DESCRIPTION", "%s The second form is the same as ftrace-c-live(1).",
               commands_description);
    out_text(out, ".SH COMMANDS\n");
    for (const struct command *const *command = commands; *command; command++) {
        write_roff(out, ".TP\n.B", "ftrace-c-%s(1)", (*command)->name);
        write_roff(out, ".", "%s.", (*command)->summary);
    }
    write_roff(out, ".SH EXIT STATUS",
               "That of the program, for a command that runs one: 128+N if signal N killed it, 126 "
               "if it is not executable and 127 if it is not found. Otherwise 0; 1 if diff finds a "
               "regression or check an obstacle; and 2 for an error.");
    write_roff(out, ".SH SEE ALSO", "The manual, in share/doc/ftrace-c beside these pages.");
}

static const struct command *first_user(const struct option_group *group)
{
    for (const struct command *const *command = commands; *command; command++)
        for (const struct option_use *use = (*command)->options; use->group; use++)
            if (use->group == group)
                return *command;
    return NULL;
}

static void write_markdown_rows(struct out *out, const struct option_group *group)
{
    for (const struct option_spec *spec = group->specs; spec->help; spec++) {
        AUTO_FREE char *form = option_form(spec);
        out_text(out, "| `");
        write_escaped(out, form, "|");
        out_text(out, "` | ");
        write_escaped(out, spec->help, "|<*[");
        out_text(out, " |\n");
    }
}

// A group that several commands have is written out under the first.
static void write_markdown_command(struct out *out, const struct command *command)
{
    out_format(out, "\n## %s\n\n`ftrace-c %s [OPTIONS]%s%s`\n\n%s.\n", command->name, command->name,
               *command->operands ? " " : "", command->operands, command->summary);
    AUTO(strings_fini) string_vec shared = {0};
    for (const struct option_use *use = command->options; use->group; use++) {
        const struct command *first = first_user(use->group);
        const char *title = use->group->title;
        if (!use->group->specs->help)
            continue;
        if (first && first != command) {
            const char *remark = strstr(title, " (");
            strings_add(&shared, "[%.*s](#%s)", remark ? (int)(remark - title) : INT16_MAX, title,
                        first->name);
            continue;
        }
        out_format(out, "\n| %s | |\n|---|---|\n", title);
        write_markdown_rows(out, use->group);
    }
    AUTO_FREE char *list = strings_join(&shared, "; ");
    if (shared.count)
        out_format(out, "\nAlso: %s.\n", list);
}

static void write_markdown(struct out *out)
{
    out_text(out, "# Commands\n\n`ftrace-c manual --format=markdown` writes this page, from the "
                  "tables that `--help` uses.\n\n"
                  "| Every command | |\n|---|---|\n");
    write_markdown_rows(out, &general_option_group);
    for (const struct command *const *command = commands; *command; command++)
        write_markdown_command(out, *command);
}

static struct error *run(const void *format, struct invocation *invocation)
{
    const struct command *command =
        invocation->operand_count ? command_named(*invocation->operands) : NULL;
    if (invocation->operand_count && !command)
        return error_new("'%s' is not a command; 'ftrace-c --help' lists them",
                         *invocation->operands);
    struct out *out = terminal_open(&(struct terminal_options){0});
    if (*(const int *)format == FORMAT_MARKDOWN)
        write_markdown(out);
    else if (command)
        write_man_page(out, command);
    else
        write_first_man_page(out);
    return terminal_close(out);
}

const struct command manual_command = {
    .name = "manual",
    .operands = "[COMMAND]",
    .summary = "Write a man page",
    .most_operands = 1,
    .options = (const struct option_use[]){{&manual_option_group, 0}, {0}},
    .options_size = sizeof(int),
    .run = run,
};
