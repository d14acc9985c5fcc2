#include "views/slowest.h"

#include <inttypes.h>

#include "views/chain.h"
#include "views/common/counts.h"
#include "views/common/frame.h"
#include "views/common/modes.h"

enum {
    BAR_WIDTH = 40,
    SHOWN_PARTS = 8,
    LEAST_PAUSED_NS = 1000000,
    SHOWN_LONE_PARTS = 10,
    SHOWN_PATH_STEPS = 24,
    LEAST_PAUSED_PART = 20
};

static unsigned power_of(uint64_t ns)
{
    return 63 - __builtin_clzll(ns | 1);
}

static uint64_t power_start_ns(unsigned power)
{
    return power ? 1ULL << power : 0;
}

static uint64_t elapsed_ns(const struct query *query, uint64_t time_ns)
{
    return time_ns - query->trace->first_ns;
}

static char *replay_command(const struct query *query, const struct slow_call *call)
{
    AUTO_FREE char *path = text_shell_word(query->trace->path);
    return string_format("ftrace-c replay -d %s --tid %" PRIu64 " -r %" PRIu64 "ns~%" PRIu64
                         "ns --no-outer",
                         path, query_thread(query, call->thread)->tid,
                         elapsed_ns(query, call->start_ns), elapsed_ns(query, call->end_ns));
}

// The functions from the thread's outermost call to this one.
static id_vec path_to(const struct latency *latency, const struct slow_call *call)
{
    const struct node *nodes = latency->paths.nodes.items;
    size_t depth = 0;
    for (uint32_t at = call->node; at != TREE_ROOT; at = nodes[at].parent)
        depth++;
    id_vec path = {0};
    VEC_RESIZE(&path, depth);
    for (uint32_t at = call->node; at != TREE_ROOT; at = nodes[at].parent)
        path.items[--depth] = nodes[at].row;
    return path;
}

// NULL if the call began with a call and ended with a return.
static const char *remark_on(const struct slow_call *call)
{
    return event_remark(call->opened) ? event_remark(call->opened) : event_remark(call->closed);
}

static const char *part_name(const struct query *query, const struct part *part)
{
    return part->function == PART_SELF ? "(self)" : query->names[part->function].label;
}

struct bar {
    uint64_t from_ns;
    uint64_t below_ns;
    uint64_t calls;
};

typedef VEC(struct bar) bar_vec;

// One for each power of two. Those that a coarse clock cannot tell apart are one, from 0.
static bar_vec make_bars(const struct trace *trace, const struct histogram *histogram)
{
    bar_vec bars = {0};
    for (unsigned power = power_of(histogram->min_ns);
         histogram->count &&
         (power <= power_of(histogram->max_ns) || !trace_measures(trace, power_start_ns(power)));
         power++) {
        bool is_measured = trace_measures(trace, power_start_ns(power));
        if (is_measured || !bars.count)
            VEC_PUSH(&bars, {.from_ns = is_measured ? power_start_ns(power) : 0});
        VEC_LAST(&bars).below_ns = 2ULL << power;
        VEC_LAST(&bars).calls += histogram_count_in_power(histogram, power);
    }
    return bars;
}

static void write_histogram(const struct trace *trace, const struct histogram *histogram,
                            struct out *out)
{
    AUTO(vec_fini) bar_vec bars = make_bars(trace, histogram);
    uint64_t most = 1;
    VEC_EACH(bar, &bars)
        most = MAX(most, bar->calls);
    AUTO(table_fini) struct table table = {0};
    VEC_EACH(bar, &bars) {
        uint64_t count = bar->calls;
        size_t width = (count * BAR_WIDTH + most - 1) / most;
        table_put(&table, "from", "From", value_time(bar->from_ns));
        table_put(&table, "below", "Below", value_time(bar->below_ns));
        table_put(&table, "calls", "Calls", value_number(count));
        table_put(&table, "bar", "Histogram",
                  table_keep(&table, memset(zeroed(width + 1, 1), '#', width)));
    }
    table_write_text(&table, out);
}

