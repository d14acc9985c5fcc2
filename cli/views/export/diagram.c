#include "views/export/diagram.h"

#include <math.h>
#include <stdio.h>

// Mermaid refuses over 500 edges or 50,000 characters.
enum {
    DEFAULT_ARCS = 200,
    DEFAULT_BYTES = 45000,
    NODE_BYTES = 130,
    ARC_BYTES = 40,
    NAME_LIMIT_LETTERS = 100
};

char *diagram_name(const struct entry *node)
{
    AUTO(free_pointer) char *brief = demangle_abridge(node->label);
    return text_cut(brief, NAME_LIMIT_LETTERS);
}

// At most what a node takes as Mermaid text, where each sign is written as a code.
static size_t node_bytes(const struct entry *node)
{
    AUTO(free_pointer) char *name = diagram_name(node);
    size_t size = NODE_BYTES;
    for (const char *at = name; *at; at++)
        size += diagram_is_plain(*at) ? 1 : sizeof "#126";
    return size;
}

void diagram_init(struct diagram *diagram, struct query *query, struct percentage least)
{
    *diagram = (struct diagram){0};
    struct callgraph *graph = &diagram->graph;
    callgraph_init(graph, query);
    AUTO(free_pointer) bool *drawn = NEW_ARRAY(bool, graph->function_count);
    size_t size_bytes = 0;
    size_t kept = 0;
    VEC_EACH(arc, &graph->arcs.all) { // The longest come first.
        if (least.given ? (unsigned __int128)arc->total_ns * 1000000 <
                              (unsigned __int128)graph->total_ns * least.millionths
                        : kept == DEFAULT_ARCS || size_bytes > DEFAULT_BYTES)
            break;
        uint32_t ends[] = {arc->caller, arc->callee};
        for (size_t i = arc->caller == ARC_NO_CALLER; i < COUNT_OF(ends); i++) {
            if (!drawn[ends[i]]) {
                VEC_PUSH(&diagram->nodes, &graph->functions[ends[i]]);
                size_bytes += node_bytes(&graph->functions[ends[i]]);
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
                   text_duration(graph->arcs.all.items[kept].total_ns).text);
    AUTO(strings_fini) string_vec notes = query_notes(query);
    VEC_EACH(note, &notes)
        VEC_PUSH(&diagram->notes, text_printable(*note));
}

void diagram_fini(struct diagram *diagram)
{
    callgraph_fini(&diagram->graph);
    vec_fini(&diagram->nodes);
    vec_fini(&diagram->arcs);
    strings_fini(&diagram->notes);
}

char *diagram_figures(const struct entry *node, const char *line_break)
{
    return string_format("%s call%s%stotal %s ns%sself %s ns", text_count(node->calls).text,
                         plural(node->calls), line_break, text_count(node->total_ns).text,
                         line_break, text_count(node->self_ns).text);
}

struct short_text diagram_color(const struct diagram *diagram, const struct entry *node)
{
    double heat = sqrt((double)node->self_ns / (double)MAX(diagram->graph.total_ns, 1));
    struct short_text color;
    snprintf(color.text, sizeof color.text, "#ff%02x%02x", (int)(250 - 150 * heat),
             (int)(245 - 195 * heat));
    return color;
}
