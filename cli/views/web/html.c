#include "views/web/html.h"

#include "analysis/arcs.h"
#include "analysis/calling_lines.h"
#include "analysis/causes/wait_table.h"
#include "analysis/heap_series.h"
#include "analysis/overhead.h"
#include "views/common/columns.h"
#include "views/common/frame.h"
#include "views/common/modes.h"
#include "views/common/slices.h"
#include "views/web/assets.h"
#include "views/web/excerpts.h"
#include "views/web/markup.h"
#include "views/web/paint.h"
#include "views/web/svg.h"

enum { DEFAULT_MAX_SIZE_BYTES = 16000000, SOURCE_SHARE = 4, NAME_SHARE = 8, WAIT_ROWS = 1000 };

struct page {
    struct query *query;
    const struct comparison *comparison; // Or NULL.
    struct profile profile;
    struct arcs arcs;
    struct drawing drawing;
    struct excerpts excerpts;
    struct intern lacks; // Many functions share a cause.
    struct json json;
    bool has_long_names;
    heap_series_vec heap;
    calling_line_vec lines;
    struct wait_table waits;
};

static void write_count(struct json *json, uint64_t count)
{
    if (count == COUNT_UNKNOWN)
        json_raw(json, NULL, "null");
    else
        json_number(json, NULL, count);
}

static void write_excerpt(struct page *page, const struct excerpt *excerpt)
{
    if (excerpt->lines.count)
        json_strings(&page->json, "source", &excerpt->lines);
    if (excerpt->is_stale)
        json_raw(&page->json, "stale", "true");
    if (excerpt->lack)
        json_number(&page->json, "lack", intern_add(&page->lacks, excerpt->lack));
}

static void write_latencies(struct page *page, uint32_t id)
{
    const struct trace *trace = page->query->trace;
    const struct histogram *times = &page->profile.histograms[id].total;
    if (!times->count || page->profile.rows[id].untimed)
        return;
    value_write_json(&page->json, "average",
                     mean_value(trace, histogram_mean_ns(times), times->sum_ns));
    value_write_json(&page->json, "longest", duration_value(trace, times->max_ns));
}

static void write_old_figures(struct page *page, uint32_t match)
{
    const struct match *it = &page->comparison->matches.items[match];
    json_number(&page->json, "frame", match);
    json_open(&page->json, "old", '[');
    for (size_t figure = 0; figure < FIRST_COUNT_FIGURE; figure++)
        write_count(&page->json, it->figures[SIDE_OLD][figure]);
    json_close(&page->json, ']');
}

// For a function that only the old side has.
static void write_gone(struct page *page, uint32_t match)
{
    const struct match *it = &page->comparison->matches.items[match];
    json_open(&page->json, NULL, '{');
    json_number(&page->json, "id", page->query->functions.count + match);
    json_string(&page->json, "brief", it->label);
    json_string(&page->json, "module", it->example->module);
    json_number(&page->json, "lack", intern_add(&page->lacks, "only the old run has it"));
    json_raw(&page->json, "values", "[0,0,0]");
    write_old_figures(page, match);
    json_close(&page->json, '}');
}

static void write_function(struct page *page, uint32_t id)
{
    struct json *json = &page->json;
    const struct query *query = page->query;
    const struct totals *totals = &page->profile.rows[id];
    json_open(json, NULL, '{');
    json_number(json, "id", id);
    json_string(json, "brief", query->names[id].brief);
    if (!page->has_long_names && strcmp(query->names[id].label, query->names[id].brief) != 0)
        json_string(json, "name", query->names[id].label);
    if (*counted_mark(query, id))
        json_raw(json, "untimed", "true");
    json_string(json, "module", query->names[id].module);
    json_string(json, "file", query->names[id].file);
    json_number(json, "line", query->functions.items[id].line);
    json_number(json, "color", paint_name(query->names[id].label));
    json_number(json, "tracer",
                subject_tracer_ns(&(struct subject){.query = query, .totals = totals}));
    json_open(json, "values", '[');
    value_write_json(json, NULL, calls_value(query, id, totals->calls));
    write_count(json, totals->untimed ? COUNT_UNKNOWN : totals->total_ns);
    write_count(json, totals->untimed ? COUNT_UNKNOWN : totals->self_ns);
    for (size_t i = 0; i < 2 * query->metrics.count; i++)
        write_count(json, totals_count(totals, &query->metrics, i / 2, i % 2));
    json_close(json, ']');
    if (query->functions.items[id].kind == FUNCTION_PROBE)
        json_raw(json, "isProbe", "true");
    if (page->profile.histograms)
        write_latencies(page, id);
    if (page->excerpts.all.count)
        write_excerpt(page, &page->excerpts.all.items[id]);
    if (page->comparison)
        write_old_figures(page, page->comparison->match_of[SIDE_NEW][id]);
    json_close(json, '}');
}

