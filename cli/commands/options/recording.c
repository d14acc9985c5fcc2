#include "commands/options/recording.h"
#include "commands/options/filters.h"

#include <signal.h>
#include <strings.h>

#define FIELD(name) offsetof(struct record_options, name)

struct error *parse_repeated(UNUSED const char *text, void *field)
{
    ++*(int *)field;
    return NULL;
}

static struct error *parse_clock(const char *text, void *field)
{
    enum { AUTOMATIC, MONOTONIC, COARSE };
    enum { LEAST_TICK_NS = 20000, MOST_TICK_NS = 100000000 };
    AUTO_FREE char *name = string_slice(text, strcspn(text, ":"));
    const char *time = strchr(text, ':');
    int type = AUTOMATIC;
    TRY(parse_choice(name, (const char *const[]){"auto", "mono", "coarse", NULL}, &type));
    if (time && type != COARSE)
        return error_new("only coarse takes a time; write %s", name);
    struct clock_options *clock = field;
    *clock = (struct clock_options){.is_monotonic = type == MONOTONIC,
                                    .tick_ns = type == COARSE ? DEFAULT_TICK_NS : 0};
    if (time)
        TRY(parse_duration(time + 1, &clock->tick_ns));
    if (time && (clock->tick_ns < LEAST_TICK_NS || clock->tick_ns > MOST_TICK_NS))
        return error_new("a tick must be from 20us to 100ms, as in coarse:1ms");
    return NULL;
}

static struct error *parse_length(const char *text, void *field)
{
    enum { SECOND_NS = 1000000000 };
    const char *rest = text;
    if (!scan_decimal(&rest, SECOND_NS, field) || *rest) // A bare number is seconds, as for sleep.
        TRY(parse_duration(text, field));
    return *(uint64_t *)field ? NULL : error_new("that records nothing; give a time such as 10s");
}

const struct option_group record_option_group = OPTION_GROUP(
    "Recording",
    {"pid", 'p', parse_pids, FIELD(pids), "PID,...",
     "Attach to these running processes, in place of starting a program"},
    {"duration", 0, parse_length, FIELD(duration_ns), "TIME",
     "End the recording after this long, such as 10s"},
    {"event", 'e', parse_strings, FIELD(events), "EVENT,...",
     "Store these counters' changes over every call; 'ftrace-c list' shows the events"},
    {"metrics", 'M', parse_strings, FIELD(metrics), "NAME,...",
     "Count the events of these metrics, and show them: ipc, branches, cache, l1, tlb or topdown"},
    {"count-in", 0, parse_strings, FIELD(count_in), "PATTERN",
     "Read the counters only in these functions"},
    {"sched", 0, parse_flag, FIELD(follows_switches), NULL,
     "Split each call's time into running, blocked and pre-empted"},
    {"waits", 0, parse_flag, FIELD(follows_waits), NULL,
     "Follow waits for locks, files and the like, and who ended each; it needs no hooks"},
    {"clock", 0, parse_clock, FIELD(clock), "TYPE",
     "auto (default) reads the CPU's counter where the kernel trusts it; mono always reads "
     "CLOCK_MONOTONIC; coarse[:TIME] spares calls the clock, and gives times to within a tick of "
     "250us or TIME"},
    {"jobs", 0, parse_positive, FIELD(jobs), "N",
     "Drain busy threads with at most N workers; the default is one for each CPU"},
    {"debug-dir", 0, parse_strings, FIELD(debug_directories), "DIR",
     "Look for separate debug files here too, as under /usr/lib/debug"},
    {"debuginfod", 0, parse_flag, FIELD(downloads), NULL,
     "Download missing debug files from the servers in DEBUGINFOD_URLS"},
    {"verbose", 'v', parse_repeated, FIELD(verbosity), NULL,
     "Log which processes join and which modules are read and patched; twice, each function "
     "and ring too"});

const struct option_group patch_option_group =
    OPTION_GROUP("Programs without hooks",
                 {"patch", 'P', parse_strings, FIELD(patches.patched), "PATTERN",
                  "Hook these functions as they are loaded; '.' is all. A system library needs "
                  "PATTERN@MODULE"},
                 {"unpatch", 'U', parse_strings, FIELD(patches.unpatched), "PATTERN",
                  "Leave these out of -P, or take away the hooks that they have"},
                 {"probe", 'E', parse_list, FIELD(patches.probes), "PROVIDER:NAME",
                  "Record these static probes (SDT, USDT) with their arguments; it may be a "
                  "pattern, and 'ftrace-c list FILE' shows them"});

const struct option_group value_option_group = OPTION_GROUP(
    "Values",
    {"auto-args", 'a', parse_flag, FIELD(values.automatic), NULL,
     "Store all arguments and return values that debug information or libc's prototypes "
     "describe"},
    {"argument", 'A', parse_strings, FIELD(values.arguments), "FUNC[@SPEC,...]",
     "Store these arguments: a name, argN[/FORMAT] or fpargN[/BITS], where FORMAT is one of d "
     "i u x c s S p with any number of bits, as in arg2/x32"},
    {"retval", 'R', parse_strings, FIELD(values.results), "FUNC[@retval[/FORMAT]]",
     "Store this function's return value; FORMAT may also be f"});