// A run of one function shows once, and a long path loses its middle.
static void write_path(const struct query *query, const id_vec *path, struct out *out)
{
    AUTO(vec_fini) id_vec starts = {0};
    for (size_t i = 0; i <= path->count; i++)
        if (i == 0 || i == path->count || path->items[i] != path->items[i - 1])
            VEC_PUSH(&starts, i);
    size_t runs = starts.count - 1;
    for (size_t run = 0; run < runs; run++) {
        out_text(out, run ? " > " : "");
        if (runs > SHOWN_PATH_STEPS && run == SHOWN_PATH_STEPS / 2) {
            size_t resumed = runs - SHOWN_PATH_STEPS / 2;
            out_format(out, "(%" PRIu32 " more) > ", starts.items[resumed] - starts.items[run]);
            run = resumed;
        }
        out_text(out, query->names[path->items[starts.items[run]]].line_label);
        if (starts.items[run + 1] - starts.items[run] > 1)
            out_format(out, " x%" PRIu32, starts.items[run + 1] - starts.items[run]);
    }
}

// A tick that falls in a short callee makes it seem longer than usual.
static bool is_telling(const struct query *query, const struct part *part)
{
    return trace_measures(query->trace, part->total_ns - part->usual_ns);
}

static void write_part(const struct query *query, const struct part *part, struct out *out)
{
    out_format(out, "+%s in %s: %s", text_duration(part->total_ns - part->usual_ns).text,
               part->function == PART_SELF ? part_name(query, part)
                                           : query->names[part->function].line_label,
               text_duration(part->total_ns).text);
    if (part->calls != part->usual_calls)
        out_format(out, " in %s call%s", text_count(part->calls).text, plural(part->calls));
    if (!part->usual_ns && !part->usual_calls && part->function != PART_SELF)
        out_text(out, ", usually not called");
    else
        out_format(out, ", usually %s", duration_text(query->trace, part->usual_ns).text);
    if (part->calls != part->usual_calls && part->usual_calls)
        out_format(out, " in %s", text_count(part->usual_calls).text);
    out_char(out, '\n');
}

// With no other call to compare it with, all that took much of it is worth telling.
static void write_breakdown(const struct query *query, const struct slow_call *call,
                            struct out *out)
{
    for (size_t i = 0; i < MIN(call->parts.count, SHOWN_LONE_PARTS); i++) {
        const struct part *part = &call->parts.items[i];
        if (!is_telling(query, part) || part->total_ns < call->total_ns / 20)
            break;
        out_format(out, "%s%s (%s) in %s",
                   i ? "            " : "    spent:  ", text_duration(part->total_ns).text,
                   value_display(value_share(part->total_ns, call->total_ns)).text,
                   part->function == PART_SELF ? part_name(query, part)
                                               : query->names[part->function].line_label);
        if (part->calls > 1)
            out_format(out, ", %s calls", text_count(part->calls).text);
        out_char(out, '\n');
    }
}

// A counter is always shown, and a wait if there was any.
static void write_counts(const struct metrics *metrics, const struct latency *latency,
                         const struct slow_call *call, struct out *out)
{
    for (size_t i = 0; i < metrics->count; i++) {
        const struct metric *metric = &metrics->items[i];
        struct value own = count_value(metric, call->counts[i]);
        struct value usual = count_value(metric, latency->usual_counts[i]);
        if (metric->is_state && (i == metrics->first_state || !call->counts[i]))
            continue;
        out_format(out, "    %s %s %s", metric->is_state ? "waited:" : "count: ", metric->label,
                   own.text ? own.text : value_display(own).text);
        if (metric->is_state && !own.text)
            out_format(out, " (%s of the call)",
                       value_display(value_share(own.number, call->total_ns)).text);
        else if (!own.text)
            out_format(out, " (self %s)",
                       value_display(count_value(metric, call->self_counts[i])).text);
        if (latency->histogram.count > 1)
            out_format(out, ", usually %s", usual.text ? usual.text : value_display(usual).text);
        out_char(out, '\n');
    }
}

