#include "commands/options/filters.h"

#include "query/query.h"

static struct error *parse_match(const char *text, void *field)
{
    return parse_choice(text, (const char *const[]){"regex", "glob", NULL}, field);
}

static struct error *parse_demangle(const char *text, void *field)
{
    return parse_choice(text, (const char *const[]){"simple", "full", "no", NULL}, field);
}

static struct error *parse_most_depth(const char *text, void *field)
{
    uint64_t *depth = field;
    uint64_t most = 0;
    TRY(parse_positive(text, &most));
    *depth = *depth ? MIN(*depth, most) : most;
    return NULL;
}

struct error *parse_start(const char *text, void *field)
{
    int is_off = 0;
    TRY(parse_choice(text, (const char *const[]){"on", "off", NULL}, &is_off));
    *(bool *)field = is_off;
    return NULL;
}

static struct error *parse_both(UNUSED const char *text, void *field)
{
    memset(field, true, 2 * sizeof(bool));
    return NULL;
}

#define FIELD(name) offsetof(struct filter_options, name)
const struct option_group filter_option_group = OPTION_GROUP(
    "Filters (a PATTERN is a name or a regular expression, with an optional @MODULE)",
    {"filter", 'F', parse_strings, FIELD(include), "PATTERN",
     "Keep only these functions and their callees"},
    {"notrace", 'N', parse_strings, FIELD(exclude), "PATTERN",
     "Leave out these functions and their callees"},
    {"hide", 'H', parse_strings, FIELD(hide), "PATTERN",
     "Leave out these functions but keep their callees"},
    {"caller-filter", 'C', parse_strings, FIELD(goals), "PATTERN",
     "Keep only the paths that lead to these functions"},
    {"depth", 'D', parse_positive, FIELD(max_depth), "N", "Leave out calls nested deeper than N"},
    {"time-filter", 't', parse_duration, FIELD(min_time_ns), "TIME",
     "Leave out calls shorter than TIME, such as 5us"},
    {"loc-filter", 'L', parse_strings, FIELD(locations), "PATH",
     "Keep only functions from this source file or directory; PATH@hide leaves them out"},
    {"size-filter", 'Z', parse_count, FIELD(min_size_bytes), "BYTES",
     "Leave out functions with less code than this"},
    {"where", 0, parse_strings, FIELD(conditions), "FUNC@ARG>N",
     "Keep only the calls whose argument or result passes this test, and their callees; the tests "
     "are == "
     "!= < <= > >= and ~ (contains)"},
    {"trigger", 'T', parse_strings, FIELD(triggers), "FUNC@ACTION,...",
     "Act at these functions: depth=N, time=TIME, size=BYTES, trace, filter, notrace, hide, "
     "trace_on, trace_off, finish; when recording, entry_only, snapshot>TIME; in replay, "
     "backtrace, "
     "color=COLOR"},
    {"no-libcall", 0, parse_flag, FIELD(no_libcall), NULL, "Leave out calls into libraries"},
    {"no-std", 0, parse_flag, FIELD(no_std), NULL,
     "Leave out the standard library of C++ or Rust, but keep the functions that it calls back"},
    {"callsite", 0, parse_flag, FIELD(callsites), NULL,
     "Tell calls apart by the file:line that makes them; give it to record, and then to a view"},
    {"match", 0, parse_match, FIELD(match), "TYPE", "Read patterns as regex (default) or glob"},
    {"demangle", 0, parse_demangle, FIELD(demangle), "TYPE",
     "Show and match C++ and Rust names as simple (default), full or no"},
    {"max-stack", 0, parse_most_depth, FIELD(max_depth), "N", NULL});

// With a unit it counts from the first event; without one it is a timestamp in seconds.
static struct error *parse_moment(const char *text, struct moment *moment)
{
    const char *at = text;
    if (!*text)
        moment->kind = MOMENT_OPEN;
    else if (scan_decimal(&at, 1000000000, &moment->ns) && !*at)
        moment->kind = moment->ns ? MOMENT_TIMESTAMP : MOMENT_ELAPSED;
    else
        moment->kind = MOMENT_ELAPSED;
    return *at ? parse_duration(text, &moment->ns) : NULL;
}