// 0 if there is no such signal.
static uint64_t signal_named(const char *name)
{
    name += strncasecmp(name, "SIG", 3) == 0 ? 3 : 0;
    uint64_t number = 0;
    if (scan_number(name, &number))
        return number;
    if (strncasecmp(name, "RTMIN", 5) == 0 &&
        (!name[5] || (name[5] == '+' && scan_number(name + 6, &number))))
        return SIGRTMIN + MIN(number, SIGNAL_LIMIT);
    for (int i = 1; i < SIGNAL_LIMIT; i++)
        if (sigabbrev_np(i) && strcasecmp(name, sigabbrev_np(i)) == 0)
            return i;
    return 0;
}

static struct error *parse_signal(const char *list, void *field)
{
    AUTO(strings_fini) string_vec texts = strings_split(list, ";");
    VEC_EACH(text, &texts) {
        char *at = strchr(*text, '@');
        if (!at)
            return error_new("write it as SIGNAL@ACTION, such as SIGUSR1@trace_on");
        *at = 0;
        uint64_t number = signal_named(*text);
        if (!number || number >= SIGNAL_LIMIT || number == SIGKILL || number == SIGSTOP)
            return error_new("'%s' is no signal that can be caught; try SIGUSR1", *text);
        TRY(toggle_parse(at + 1, (uint8_t *)field + number));
    }
    return NULL;
}

const struct option_group extra_option_group = OPTION_GROUP(
    "Libraries, the heap and pausing",
    {"libcall", 0, parse_flag, FIELD(libcalls), NULL,
     "Trace the executable's calls into shared libraries; it needs no hooks"},
    {"nest-libcall", 'l', parse_flag, FIELD(nested_libcalls), NULL,
     "Trace the calls between libraries too"},
    {"heap", 0, parse_flag, FIELD(heap), NULL,
     "Count the bytes and blocks that each call allocates, and the bytes that are live at the peak "
     "and at the end"},
    {"trace", 0, parse_start, FIELD(starts_off), "on|off",
     "With off, record nothing until a trigger, a signal or ftrace_start() turns it on"},
    {"disable", 0, parse_flag, FIELD(starts_off), NULL, "The same as --trace=off"},
    {"signal", 0, parse_signal, FIELD(signal_toggles), "SIGNAL@ACTION",
     "Let this signal do trace_on, trace_off or finish"});

const struct option_group keep_option_group = OPTION_GROUP(
    "Long runs",
    {"summary", 0, parse_flag, FIELD(summary), NULL,
     "Keep the call tree, counters and histograms, and no timeline"},
    {"ring", 0, parse_size, FIELD(ring_bytes), "SIZE",
     "Keep only the newest calls that fit in SIZE, in memory, and save them at the end"},
    {"limit", 0, parse_size, FIELD(limit_bytes), "SIZE",
     "Go on as a summary when the trace nears SIZE; the default leaves the disk some room"});

static struct error *parse_rate(const char *text, void *field)
{
    *(uint64_t *)field = DEFAULT_SAMPLE_HZ;
    return text ? parse_positive(text, field) : NULL;
}

static struct error *parse_brief(const char *text, void *field)
{
    *(uint64_t *)field = DEFAULT_BRIEF_NS;
    if (text)
        TRY(parse_duration(text, field));
    return *(uint64_t *)field ? NULL : error_new("no call is under 0 ns; give a longer time");
}

const struct option_group mode_option_group = OPTION_GROUP(
    "Cheaper modes",
    {"count", 0, parse_flag, FIELD(counts), NULL, "Only count the calls of each function and arc"},
    {"sample", 0, parse_rate, FIELD(sample_hz), "[HZ]",
     "Sample stacks, 997 times a second by default; the program needs no hooks"},
    {"sample-event", 0, parse_string, FIELD(sample_event), "EVENT",
     "Sample on this, in place of cycles or else cpu-clock; it may have :p levels"},
    {"profile", 0, parse_flag, FIELD(profiles), NULL,
     "The same as --count --sample: exact counts with true times"},
    {"adaptive", 0, parse_brief, FIELD(brief_ns), "[TIME]",
     "Stop timing a function, and only count it, once it has long been under TIME; the default "
     "is 200ns"});

struct error *recording_check_subject(const struct record_options *options, const char *command,
                                      size_t operand_count)
{
    if (options->pids.count && operand_count)
        return error_new(
            "-p names a running process, so give no program; --duration=TIME ends the recording");
    if (!options->pids.count && !operand_count)
        return error_new(
            "too few arguments; usage: ftrace-c %s [OPTIONS] [--] PROGRAM [ARGS], or -p PID",
            command);
    return NULL;
}
