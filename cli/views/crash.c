#include "views/crash.h"

#include "views/common/counts.h"
#include "views/common/modes.h"

// Of a longer stack, the text has only the two ends.
enum { INNER_LINES = 24, OUTER_LINES = 8 };

static void write_call(const struct query *query, const struct crash_call *call, bool is_open,
                       struct out *out)
{
    const struct name *name = &query->names[call->function];
    out_format(out, "    %11s  %s",
               is_open || call->total_ns == COUNT_UNKNOWN ? "" : text_duration(call->total_ns).text,
               name->brief);
    if (call->count > 1)
        out_format(out, " (%s deep)", text_count(call->count).text);
    out_format(out, "  %s\n", *name->source ? name->source : name->module);
}

static void write_thread(const struct query *query, const struct crash_thread *thread,
                         struct out *out)
{
    AUTO_FREE char *label = query_thread_label(query, thread->thread);
    out_format(out, "Thread %s, last seen %s before the end\n  Open, innermost first:\n", label,
               duration_text(query->trace, thread->quiet_ns).text);
    for (size_t i = 0; i < thread->open.count; i++) {
        size_t left = thread->open.count - i;
        if (i == INNER_LINES && left > OUTER_LINES + 1) {
            out_format(out, "    %11s  (%s more)\n", "", text_count(left - OUTER_LINES).text);
            i += left - OUTER_LINES;
        }
        write_call(query, &thread->open.items[i], true, out);
    }
    if (thread->finished.count)
        out_text(out, "  Finished, latest first:\n");
    VEC_EACH(call, &thread->finished)
        write_call(query, call, false, out);
}

void crash_write_text(const struct query *query, const struct crash *crash, size_t most_threads,
                      struct out *out)
{
    const char *name = sigabbrev_np(crash->signal);
    bool has_single_calls =
        trace_has(query->trace, HAS_DURATIONS) && !trace_has(query->trace, HAS_SUMMARY_TREE);
    if (crash->threads.count || (crash->signal && !has_single_calls))
        out_format(out, "\nKilled by signal %d%s%s. %s\n", crash->signal, name ? ", SIG" : "",
                   name ? name : "",
                   crash->threads.count ? "Lines are where the functions are defined."
                                        : "To see where, record with --ring.");
    AUTO_FREE char *filters = query_filters_text(query);
    if (crash->threads.count && *filters)
        out_format(out, "Calls that the filters left out are missing here: %s\n", filters);
    if (crash->threads.count && !trace_has(query->trace, HAS_PATHS))
        out_text(out, "Brief calls that were only counted are missing here.\n");
    if (crash->threads.count && trace_has(query->trace, HAS_COARSE_CLOCK))
        out_format(out, "The clock ticks every %s, so a call under %s shows no time.\n",
                   text_duration(trace_tick_ns(query->trace)).text,
                   text_duration(MEASURED_TICKS * trace_tick_ns(query->trace)).text);
    for (size_t i = 0; i < MIN(crash->threads.count, most_threads); i++)
        write_thread(query, &crash->threads.items[i], out);
    if (crash->threads.count > most_threads)
        out_format(out, "'ftrace-c info' shows all %s threads.\n",
                   text_count(crash->threads.count).text);
}

static void write_json_calls(const struct query *query, const crash_call_vec *calls, bool are_open,
                             struct json *json)
{
    json_open(json, are_open ? "open" : "finished", '[');
    VEC_EACH(call, calls) {
        json_open_compact(json, NULL, '{');
        json_string(json, "function", name_field(&query->names[call->function]));
        json_string(json, "source", query->names[call->function].source);
        if (are_open)
            json_number(json, "count", call->count);
        else
            value_write_json(json, "total_ns",
                             count_value(&(struct metric){.unit = IN_NANOSECONDS}, call->total_ns));
        json_close(json, '}');
    }
    json_close(json, ']');
}

void crash_write_json(const struct query *query, const struct crash *crash, struct json *json)
{
    if (!crash->signal) {
        json_raw(json, "crash", "null");
        return;
    }
    json_open(json, "crash", '{');
    json_number(json, "signal", crash->signal);
    json_open(json, "threads", '[');
    VEC_EACH(thread, &crash->threads) {
        json_open(json, NULL, '{');
        json_number(json, "tid", query_thread(query, thread->thread)->tid);
        json_string(json, "task", query_thread(query, thread->thread)->name);
        json_number(json, "quiet_ns", thread->quiet_ns);
        write_json_calls(query, &thread->open, true, json);
        write_json_calls(query, &thread->finished, false, json);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
}
