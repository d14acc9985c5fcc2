// What the shells' completion scripts call. It prints a candidate a line, with any description
// after a tab. If it prints none, the shell offers files.
#include <fcntl.h>

#include "base/intern.h"
#include "base/text.h"
#include "commands/options/reading.h"
#include "perf/metric_events.h"
#include "perf/open.h"

struct completion {
    const struct command *command;
    char *const *words; // After the command's name.
    size_t count;       // The last is being typed.
    const char *typed;  // Its part after `lead`.
    int lead_size;      // Of a "--option=" that every candidate begins with.
    struct out *out;
};

static void offer(const struct completion *it, const char *candidate, const char *description)
{
    if (strncmp(candidate, it->typed, strlen(it->typed)) == 0)
        out_format(it->out, "%.*s%s%s%s\n", it->lead_size, it->words[it->count - 1], candidate,
                   *description ? "\t" : "", description);
}

static const char *trace_named(const struct completion *it)
{
    for (size_t i = it->count - 1; i-- > 0;) {
        size_t size =
            text_prefix_size(it->words[i], (const char *const[]){"--data=", "--data", "-d", NULL});
        if (size)
            return it->words[i][size] ? it->words[i] + size : it->words[i + 1];
        AUTO(fd_close) int fd = open(it->words[i], O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        if (fd >= 0 && chunk_file_has_magic(fd))
            return it->words[i];
    }
    return trace_path(NULL);
}

static void offer_functions(const struct completion *it)
{
    AUTO(trace_drop) struct trace *trace = NULL;
    error_free(trace_open(trace_named(it), &trace));
    AUTO(intern_fini) struct intern names = {0};
    for (size_t id = 1; trace && id < trace->functions.count; id++) {
        const struct function_record *function = &trace->functions.items[id];
        AUTO_FREE char *name =
            function_name(function, trace->modules.items[function->module].path, DEMANGLE_SIMPLE);
        AUTO_FREE char *printable = text_printable(name);
        intern_add(&names, printable);
        AUTO(strings_fini) string_vec aliases = strings_split(function->aliases, "\n");
        VEC_EACH(alias, &aliases) {
            AUTO_FREE char *other = text_into_printable(
                function_name(&(struct function_record){.symbol = *alias}, "", DEMANGLE_SIMPLE));
            intern_add(&names, other);
        }
    }
    VEC_EACH(name, &names.strings)
        offer(it, *name, "");
}

static void offer_event(void *context, const char *name, UNUSED const char *kind,
                        UNUSED const char *description)
{
    offer(context, name, "");
}

// Fields and weights depend on the trace, so only the command knows them. It refuses the value
// before it does anything else. Those that record or need a terminal ask their like.
static struct error *ask_command(const struct completion *it, const struct option_spec *spec)
{
    const struct command *command = it->command == &live_command  ? &replay_command
                                    : it->command == &tui_command ? &report_command
                                                                  : it->command;
    AUTO_FREE char *option = option_word(spec->name, "?");
    char *trace = (char *)trace_named(it);
    char *words[] = {option, trace, command == &diff_command ? trace : NULL, NULL};
    if (command == &dump_command || command == &slowest_command)
        words[2] = command == &dump_command ? "--format=folded" : ".";
    return command_run(command, words, &(int){0});
}

// Whatever takes one of a few words names them when it is given none of them.
static void offer_choices(const struct completion *it, const struct option_spec *spec,
                          size_t offset)
{
    AUTO_FREE char *options = zeroed(1, it->command->options_size);
    AUTO(error_drop) struct error *error = spec->parse ? spec->parse("?", options + offset) : NULL;
    options_fini(it->command->options, options);
    if (!error && text_prefix_size(spec->value_name, (const char *const[]){"FIELD", "WHAT", NULL}))
        error = ask_command(it, spec);
    AUTO(strings_fini)
    string_vec choices = strings_split(error && error->choices ? error->choices : "", ", ");
    VEC_EACH(choice, &choices)
        offer(it, *choice, "");
}

static void offer_values(struct completion *it, const struct option_spec *spec, size_t offset)
{
    if (strstr(spec->value_name, ",...")) { // Only a list's last item is being typed.
        const char *item = strrchr(it->typed, ',') ? strrchr(it->typed, ',') + 1 : it->typed;
        item += *item == '+';
        it->lead_size += (int)(item - it->typed);
        it->typed = item;
    }
    if (text_prefix_size(spec->value_name, (const char *const[]){"PATTERN", "FUNC", NULL}))
        offer_functions(it);
    else if (strncmp(spec->value_name, "EVENT", strlen("EVENT")) == 0)
        events_list((struct event_lister){offer_event, it});
    else if (strcmp(spec->name, "metrics") == 0)
        metric_events_list((struct event_lister){offer_event, it});
    else
        offer_choices(it, spec, offset);
}

// The option that a word is, up to any '='. Its spec is NULL if there is none.
static struct found_option option_in(const struct completion *it, const char *word)
{
    AUTO_FREE char *name = string_slice(word, strcspn(word, "="));
    if (strncmp(name, "--", 2) == 0)
        return options_find(it->command->options, name + 2, 0);
    return *name == '-' && strlen(name) == 2 ? options_find(it->command->options, NULL, name[1])
                                             : (struct found_option){0};
}

static bool takes_next_word(struct found_option found, const char *word)
{
    return found.spec && found.spec->value_name && *found.spec->value_name != '[' &&
           !strchr(word, '=');
}

static void offer_options(const struct completion *it)
{
    struct found_option found;
    for (size_t i = 0; (found = options_at(it->command->options, i)).spec; i++) {
        AUTO_FREE char *form = string_format("--%s", found.spec->name);
        if (found.spec->help)
            offer(it, form, found.spec->help);
    }
}

static void offer_operands(const struct completion *it)
{
    const char *operands = it->command->operands;
    AUTO(strings_fini)
    string_vec words = strings_split(strchr(operands, '|') ? operands : "", "[|]");
    VEC_EACH(word, &words)
        offer(it, *word, "");
    if (strstr(operands, "FUNCTION"))
        offer_functions(it);
}

static void complete(struct completion *it)
{
    for (size_t i = 0; i + 1 < it->count; i++) {
        struct found_option found = option_in(it, it->words[i]);
        if (takes_next_word(found, it->words[i]) && ++i == it->count - 1) {
            offer_values(it, found.spec, found.offset);
            return;
        }
        if (!found.spec && it->command->most_operands == SIZE_MAX &&
            (*it->words[i] != '-' || strcmp(it->words[i], "--") == 0))
            return; // The rest is the program's.
    }
    struct found_option found = option_in(it, it->typed);
    if (found.spec && found.spec->value_name && strchr(it->typed, '=')) {
        it->lead_size = (int)strcspn(it->typed, "=") + 1;
        it->typed += it->lead_size;
        offer_values(it, found.spec, found.offset);
    } else if (*it->typed == '-') {
        offer_options(it);
    } else {
        offer_operands(it);
    }
}

static struct error *run(UNUSED const void *unused, struct invocation *invocation)
{
    char *const *words = invocation->operands;
    size_t count = invocation->operand_count;
    const struct command *named = count > 1 ? command_named(*words) : NULL;
    struct completion it = {.command = named ? named : &live_command,
                            .words = words + (named != NULL),
                            .count = count - (named != NULL),
                            .typed = words[count - 1],
                            .out = terminal_open(&(struct terminal_options){.no_pager = true})};
    if (count > 1 || *it.typed == '-')
        complete(&it);
    else
        for (const struct command *const *command = commands; *command; command++)
            offer(&it, (*command)->name, (*command)->summary);
    return terminal_close(it.out);
}

const struct command complete_command = {
    .name = "complete",
    .operands = "-- WORD...",
    .summary = "List what the last word of a command line could become, for a shell",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .options = (const struct option_use[]){{0}},
    .options_size = 1,
    .run = run,
};
