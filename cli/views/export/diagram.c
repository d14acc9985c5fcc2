#include "views/export/diagram.h"

#include "analysis/overhead.h"
#include "views/common/modes.h"

#include <math.h>
#include <stdio.h>

// Mermaid refuses over 500 edges or 50,000 characters.
enum {
    DEFAULT_ARCS = 200,
    DEFAULT_BYTES = 45000,
    NODE_BYTES = 150,
    ARC_BYTES = 40,
    NAME_LIMIT_LETTERS = 100
};

char *diagram_name(const struct diagram *diagram, const struct entry *node)
{
    const char *brief = diagram->query->names[node->function].brief;
    if (text_width(brief) <= NAME_LIMIT_LETTERS)
        return string_copy(brief);
    AUTO_FREE char *number = string_format(" [#%u]", node->function);
    AUTO_FREE char *cut = text_cut(brief, NAME_LIMIT_LETTERS - strlen(number));
    return string_format("%s%s", cut, number);
}

// At most what a node takes as Mermaid text, where each sign is written as a code.
static size_t node_bytes(const struct diagram *diagram, const struct entry *node)
{
    AUTO_FREE char *name = diagram_name(diagram, node);
    size_t size = NODE_BYTES;
    for (const char *at = name; *at; at++)
        size += diagram_is_plain(*at) ? 1 : sizeof "#126";
    return size;
}

void diagram_init(struct diagram *diagram, struct query *query, struct percentage least)
{
    *diagram = (struct diagram){.query = query};
    bool has_times = trace_has(query->trace, HAS_TIMES);
    struct callgraph *graph = &diagram->graph;
    callgraph_init(graph, query);
    AUTO_FREE bool *drawn = NEW_ARRAY(bool, graph->function_count);
    size_t size_bytes = 0;
    size_t kept = 0;
    VEC_EACH(arc, &graph->arcs.all) { // The longest come first.
        if (least.given ? (unsigned __int128)(has_times ? arc->total_ns : arc->calls) * 1000000 <
                              (unsigned __int128)(has_times ? graph->total_ns : graph->calls) *
                                  least.millionths
                        : kept == DEFAULT_ARCS || size_bytes > DEFAULT_BYTES)
            break;
        uint32_t ends[] = {arc->caller, arc->callee};
        for (size_t i = arc->caller == ARC_NO_CALLER; i < COUNT_OF(ends); i++) {
            if (!drawn[ends[i]]) {
                VEC_PUSH(&diagram->nodes, &graph->functions[ends[i]]);
                size_bytes += node_bytes(diagram, &graph->functions[ends[i]]);
            }
            drawn[ends[i]] = true;
        }
        if (arc->caller != ARC_NO_CALLER)
            VEC_PUSH(&diagram->arcs, arc);
        size_bytes += ARC_BYTES;
        kept++;
    }
    size_t left_out = graph->arcs.all.count - kept;
    if (left_out)
        query_warn(query,
                   "the diagram leaves out %s arc%s of %s or less; --min-percent=0 keeps all",
                   text_count(left_out).text, plural(left_out),
                   has_times ? text_duration(graph->arcs.all.items[kept].total_ns).text
                             : text_count(graph->arcs.all.items[kept].calls).text);
    AUTO(strings_fini) string_vec notes = query_notes(query);
    VEC_EACH(note, &notes)
        VEC_PUSH(&diagram->notes, text_printable(*note));
    if (!trace_has(query->trace, HAS_EVERY_CALL))
        modes_add_time_only_remarks(query->trace, &diagram->notes);
}

void diagram_fini(struct diagram *diagram)
{
    callgraph_fini(&diagram->graph);
    vec_fini(&diagram->nodes);
    vec_fini(&diagram->arcs);
    strings_fini(&diagram->notes);
}

char *diagram_figures(const struct diagram *diagram, const struct entry *node,
                      const char *line_break)
{
    const struct query *query = diagram->query;
    AUTO(strings_fini) string_vec lines = {0};
    if (query_counts_calls(query, node->function))
        strings_add(&lines, "%s call%s%s", text_count(node->calls).text, plural(node->calls),
                    counted_mark(query, node->function));
    if (trace_has(query->trace, HAS_TIMES) && !query_is_untimed(query, node->function)) {
        strings_add(&lines, "total %s ns", text_count(node->total_ns).text);
        strings_add(&lines, "self %s ns", text_count(node->self_ns).text);
    }
    if (sampling_period_ns(query->trace) && !query_is_untimed(query, node->function))
        strings_add(
            &lines, "\u00b1 %s",
            text_duration(sampling_error_ns(sampling_period_ns(query->trace), node->self_ns)).text);
    return strings_join(&lines, line_break);
}

struct short_text diagram_color(const struct diagram *diagram, const struct entry *node)
{
    double heat = sqrt((double)node->self_ns / (double)MAX(diagram->graph.total_ns, 1));
    struct short_text color;
    snprintf(color.text, sizeof color.text, "#ff%02x%02x", (int)(250 - 150 * heat),
             (int)(245 - 195 * heat));
    return color;
}
