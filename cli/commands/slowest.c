#include "views/slowest.h"
#include "commands/options/reading.h"

enum { DEFAULT_CALLS = 5 };

struct options {
    struct reading_options reading;
    uint64_t count;
    char *weight;
    int format;
};

static const struct option_group slowest_option_group =
    OPTION_GROUP("Slowest",
                 {"count", 'n', parse_positive, offsetof(struct options, count), "N",
                  "Show this many calls; the default is 5"},
                 {"weight", 's', parse_string, offsetof(struct options, weight), "WHAT",
                  "Rank calls by a counter's name, cpu or off-cpu, in place of their duration"});

static struct error *run(const void *opaque, struct invocation *invocation)
{
    const struct options *options = opaque;
    const char *function = invocation->operands[0];
    AUTO(reading_drop) struct query *query = NULL;
    TRY(reading_open(&options->reading, &query));
    if (trace_has(query->trace, HAS_DURATIONS) && !trace_has(query->trace, HAS_SINGLE_CALLS))
        query_warn(query, "a summary has the histogram of all calls, whatever the filters, and no "
                          "single ones; --ring keeps those");
    else
        TRY(trace_require(query->trace, HAS_TIMELINE));
    query->shows_single_calls = true;
    if (trace_has(query->trace, HAS_SUMMARY_TREE) && query->ranges.count)
        query_warn(query, "the calls after the timeline's end are not among these; 'report -f "
                          "p50,p99,max' covers all");
    AUTO_FREE bool *focus = NULL;
    TRY(query_find(query, function, &focus));
    for (size_t id = 0; id < query->functions.count; id++) {
        if (focus[id] && query_is_untimed(query, id)) {
            query_warn(query,
                       "the calls of %s cannot be timed, and are not among these; their time is "
                       "their callers'",
                       query->names[id].label);
            focus[id] = false;
        }
    }
    struct weight weight;
    TRY(weight_parse(&query->metrics, options->weight, &weight));
    if (weight.is_calls)
        return error_new("--weight: each of these is one call; choose a counter");
    for (size_t id = 0; id < query->functions.count; id++)
        if (focus[id] && weight.metric_count && weight.first_metric < query->metrics.first_state &&
            !metrics_cover(&query->metrics, id))
            return error_new("--weight: counters were not read in %s; add it to --count-in",
                             query->names[id].label);
    for (size_t id = 0; id < query->functions.count; id++)
        if (focus[id] && query->counted_calls[id])
            query_warn(query, "%s calls of %s were only counted, and are not among these",
                       text_count(query->counted_calls[id]).text, query->names[id].label);
    AUTO(latency_fini) struct latency latency;
    latency_init(&latency, query, focus, options->count ? options->count : DEFAULT_CALLS, weight);
    struct out *out = terminal_open(&options->reading.terminal);
    (options->format == FORMAT_JSON ? slowest_write_json : slowest_write_text)(query, &latency,
                                                                               function, out);
    return reading_finish(query, out);
}

const struct command slowest_command = {
    .name = "slowest",
    .operands = "FUNCTION",
    .summary = "Show a function's slowest calls, and why they were slow",
    .least_operands = 1,
    .most_operands = 1,
    COMMAND_OPTIONS({&slowest_option_group, 0}, USE(format_option_group, format),
                    READING_OPTION_USES),
    .run = run,
};