static void write_functions(struct page *page)
{
    const struct comparison *comparison = page->comparison;
    json_open(&page->json, "functions", '[');
    for (size_t id = 0; id < page->query->functions.count; id++)
        if (page->profile.rows[id].seen)
            write_function(page, id);
    for (size_t i = 0; comparison && i < comparison->matches.count; i++)
        if (comparison->matches.items[i].seen[SIDE_OLD] &&
            !comparison->matches.items[i].seen[SIDE_NEW])
            write_gone(page, i);
    json_close(&page->json, ']');
    json_strings(&page->json, "lacks", &page->lacks.strings);
}

static void write_waits(struct page *page)
{
    struct json *json = &page->json;
    json_open(json, "waits", '[');
    for (size_t i = 0; i < MIN(page->waits.groups.count, WAIT_ROWS); i++) {
        const struct wait_group *it = &page->waits.groups.items[i];
        AUTO_FREE char *object = waits_object_name(page->query, it->sum.object);
        json_open(json, NULL, '{');
        json_string(json, "kind", wait_kind_names[it->sum.kind]);
        json_string(json, "object", object);
        json_string(json, "waiter", it->sum.path ? page->query->names[it->sum.path].brief : "");
        json_string(json, "waker",
                    it->sum.waker_path ? page->query->names[it->sum.waker_path].brief : "");
        json_number(json, "count", it->sum.count);
        json_number(json, "total", it->sum.wait_ns);
        json_number(json, "longest", it->sum.max_ns);
        json_number(json, "held", it->sum.hold_ns);
        json_number(json, "inferred", it->sum.inferred);
        json_raw(json, "mayBeIdle", wait_group_may_be_idle(it) ? "true" : "false");
        json_close(json, '}');
    }
    json_close(json, ']');
    json_number(json, "waitCount", page->waits.groups.count);
}

static const char *describe_kind(const struct trace *trace)
{
    if (trace_has(trace, HAS_SAMPLES))
        return trace_has(trace, HAS_CALL_COUNTS) ? "Exact counts, sampled times" : "Samples only";
    if (!trace_has(trace, HAS_DURATIONS))
        return "Counts only";
    if (trace_has(trace, HAS_BRIEF_COUNTS))
        return "Long calls timed, brief ones counted";
    if (trace->run.mode & MODE_SUMMARY)
        return "Every call, added up";
    if (trace->run.mode & MODE_RING)
        return "The latest calls";
    return trace_has(trace, HAS_COARSE_CLOCK) ? "Every call, estimated times" : "Every call, timed";
}

static void write_recording(struct page *page)
{
    struct json *json = &page->json;
    const struct trace *trace = page->query->trace;
    json_string(json, "command", trace->run.command);
    json_string(json, "kind", describe_kind(trace));
    json_number(json, "traceCount", MAX(trace->parts.count, 1));
    if (page->comparison)
        json_string(json, "oldPath", page->comparison->sides[SIDE_OLD].path);
    json_raw(json, "hasCounts", trace_has(trace, HAS_CALL_COUNTS) ? "true" : "false");
    json_raw(json, "hasTimes", trace_has(trace, HAS_TIMES) ? "true" : "false");
    json_raw(json, "hasDurations", page->profile.histograms ? "true" : "false");
    json_raw(json, "hasTimeline", trace_has(trace, HAS_TIMELINE) ? "true" : "false");
    json_number(json, "errorOfOneSecond", sampling_error_ns(sampling_period_ns(trace), 1000000000));
    json_number(json, "errorOfNothing", sampling_error_ns(sampling_period_ns(trace), 0));
    json_number(json, "tick", trace_tick_ns(trace));
    json_number(json, "leastMeasured", MEASURED_TICKS * trace_tick_ns(trace));
}