static struct error *parse_range(const char *text, void *field)
{
    struct moment *range = field;
    const char *tilde = strchr(text, '~');
    if (!tilde)
        return error_new("'%s' is not a range; write FROM~TO, FROM~ or ~TO, as in 1ms~2.5ms", text);
    AUTO_FREE char *from = string_slice(text, tilde - text);
    TRY(parse_moment(from, &range[0]));
    TRY(parse_moment(tilde + 1, &range[1]));
    if (range[0].kind && range[0].kind == range[1].kind && range[0].ns > range[1].ns)
        return error_new("'%s' ends before it starts", text);
    return NULL;
}

const struct option_group query_option_group = OPTION_GROUP(
    "Filters for reading only",
    {"time-range", 'r', parse_range, offsetof(struct query_options, range), "FROM~TO",
     "Keep only this stretch: elapsed times such as 1ms~2ms, or timestamps in seconds"},
    {"no-outer", 0, parse_flag, offsetof(struct query_options, no_outer), NULL,
     "With -r, leave out the calls that began before the stretch"},
    {"tid", 0, parse_list, offsetof(struct query_options, tids), "TID,...",
     "Keep only these threads, by id or name"},
    {"process", 0, parse_list, offsetof(struct query_options, processes), "PID,...",
     "Keep only these processes, by id or by the name of their program"},
    {"by-arg", 0, parse_strings, offsetof(struct query_options, by_arg), "FUNC@ARG",
     "Treat each value of this argument or result as a function of its own"},
    {"no-args", 0, parse_flag, offsetof(struct query_options, no_values), NULL,
     "Leave out arguments and return values"},
    {"no-event", 0, parse_flag, offsetof(struct query_options, no_events), NULL, NULL},
    {"no-sched", 0, parse_both, offsetof(struct query_options, hides_waits), NULL, NULL},
    {"no-sched-preempt", 0, parse_flag, offsetof(struct query_options, hides_waits[1]), NULL,
     NULL});

const struct option_group start_option_group = OPTION_GROUP(
    "Pausing",
    {"trace", 0, parse_start, offsetof(struct query_options, starts_off), "on|off",
     "With off, show nothing until the trigger trace_on"},
    {"disable", 0, parse_flag, offsetof(struct query_options, starts_off), NULL, NULL});

const struct option_use query_option_uses[] = {
    {&filter_option_group, offsetof(struct query_options, filter)},
    {&query_option_group, 0},
    {&start_option_group, 0},
    {0},
};

const struct term option_terms[] = {
    {"{include}", "-F"},
    {"{exclude}", "-N"},
    {"{hide}", "-H"},
    {"{goals}", "-C"},
    {"{locations}", "-L"},
    {"{triggers}", "-T"},
    {"{conditions}", "--where"},
    {"{glob}", "--match=glob"},
    {"{max_depth}", "-D"},
    {"{min_time}", "-t"},
    {"{min_size}", "-Z"},
    {"{no_libcall}", "--no-libcall"},
    {"{no_std}", "--no-std"},
    {"{callsites}", "--callsite"},
    {"{range}", "-r"},
    {"{processes}", "--process"},
    {"{tids}", "--tid"},
    {"{by_arg}", "--by-arg"},
    {"{path}", "-d"},
    {"{weight}", "--weight"},
    {"{hot_cold}", "--hot-cold"},
    {"{old_side}", "--diff"},
    {"{by_path}", "--graph"},
    {"{thresholds}", "--fail-on"},
    {"{summary}", "--summary"},
    {"{fields}", "-f"},
    {"{json}", "--format=json"},
    {"{arguments}", "-A"},
    {"{results}", "-R"},
    {"{counters}", "-e"},
    {"{states}", "--sched"},
    {"{waits}", "--waits"},
    {"{libcall}", "--libcall"},
    {"{patch}", "-P"},
    {"{chain}", "--chain"},
    {"{heap}", "--heap"},
    {"{ring}", "--ring"},
    {"{adaptive}", "--adaptive"},
    {"{count}", "--count"},
    {"{profile}", "--profile"},
    {0},
};
