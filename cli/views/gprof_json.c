// The call graph for programs. Functions are named by their labels, which are unique.
#include "analysis/overhead.h"
#include "views/common/frame.h"
#include "views/common/modes.h"
#include "views/gprof.h"

static void write_figures(struct json *json, const struct trace *trace, struct value calls,
                          uint64_t total_ns, uint64_t self_ns, bool is_untimed)
{
    uint64_t period_ns = sampling_period_ns(trace);
    value_write_json(json, "calls", calls);
    value_write_json(json, "total_ns", unless_untimed(is_untimed, time_value(trace, total_ns)));
    value_write_json(json, "self_ns", unless_untimed(is_untimed, time_value(trace, self_ns)));
    if (period_ns) {
        value_write_json(
            json, "total_error_ns",
            unless_untimed(is_untimed, value_time(sampling_error_ns(period_ns, total_ns))));
        value_write_json(
            json, "self_error_ns",
            unless_untimed(is_untimed, value_time(sampling_error_ns(period_ns, self_ns))));
    }
}

static void write_function(struct json *json, const struct entry *entry, const struct query *query)
{
    const struct name *name = &query->names[entry->function];
    json_open_compact(json, NULL, '{');
    json_string(json, "function", name->function);
    json_string(json, "module", name->module);
    json_string(json, "label", entry->label);
    write_figures(json, query->trace, calls_value(query, entry->function, entry->calls),
                  entry->total_ns, entry->self_ns, query_is_untimed(query, entry->function));
    json_number(json, "recursive_calls", entry->inner_calls);
    value_write_json(json, "cycle", entry->cycle ? value_number(entry->cycle) : value_none(""));
    json_number(json, "index", entry->index);
    json_close(json, '}');
}

static void write_cycle(struct json *json, const struct entry *cycle, const struct trace *trace)
{
    json_open_compact(json, NULL, '{');
    json_number(json, "cycle", cycle->cycle);
    json_open(json, "members", '[');
    VEC_EACH(member, &cycle->members)
        json_string(json, NULL, (*member)->label);
    json_close(json, ']');
    write_figures(json, trace, value_number(cycle->calls - cycle->inner_calls), cycle->total_ns,
                  cycle->self_ns, false);
    json_number(json, "inner_calls", cycle->inner_calls);
    json_number(json, "index", cycle->index);
    json_close(json, '}');
}

static void write_arc(struct json *json, const struct arc *arc, const struct query *query)
{
    const struct name *names = query->names;
    json_open_compact(json, NULL, '{');
    json_string(json, "caller",
                arc->caller == ARC_NO_CALLER ? "<spontaneous>" : names[arc->caller].label);
    json_string(json, "callee", names[arc->callee].label);
    write_figures(json, query->trace, calls_value(query, arc->callee, arc->calls), arc->total_ns,
                  arc->self_ns, query_is_untimed(query, arc->callee));
    json_close(json, '}');
}

void gprof_write_json(const struct query *query, const struct callgraph *graph, struct out *out)
{
    struct json json = frame_open_json(query, out);
    json_number(&json, "calls", graph->calls);
    value_write_json(&json, "total_ns", time_value(query->trace, graph->total_ns));
    json_open(&json, "functions", '[');
    VEC_EACH(entry, &graph->entries)
        if ((*entry)->label)
            write_function(&json, *entry, query);
    json_close(&json, ']');
    json_open(&json, "cycles", '[');
    for (size_t number = 1; number <= graph->cycle_count; number++)
        write_cycle(&json, &graph->cycles[number], query->trace);
    json_close(&json, ']');
    json_open(&json, "arcs", '[');
    VEC_EACH(arc, &graph->arcs.all)
        write_arc(&json, arc, query);
    json_close(&json, ']');
    frame_close_json(query, &json);
}