static void write_metrics(struct json *json, const struct metrics *metrics)
{
    json_open(json, "measures", '[');
    for (const struct metric *it = metrics->items; it < metrics->items + metrics->count; it++) {
        json_open(json, NULL, '{');
        json_string(json, "name", it->label);
        json_string(json, "totalTitle", it->titles[OF_TOTAL]);
        json_string(json, "selfTitle", it->titles[OF_SELF]);
        json_string(json, "unit",
                    it->unit == IN_NANOSECONDS ? "ns"
                    : it->unit == IN_BYTES     ? "bytes"
                                               : "");
        json_raw(json, "isState", it->is_state ? "true" : "false");
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_arcs(struct json *json, const struct arcs *arcs)
{
    json_open(json, "arcs", '[');
    VEC_EACH(arc, &arcs->all) {
        json_open(json, NULL, '[');
        write_count(json, arc->caller == ARC_NO_CALLER ? COUNT_UNKNOWN : arc->caller);
        json_number(json, NULL, arc->callee);
        json_number(json, NULL, arc->calls);
        json_number(json, NULL, arc->total_ns);
        json_close(json, ']');
    }
    json_close(json, ']');
}

static void write_heap(struct json *json, const struct trace *trace, const heap_series_vec *heap)
{
    json_open(json, "heaps", '[');
    VEC_EACH(series, heap) {
        json_open(json, NULL, '{');
        json_number(json, "pid", trace->processes.items[series->process].pid);
        json_open(json, "points", '[');
        VEC_EACH(point, &series->points) {
            json_open(json, NULL, '[');
            json_number(json, NULL, point->time_ns - trace->first_ns);
            json_number(json, NULL, point->bytes);
            json_close(json, ']');
        }
        json_close(json, ']');
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_lines(struct json *json, const calling_line_vec *lines)
{
    json_open(json, "callingLines", '[');
    VEC_EACH(it, lines) {
        AUTO_FREE char *file = text_printable(it->file);
        json_open(json, NULL, '[');
        json_string(json, NULL, file);
        json_number(json, NULL, it->line);
        json_number(json, NULL, it->calls);
        json_number(json, NULL, it->total_ns);
        json_close(json, ']');
    }
    json_close(json, ']');
}

static void begin(struct slicing *slicing)
{
    struct page *page = slicing->context;
    const struct trace *trace = page->query->trace;
    struct out *out = slicing->out;
    out_text(out, "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<title>");
    markup_text(out, trace->run.command);
    out_format(out, "</title>\n<style>\n%s</style>\n%s<template id=\"drawing\">", asset_page_css,
               asset_page_html);
    drawing_write_element(&page->drawing, out);
    out_text(out, "</template>\n<script id=\"data\" type=\"application/json\">");

    struct json *json = &page->json;
    AUTO_FREE char *legend = drawing_legend(&page->drawing);
    json_init(json, out, JSON_IN_PAGE);
    write_recording(page);
    json_string(json, "legend", legend);
    json_number(json, "calls", page->profile.all.calls);
    json_number(json, "total", page->profile.all.total_ns);
    write_metrics(json, &page->query->metrics);
    write_functions(page);
    write_waits(page);
    write_arcs(json, &page->arcs);
    write_heap(json, trace, &page->heap);
    write_lines(json, &page->lines);
    json_open(json, "remarks", '[');
    for (enum event_kind kind = 0; kind <= EVENT_PREEMPTED; kind++)
        json_string(json, NULL, event_remark(kind) ? event_remark(kind) : "");
    json_close(json, ']');
    json_open(json, "threads", '[');
}

static void begin_thread(struct slicing *slicing)
{
    struct json *json = &((struct page *)slicing->context)->json;
    AUTO_FREE char *name = query_thread_label(slicing->query, slicing->thread);
    json_open(json, NULL, '{');
    json_string(json, "name", name);
    json_number(json, "id", slicing->thread);
    json_open(json, "items", '[');
}

static void close_slice(struct slicing *slicing, const struct slice *slice)
{
    struct json *json = &((struct page *)slicing->context)->json;
    uint64_t length_ns = slice->end_ns - slice->start_ns;
    json_open(json, NULL, '[');
    write_count(json, slice->deltas ? slice->function : COUNT_UNKNOWN);
    json_number(json, NULL, slice->depth);
    json_number(json, NULL, slice->start_ns);
    json_number(json, NULL, length_ns);
    json_number(json, NULL, slice->paused_ns);
    write_count(json, slice->is_unmeasured ? COUNT_UNKNOWN : slice->self_ns);
    json_number(json, NULL, slice->closed == EVENT_RETURN ? slice->opened : slice->closed);
    for (size_t i = 0; slice->deltas && i < slicing->query->metrics.count; i++)
        write_count(json, counter_deltas_count(slice->deltas, i, OF_TOTAL));
    for (size_t i = 0; (slice->values[0] || slice->values[1]) && i < COUNT_OF(slice->values); i++)
        json_string(json, NULL, slice->values[i] ? slice->values[i] : "");
    if (slice->cause && slice->values[1]) {
        json_string(json, NULL, slice->cause);
        json_number(json, NULL, slice->waker);
        json_number(json, NULL, slice->wake_ns);
    }
    json_close(json, ']');
}

static void write_counter_value(struct slicing *slicing, size_t metric, uint64_t time_ns,
                                uint64_t count)
{
    struct json *json = &((struct page *)slicing->context)->json;
    json_open(json, NULL, '[');
    json_number(json, NULL, metric);
    json_number(json, NULL, time_ns);
    json_number(json, NULL, count);
    json_close(json, ']');
}

static void end_thread(struct slicing *slicing)
{
    struct json *json = &((struct page *)slicing->context)->json;
    json_close(json, ']');
    json_close(json, '}');
}

static void end(struct slicing *slicing)
{
    struct page *page = slicing->context;
    struct json *json = &page->json;
    AUTO(strings_fini) string_vec notes = frame_remarks(slicing->query);
    if (page->excerpts.remark)
        VEC_PUSH(&notes, string_copy(page->excerpts.remark));
    json_close(json, ']');
    json_strings(json, "notes", &notes);
    json_close(json, '}');
    out_format(slicing->out, "</script>\n<script type=\"module\">\n%s</script>\n</html>\n",
               asset_page_js);
}

static void page_fini(struct page *page)
{
    excerpts_fini(&page->excerpts);
    intern_fini(&page->lacks);
    heap_series_fini(&page->heap);
    vec_fini(&page->lines);
    wait_table_fini(&page->waits);
    arcs_fini(&page->arcs);
    profile_fini(&page->profile);
    drawing_fini(&page->drawing);
}

// What the labels take beyond the brief names.
static uint64_t long_name_bytes(const struct page *page)
{
    const struct name *names = page->query->names;
    uint64_t bytes = 0;
    for (size_t id = 0; id < page->query->functions.count; id++)
        if (page->profile.rows[id].seen)
            bytes +=
                strlen(names[id].label) - MIN(strlen(names[id].label), strlen(names[id].brief));
    return bytes;
}

struct error *html_write(struct query *query, struct comparison *comparison,
                         const struct html_options *options, struct out *out)
{
    static const struct slice_format format = {
        .has_waits = true,
        .has_own_durations = true,
        .begin = begin,
        .begin_thread = begin_thread,
        .close = close_slice,
        .count = write_counter_value,
        .end_thread = end_thread,
        .end = end,
    };
    uint64_t max_size_bytes =
        options->max_size_bytes ? options->max_size_bytes : DEFAULT_MAX_SIZE_BYTES;
    AUTO(flame_fini) struct flame flame = {0};
    AUTO(page_fini) struct page page = {.query = query, .comparison = comparison};
    TRY(calling_lines_collect(query, &page.lines));
    TRY(comparison ? flame_load_diff(&flame, comparison, &options->flame)
                   : flame_load(&flame, query, &options->flame));
    page.heap = heap_series_collect(query, max_size_bytes);
    drawing_init(&page.drawing, &flame);
    AUTO(rows_fini) struct rows rows = {0};
    rows_init(&rows, query, BY_FUNCTION);
    profile_init(&page.profile, query, &rows, trace_has(query->trace, HAS_DURATIONS));
    arcs_collect(&page.arcs, query);
    if (trace_has(query->trace, HAS_WAITS))
        wait_table_init(&page.waits, query, KEY_OBJECT | KEY_WAITER | KEY_WAKER | KEY_KIND);

    page.has_long_names = long_name_bytes(&page) > max_size_bytes / NAME_SHARE;
    if (page.has_long_names)
        query_warn(query, "there is no room for template arguments in the table; raise --max-size");
    if (!options->no_source)
        excerpts_read(&page.excerpts, query, &page.profile, max_size_bytes / SOURCE_SHARE);
    return slices_write(query, &format, &page,
                        (struct slice_options){.max_size_bytes = max_size_bytes}, out);
}
