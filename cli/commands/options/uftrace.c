#include "commands/options/uftrace.h"

#include <fnmatch.h>

#include "base/text.h"
#include "commands/options/uftrace_triggers.h"

#define FLAG(name, letter, text)                                                                   \
    {                                                                                              \
        name, letter, NULL, 0, NULL, text                                                          \
    }
#define VALUE(name, letter, text)                                                                  \
    {                                                                                              \
        name, letter, NULL, 0, "VALUE", text                                                       \
    }

// The text is our name for it. An empty one says that there is nothing to do.
static const struct option_group accepted = OPTION_GROUP(
    "", FLAG("force", 0, "libcall"), FLAG("debug", 0, "verbose"), FLAG("usage", 0, "help"),
    FLAG("nop", 0, "disable"), VALUE("num-thread", 0, "jobs"),
    // Some commands have these, and the others have no use for them.
    FLAG("verbose", 'v', ""), FLAG("no-pager", 0, ""), {"color", 0, NULL, 0, "[WHEN]", ""},
    FLAG("srcline", 0, ""), FLAG("no-event", 0, ""), FLAG("no-sched", 0, ""),
    FLAG("no-sched-preempt", 0, ""),
    // These tune parts that ftrace-c lacks, or ask for what it always does.
    FLAG("no-pltbind", 0, ""), VALUE("buffer", 'b', ""), VALUE("kernel-buffer", 0, ""),
    FLAG("libmcount-single", 0, ""), VALUE("rt-prio", 0, ""), FLAG("agent", 'g', ""),
    FLAG("event-full", 0, ""), FLAG("kernel-full", 0, ""), FLAG("kernel-skip-out", 0, ""),
    VALUE("debug-domain", 0, ""));

#define KERNEL_ADVICE                                                                              \
    "kernel functions are not traced; as root, --sample and --waits show the kernel's stacks, "    \
    "and -e counts its tracepoints in each call"
#define NETWORK_ADVICE                                                                             \
    "there is no server; send the trace with 'record -d - PROGRAM | ssh HOST \"cat > "             \
    "ftrace.data\"'"
#define HTML_ADVICE "'ftrace-c html' writes a page"
#define CLOCK_ADVICE "times are always CLOCK_MONOTONIC's; leave it out"

// The text is what to do instead.
static const struct option_group refused = OPTION_GROUP(
    "", FLAG("kernel", 'k', KERNEL_ADVICE), VALUE("kernel-depth", 'K', KERNEL_ADVICE),
    FLAG("kernel-only", 0, KERNEL_ADVICE), VALUE("host", 0, NETWORK_ADVICE),
    VALUE("port", 0, NETWORK_ADVICE), VALUE("run-cmd", 0, NETWORK_ADVICE),
    FLAG("estimate-return", 0,
         "no time is guessed; -T FUNC@entry_only leaves a function's return alone"),
    FLAG("keep-pid", 0, "start the program first, and attach with -p PID"),
    FLAG("no-randomize-addr", 0, "run 'setarch -R ftrace-c ...'"),
    FLAG("time", 0, "'ftrace-c stat PROGRAM' shows the run's times"),
    VALUE("logfile", 0, "messages go to standard error; redirect that with 2>FILE"),
    VALUE("libmcount-path", 0,
          "the runtime is found beside ftrace-c, so run the one of that build"),
    VALUE("with-syms", 0, "names are in the trace; for a stripped program, give --debug-dir=DIR"),
    FLAG("symbols", 0,
         "'ftrace-c report -f addr,size,module,symbol' lists the functions that ran, and 'nm' all"),
    VALUE("format", 0,
          "this command has no other; for programs, report, graph and dump write CSV or JSON"),
    VALUE("watch", 'W',
          "-e cpu-migrations counts a thread's moves in each call, and -e mem:VARIABLE the writes "
          "to a variable"));

const struct option_group *const uftrace_groups[] = {&accepted, &refused, NULL};

// Values that only uftrace has, for options that both have. A `value` is a glob.
static const struct special_value {
    const char *name;
    const char *value;
    const char *word;   // What it means, or "" for nothing to do.
    const char *advice; // Or why it is refused.
} special_values[] = {
    {"format", "normal", .word = "--format=text"},
    {"format", "flame-graph", .word = "--format=folded"},
    {"format", "html", .advice = HTML_ADVICE},
    {"clock", "mono_raw", .advice = CLOCK_ADVICE},
    {"clock", "boot", .advice = CLOCK_ADVICE},
    {"weight", "total", .word = "--weight=self"}, // A branch weighs the sum of its self times.
    {"weight", "call", .word = "--weight=calls"},
    {"probe", "linux:sched*", .word = "--sched"},
    {"probe", "linux:task-*", .word = ""},
    {"event", "linux:schedule", .word = "--sched"},
};

static bool is_in(const struct option_group *group, const struct option_spec *spec)
{
    const struct option_spec *it = group->specs;
    while (it->name && it != spec)
        it++;
    return it->name;
}

static const struct special_value *find_special(const char *name, const char *value)
{
    for (const struct special_value *it = special_values;
         value && it < special_values + COUNT_OF(special_values); it++)
        if (strcmp(name, it->name) == 0 && fnmatch(it->value, value, 0) == 0)
            return it;
    return NULL;
}

struct error *uftrace_translate(const struct option_spec *spec, const char *value,
                                string_vec *words)
{
    const struct special_value *special = find_special(spec->name, value);
    if (!special && is_in(&refused, spec))
        return error_new("--%s: %s", spec->name, spec->help);
    if (special && special->advice)
        return error_new("--%s=%s: %s", spec->name, value, special->advice);
    if (value && strcmp(spec->name, "probe") == 0 && strstr(value, "@kernel"))
        return error_new("-E %s: " KERNEL_ADVICE, value);

    if (special && *special->word)
        VEC_PUSH(words, string_copy(special->word));
    else if (is_in(&accepted, spec) && *spec->help)
        VEC_PUSH(words, option_word(spec->help, value));
    else if (!special && !is_in(&accepted, spec))
        return uftrace_translate_triggers(spec->name, value, words);
    return NULL;
}
