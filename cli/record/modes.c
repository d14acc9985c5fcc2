#include "record/modes.h"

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

#define FIELD(name) offsetof(struct mode_options, name)

const struct option_group mode_option_group = {
    "Cheaper modes",
    (const struct option_spec[]){
        {"count", 0, parse_flag, FIELD(counts), NULL,
         "Only count the calls of each function and arc"},
        {"sample", 0, parse_rate, FIELD(sample_hz), "[HZ]",
         "Sample stacks, 997 times a second by default; the program needs no hooks"},
        {"sample-event", 0, parse_string, FIELD(sample_event), "EVENT",
         "Sample on this, in place of cycles or else cpu-clock; it may have :p levels"},
        {"profile", 0, parse_flag, FIELD(profiles), NULL,
         "The same as --count --sample: exact counts with true times"},
        {"adaptive", 0, parse_brief, FIELD(brief_ns), "[TIME]",
         "Stop timing a function, and only count it, once it has long been under TIME; the default "
         "is 200ns"},
        {0},
    },
};

unsigned modes_of(const struct mode_options *options)
{
    bool samples = options->profiles || options->sample_hz || options->sample_event;
    return (samples ? MODE_SAMPLED | MODE_COUNTED : 0) | (options->counts ? MODE_COUNTED : 0) |
           (options->brief_ns ? MODE_ADAPTIVE : 0);
}

struct error *modes_check(unsigned mode, bool has_filters, bool has_counters)
{
    if (mode & MODE_ADAPTIVE && mode & MODE_COUNTED)
        return error_new("--adaptive makes a timeline, and --count, --sample and --profile make "
                         "none; choose one");
    if (mode && has_filters)
        return error_new("this mode counts every call; leave out filters and pauses, and give "
                         "filters when reading");
    if (mode & MODE_COUNTED && has_counters)
        return error_new("-e, --sched, --heap and values need timed calls; leave them out, or try "
                         "--sample-event EVENT or --adaptive");
    return NULL;
}