static void write_call(const struct query *query, const struct latency *latency,
                       const struct slow_call *call, struct out *out)
{
    const struct thread_record *thread = query_thread(query, call->thread);
    AUTO_FREE char *thread_name = text_printable(thread->name);
    out_color(out, COLOR_BOLD);
    out_format(out, "\n#%zu  %s", (size_t)(call - latency->slowest.items) + 1,
               duration_text(query->trace, call->total_ns).text);
    out_color(out, COLOR_OFF);
    out_format(out, " in thread %" PRIu64 " (%s), at %s%s%s\n    path:   ", thread->tid,
               thread_name, text_duration(elapsed_ns(query, call->start_ns)).text,
               remark_on(call) ? ", " : "", remark_on(call) ? remark_on(call) : "");
    AUTO(vec_fini) id_vec path = path_to(latency, call);
    write_path(query, &path, out);
    out_char(out, '\n');
    if (call->arguments || call->result)
        out_format(out, "    call:   %s(%s)%s%s\n",
                   query->names[latency->paths.nodes.items[call->node].row].line_text,
                   call->arguments ? call->arguments : "", call->result ? " = " : "",
                   call->result ? call->result : "");
    bool is_lone = latency->histogram.count == 1;
    if (is_lone)
        write_breakdown(query, call, out);
    for (size_t i = 0; !is_lone && i < MIN(call->parts.count, SHOWN_PARTS); i++) {
        const struct part *part = &call->parts.items[i];
        const struct part *first = call->parts.items;
        if (!is_telling(query, part) ||
            part->total_ns - part->usual_ns < (first->total_ns - first->usual_ns) / 20)
            break;
        out_text(out, i ? "            " : "    longer: ");
        write_part(query, part, out);
    }
    write_counts(&query->metrics, latency, call, out);
    if (call->chain.count) {
        out_text(out, "    why:    ");
        chain_write_text(query, &call->chain, "            ", out);
    }
    uint64_t paused_ns = call->end_ns - call->start_ns - call->total_ns;
    if (paused_ns > MAX(call->total_ns / LEAST_PAUSED_PART, LEAST_PAUSED_NS))
        out_format(out, "    tracer: held it up for %s more, which its time leaves out\n",
                   text_duration(paused_ns).text);
    if (call->others_paused_ns > call->total_ns / LEAST_PAUSED_PART)
        out_format(
            out, "    tracer: held other threads up for %s of it; a wait for them includes that\n",
            text_duration(call->others_paused_ns).text);
    AUTO_FREE char *printable = text_into_printable(replay_command(query, call));
    out_format(out, "    show:   %s\n", printable);
}

void slowest_write_text(const struct query *query, const struct latency *latency,
                        const char *function, struct out *out)
{
    const struct histogram *histogram = &latency->histogram;
    AUTO_FREE char *name = text_printable(function);
    out_format(out, "%s: %s call%s", name, text_count(histogram->count).text,
               plural(histogram->count));
    if (latency->recursive_calls)
        out_format(out, ", not counting %s inside them", text_count(latency->recursive_calls).text);
    out_char(out, '\n');
    if (!histogram->count)
        return;
    out_format(out, "min %s, p50 %s, p90 %s, p99 %s, max %s\n\n",
               duration_text(query->trace, histogram->min_ns).text,
               duration_text(query->trace, histogram_percentile_ns(histogram, 50)).text,
               duration_text(query->trace, histogram_percentile_ns(histogram, 90)).text,
               duration_text(query->trace, histogram_percentile_ns(histogram, 99)).text,
               duration_text(query->trace, histogram->max_ns).text);
    write_histogram(query->trace, histogram, out);
    VEC_EACH(call, &latency->slowest)
        write_call(query, latency, call, out);
}

