#include "views/web/html.h"

#include "analysis/arcs.h"
#include "analysis/calling_lines.h"
#include "analysis/heap_series.h"
#include "analysis/overhead.h"
#include "views/common/columns.h"
#include "views/common/frame.h"
#include "views/common/modes.h"
#include "views/common/slices.h"
#include "views/common/source.h"
#include "views/web/assets.h"
#include "views/web/markup.h"
#include "views/web/paint.h"
#include "views/web/svg.h"

enum {
    DEFAULT_MAX_SIZE_BYTES = 16000000,
    SOURCE_SHARE = 4,
    NAME_SHARE = 8,
    SOURCE_LIMIT_LINES = 2000
};

struct excerpt {
    string_vec lines;
    bool is_stale;
};

struct page {
    struct query *query;
    struct profile profile;
    struct arcs arcs;
    struct drawing drawing;
    struct excerpt *excerpts; // By function.
    struct json json;
    bool has_long_names;
    heap_series_vec heap;
    calling_line_vec lines;
};

static int compare_self_times(const void *a, const void *b, void *profile)
{
    const struct totals *rows = ((const struct profile *)profile)->rows;
    return COMPARE(rows[*(const uint32_t *)b].self_ns, rows[*(const uint32_t *)a].self_ns);
}

static size_t read_excerpt(struct excerpt *excerpt, const struct source_file *file, uint64_t first)
{
    size_t size_bytes = 0;
    uint64_t last = first ? source_block_end(file, first, SOURCE_LIMIT_LINES) : 0;
    for (uint64_t line = MAX(first, 1); line <= last; line++) {
        VEC_PUSH(&excerpt->lines, source_line(file, line));
        size_bytes += strlen(VEC_LAST(&excerpt->lines)) + sizeof "\"\",";
    }
    excerpt->is_stale = file->is_newer;
    return size_bytes;
}

// The hottest functions come first, as there may not be room for all.
static void read_sources(struct page *page, uint64_t room_bytes)
{
    const struct trace *trace = page->query->trace;
    AUTO(vec_fini) id_vec functions = {0};
    for (size_t id = 0; id < page->query->functions.count; id++)
        if (page->profile.rows[id].seen && *page->query->functions.items[id].file)
            VEC_PUSH(&functions, id);
    VEC_SORT(&functions, compare_self_times, &page->profile);
    AUTO(source_files_fini) struct source_files files = {0};
    uint64_t left_out = 0;
    VEC_EACH(id, &functions) {
        const struct function_record *function = &page->query->functions.items[*id];
        const struct source_file *file = source_files_get(&files, trace, function->file);
        size_t size_bytes = read_excerpt(&page->excerpts[*id], file, function->line);
        if (size_bytes > room_bytes)
            strings_fini(&page->excerpts[*id].lines);
        left_out += size_bytes > room_bytes;
        room_bytes -= size_bytes > room_bytes ? 0 : size_bytes;
    }

    if (left_out)
        query_warn(page->query,
                   "there is no room for the source of %s function%s; raise --max-size",
                   text_count(left_out).text, plural(left_out));
}

static void write_count(struct json *json, uint64_t count)
{
    if (count == COUNT_UNKNOWN)
        json_raw(json, NULL, "null");
    else
        json_number(json, NULL, count);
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
    if (page->excerpts[id].lines.count)
        json_strings(json, "source", &page->excerpts[id].lines);
    if (page->excerpts[id].is_stale)
        json_raw(json, "stale", "true");
    json_close(json, '}');
}

static void write_metrics(struct json *json, const struct metrics *metrics)
{
    json_open(json, "measures", '[');
    for (const struct metric *it = metrics->items; it < metrics->items + metrics->count; it++) {
        json_open(json, NULL, '{');
        json_string(json, "name", it->name);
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
    json_string(json, "command", trace->run.command);
    json_string(json, "legend", legend);
    json_number(json, "calls", page->profile.all.calls);
    json_number(json, "total", page->profile.all.total_ns);
    json_raw(json, "hasTimes", trace_has(trace, HAS_TIMES) ? "true" : "false");
    json_raw(json, "hasTimeline", trace_has(trace, HAS_TIMELINE) ? "true" : "false");
    json_number(json, "errorOfOneSecond", sampling_error_ns(sampling_period_ns(trace), 1000000000));
    json_number(json, "errorOfNothing", sampling_error_ns(sampling_period_ns(trace), 0));
    json_number(json, "tick", trace_tick_ns(trace));
    json_number(json, "leastMeasured", MEASURED_TICKS * trace_tick_ns(trace));
    write_metrics(json, &page->query->metrics);
    json_open(json, "functions", '[');
    for (size_t id = 0; id < page->query->functions.count; id++)
        if (page->profile.rows[id].seen)
            write_function(page, id);
    json_close(json, ']');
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
    struct json *json = &((struct page *)slicing->context)->json;
    AUTO(strings_fini) string_vec notes = frame_remarks(slicing->query);
    json_close(json, ']');
    json_strings(json, "notes", &notes);
    json_close(json, '}');
    out_format(slicing->out, "</script>\n<script type=\"module\">\n%s</script>\n</html>\n",
               asset_page_js);
}

struct error *html_write(struct query *query, const struct html_options *options, struct out *out)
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
    AUTO(vec_fini) calling_line_vec lines = {0};
    AUTO(flame_fini) struct flame flame = {0};
    TRY(calling_lines_collect(query, &lines));
    TRY(flame_load(&flame, query, &options->flame));
    struct page page = {query, .excerpts = NEW_ARRAY(struct excerpt, query->functions.count),
                        .heap = heap_series_collect(query, max_size_bytes), .lines = lines};
    drawing_init(&page.drawing, &flame);
    profile_init_plain(&page.profile, query);
    arcs_collect(&page.arcs, query);
    uint64_t name_bytes = 0;
    for (size_t id = 0; id < query->functions.count; id++)
        name_bytes += page.profile.rows[id].seen
                          ? strlen(query->names[id].label) -
                                MIN(strlen(query->names[id].label), strlen(query->names[id].brief))
                          : 0;
    page.has_long_names = name_bytes > max_size_bytes / NAME_SHARE;
    if (page.has_long_names)
        query_warn(query, "there is no room for template arguments in the table; raise --max-size");
    if (!options->no_source)
        read_sources(&page, max_size_bytes / SOURCE_SHARE);

    struct error *error = slices_write(
        query, &format, &page, (struct slice_options){.max_size_bytes = max_size_bytes}, out);
    for (size_t id = 0; id < query->functions.count; id++)
        strings_fini(&page.excerpts[id].lines);
    free(page.excerpts);
    heap_series_fini(&page.heap);
    arcs_fini(&page.arcs);
    profile_fini(&page.profile);
    drawing_fini(&page.drawing);
    return error;
}
