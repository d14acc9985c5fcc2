#include "views/common/modes.h"

#include <inttypes.h>
#include <stdio.h>

#include "analysis/overhead.h"

struct value time_value(const struct trace *trace, uint64_t ns)
{
    return trace_has(trace, HAS_TIMES) ? value_time(ns) : value_none("-");
}

struct value time_share_value(const struct trace *trace, uint64_t ns, uint64_t whole_ns)
{
    return trace_has(trace, HAS_TIMES) ? value_share(ns, whole_ns) : value_none("-");
}

struct short_text duration_text(const struct trace *trace, uint64_t ns)
{
    struct short_text result = text_duration(ns);
    if (!trace_measures(trace, ns))
        snprintf(result.text, sizeof result.text, "%s", duration_value(trace, ns).text);
    return result;
}

struct value calls_value(const struct query *query, uint32_t function, uint64_t calls)
{
    return calls || query_counts_calls(query, function) ? value_number(calls) : value_none("-");
}

static void describe_sampling(const struct trace *trace, string_vec *sentences)
{
    enum { FEW_SAMPLES = 400 }; // Even their sum is then uncertain by a tenth.
    const struct sampling_record *sampling = &trace->sampling;
    AUTO_FREE char *event = text_printable(sampling->event);
    strings_add(sentences, "%s from %s samples of %s at %" PRIu64 " Hz, %s.",
                trace_has(trace, HAS_STATES) ? "Times are on and off the CPU,"
                : sampling->is_time          ? "Times are CPU times,"
                                             : "Figures are",
                text_count(sampling->samples).text, event, sampling->rate_hz,
                sampling->sees_kernel ? "with the kernel" : "in user mode only");
    if (!sampling->sees_kernel && !strchr(event, ':'))
        strings_add(sentences,
                    "To see the kernel too, record as root or with kernel.perf_event_paranoid=1.");
    VEC_PUSH(
        sentences,
        string_copy(sampling->is_time
                        ? "A time lies within its error 95 times in 100. Any call counts are exact."
                        : "A figure that rests on N samples may be off by 200/sqrt(N) percent. "
                          "Any call counts are exact."));
    if (sampling->samples < FEW_SAMPLES)
        strings_add(sentences, "That is too few samples to trust a share: record for longer, or at "
                               "a higher rate with --sample=HZ.");
    if (sampling->tracer_samples)
        strings_add(sentences, "%s of the samples were in the tracer, and are left out.",
                    value_display(value_share(sampling->tracer_samples,
                                              sampling->samples + sampling->tracer_samples))
                        .text);
    if (sampling->cut_samples)
        strings_add(sentences,
                    "%s of the stacks were too deep or could not be followed, and lack their "
                    "outer calls.",
                    value_display(value_share(sampling->cut_samples, sampling->samples)).text);
}

static void describe_clock(uint64_t tick_ns, string_vec *sentences)
{
    strings_add(sentences, "Times are estimates, from a clock that ticks every %s.",
                text_duration(tick_ns).text);
    strings_add(sentences,
                "A sum lies within its error 95 times in 100, and one call's time within a tick. "
                "Call counts are exact.");
}

static void describe_overhead(const struct trace *trace, string_vec *sentences)
{
    enum { LARGE_PERCENT = 20 };
    struct overhead overhead = overhead_of_run(trace);
    if (trace_has(trace, HAS_WAITS))
        strings_add(sentences, "The tracer's cost is not measured with --waits; times include it.");
    else if (!trace->run.call_cost_ps && trace_has(trace, HAS_COUNTERS))
        strings_add(sentences, "Reading these counters slows every call, by an amount "
                               "that is not measured; times include it.");
    if (!trace->run.call_cost_ps || !overhead.run_ns)
        return;
    double percent = 100 * (double)overhead.tracer_ns / (double)overhead.run_ns;
    strings_add(
        sentences,
        "The tracer took an estimated %.1f%% of the run, at %s ns a call; times include it.",
        percent, text_count(overhead_call_ns(trace)).text);
    if (percent >= LARGE_PERCENT)
        strings_add(sentences, "That distorts them. For true shares record with --profile%s.",
                    trace_has(trace, HAS_EVERY_CALL) ? "; for a lighter timeline, with --adaptive"
                                                     : "");
}

bool modes_has_untimed(const struct trace *trace)
{
    VEC_EACH(function, &trace->functions)
        if (function->untimed)
            return true;
    return false;
}

void modes_add_remarks(const struct trace *trace, string_vec *sentences)
{
    if (trace->parts.count > 1)
        strings_add(sentences, "The figures come from %zu traces.", trace->parts.count);
    if (trace_has(trace, HAS_COARSE_CLOCK))
        describe_clock(trace_tick_ns(trace), sentences);
    if (trace_has(trace, HAS_SAMPLES))
        describe_sampling(trace, sentences);
    else if (!trace_has(trace, HAS_DURATIONS))
        strings_add(sentences,
                    "Calls were counted, not timed; for times too, record with --profile.");
    else
        describe_overhead(trace, sentences);
    if (trace_has(trace, HAS_DURATIONS) && !trace_has(trace, HAS_PATHS))
        strings_add(sentences,
                    "%s calls of brief functions, marked " COUNTED_MARK
                    ", were counted and not timed; their time, and any timed call that they made, "
                    "show as their callers'.",
                    text_count(trace->counted_calls).text);
    if (modes_has_untimed(trace))
        strings_add(sentences,
                    "Calls whose return cannot be hooked, marked " COUNTED_MARK
                    ", were counted and not timed; their time, and any call that they made, show "
                    "as their callers'.");
}

void modes_add_time_only_remarks(const struct trace *trace, string_vec *sentences)
{
    if (trace_has(trace, HAS_SAMPLES) && !trace_has(trace, HAS_TIMES))
        strings_add(sentences, "The sampled event is not a time, and is left out here; use "
                               "report, graph or flame.");
    else
        modes_add_remarks(trace, sentences);
}

const char *modes_tree_remark(const struct trace *trace)
{
    if (trace_has(trace, HAS_PATHS))
        return NULL;
    return trace_has(trace, HAS_SAMPLES)
               ? "Calls are counted by caller, not by path: a caller's sum "
                 "shows on one or more of its paths."
               : "Calls that were only counted are known by caller, not by "
                 "path, and all show on one path.";
}

void modes_write_json(const struct trace *trace, struct json *json)
{
    const struct sampling_record *sampling = &trace->sampling;
    json_string(json, "mode", trace_mode_name(trace));
    if (trace_has(trace, HAS_COARSE_CLOCK))
        json_number(json, "tick_ns", trace_tick_ns(trace));
    if (!trace_has(trace, HAS_SAMPLES))
        return;
    json_open_compact(json, "sampling", '{');
    json_string(json, "event", sampling->event);
    json_number(json, "rate_hz", sampling->rate_hz);
    json_raw(json, "with_kernel", sampling->sees_kernel ? "true" : "false");
    json_number(json, "samples", sampling->samples);
    json_number(json, "tracer_samples", sampling->tracer_samples);
    json_number(json, "cut_samples", sampling->cut_samples);
    json_close(json, '}');
}