static void write_json_call(const struct query *query, const struct latency *latency,
                            const struct slow_call *call, struct json *json)
{
    json_open(json, NULL, '{');
    value_write_json(json, "duration_ns", duration_value(query->trace, call->total_ns));
    json_number(json, "tid", query_thread(query, call->thread)->tid);
    json_string(json, "task", query_thread(query, call->thread)->name);
    json_number(json, "start_ns", elapsed_ns(query, call->start_ns));
    json_number(json, "end_ns", elapsed_ns(query, call->end_ns));
    json_number(json, "others_paused_ns", call->others_paused_ns);
    json_string(json, "remark", remark_on(call) ? remark_on(call) : "");
    if (call->arguments)
        json_string(json, "arguments", call->arguments);
    if (call->result)
        json_string(json, "result", call->result);
    AUTO(vec_fini) id_vec path = path_to(latency, call);
    json_open_compact(json, "path", '[');
    VEC_EACH(function, &path)
        json_string(json, NULL, query->names[*function].label);
    json_close(json, ']');
    json_open(json, "counts", '[');
    for (size_t i = 0; i < query->metrics.count; i++) {
        const struct metric *metric = &query->metrics.items[i];
        json_open_compact(json, NULL, '{');
        json_string(json, "name", metric->name);
        value_write_json(json, "total", count_value(metric, call->counts[i]));
        value_write_json(json, "self", count_value(metric, call->self_counts[i]));
        value_write_json(json, "usual", count_value(metric, latency->usual_counts[i]));
        json_close(json, '}');
    }
    json_close(json, ']');
    bool is_lone = latency->histogram.count == 1;
    if (is_lone)
        json_raw(json, "longer", "[]");
    json_open(json, is_lone ? "parts" : "longer", '[');
    VEC_EACH(part, &call->parts) {
        if (!is_telling(query, part))
            break;
        json_open_compact(json, NULL, '{');
        json_string(json, "label", part_name(query, part));
        json_number(json, "total_ns", part->total_ns);
        json_number(json, "calls", part->calls);
        if (!is_lone) {
            value_write_json(json, "usual_ns", duration_value(query->trace, part->usual_ns));
            json_number(json, "usual_calls", part->usual_calls);
        }
        json_close(json, '}');
    }
    json_close(json, ']');
    if (trace_has(query->trace, HAS_WAITS))
        chain_write_json(query, &call->chain, json);
    AUTO_FREE char *command = replay_command(query, call);
    json_string(json, "replay", command);
    json_close(json, '}');
}

void slowest_write_json(const struct query *query, const struct latency *latency,
                        const char *function, struct out *out)
{
    const struct histogram *histogram = &latency->histogram;
    struct json json = frame_open_json(query, out);
    json_string(&json, "function", function);
    json_number(&json, "calls", histogram->count);
    json_number(&json, "recursive_calls", latency->recursive_calls);
    value_write_json(&json, "min_ns", duration_value(query->trace, histogram->min_ns));
    value_write_json(&json, "p50_ns",
                     duration_value(query->trace, histogram_percentile_ns(histogram, 50)));
    value_write_json(&json, "p90_ns",
                     duration_value(query->trace, histogram_percentile_ns(histogram, 90)));
    value_write_json(&json, "p99_ns",
                     duration_value(query->trace, histogram_percentile_ns(histogram, 99)));
    value_write_json(&json, "max_ns", duration_value(query->trace, histogram->max_ns));
    json_open(&json, "histogram", '[');
    AUTO(vec_fini) bar_vec bars = make_bars(query->trace, histogram);
    VEC_EACH(bar, &bars) {
        json_open_compact(&json, NULL, '{');
        json_number(&json, "from_ns", bar->from_ns);
        json_number(&json, "below_ns", bar->below_ns);
        json_number(&json, "calls", bar->calls);
        json_close(&json, '}');
    }
    json_close(&json, ']');
    json_open(&json, "slowest", '[');
    VEC_EACH(call, &latency->slowest)
        write_json_call(query, latency, call, &json);
    json_close(&json, ']');
    frame_close_json(query, &json);
}
