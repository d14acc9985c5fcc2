#include "views/common/frame.h"

#include "analysis/overhead.h"
#include "views/common/counts.h"
#include "views/common/modes.h"

void frame_add_footers(const struct query *query, bool has_marks, struct out *out)
{
    modes_add_remarks(query->trace, &out->footers);
    counts_add_remarks(&query->metrics, &out->footers);
    if (has_marks)
        strings_add(&out->footers, TRACER_MARK " Most of this row's self time is the tracer's.");
}

string_vec frame_remarks(const struct query *query)
{
    string_vec sentences = {0};
    AUTO(strings_fini) string_vec notes = query_notes(query);
    VEC_EACH(note, &notes) {
        AUTO_FREE char *printable = text_printable(*note);
        strings_add(&sentences, "Warning: %s.", printable);
    }
    AUTO_FREE char *filters = query_filters_text(query);
    if (*filters)
        strings_add(&sentences, "Filtered with %s.", filters);
    const struct trace *trace = query->trace;
    uint64_t from_ns = MIN(MAX(query->from_ns, trace->first_ns), trace->last_ns);
    uint64_t to_ns = MAX(MIN(query->to_ns, trace->last_ns), from_ns);
    if (from_ns > trace->first_ns || to_ns < trace->last_ns)
        strings_add(&sentences, "Only the stretch from %s to %s is shown.",
                    text_duration(from_ns - trace->first_ns).text,
                    text_duration(to_ns - trace->first_ns).text);
    if (query_chooses_threads(query))
        strings_add(&sentences, "Only the threads chosen with %s are shown.",
                    query->options->tids.count ? "--tid" : "--process");
    modes_add_remarks(trace, &sentences);
    counts_add_remarks(&query->metrics, &sentences);
    return sentences;
}

struct json frame_open_json(const struct query *query, struct out *out)
{
    const struct trace *trace = query->trace;
    struct overhead overhead = overhead_of_run(trace);
    bool known = trace->run.call_cost_ps;
    AUTO_FREE char *filters = query_filters_text(query);
    struct json json;
    json_init(&json, out, JSON_INDENTED);
    json_string(&json, "command", trace->run.command);
    json_string(&json, "filters", filters);
    json_raw(&json, "complete", trace_is_whole(trace) ? "true" : "false");
    value_write_json(&json, "call_cost_ns",
                     known ? value_time(overhead_call_ns(trace)) : value_none(""));
    value_write_json(&json, "tracer_percent",
                     known ? value_share(overhead.tracer_ns, overhead.run_ns) : value_none(""));
    json_number(&json, "paused_ns", trace_paused_ns(trace));
    modes_write_json(trace, &json);
    counts_write_json(&query->metrics, &json);
    return json;
}

void frame_close_json(const struct query *query, struct json *json)
{
    AUTO(strings_fini) string_vec notes = query_notes(query);
    json_strings(json, "notes", &notes);
    json_close(json, '}');
}
