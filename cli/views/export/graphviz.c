// The call graph in the DOT language. A node's id is its function's label.
#include "views/common/modes.h"
#include "views/export/diagram.h"

// In a label, '&' would start an entity.
static void write_escaped(struct out *out, const char *text, bool is_label)
{
    enum { PIECE_BYTES = 4000 }; // dot refuses longer strings, but joins them.
    for (size_t i = 0, piece = 0; text[i]; i++) {
        if (++piece > PIECE_BYTES && (text[i] & 0xc0) != 0x80) {
            out_text(out, "\" + \"");
            piece = 0;
        }
        if (text[i] == '"' || text[i] == '\\')
            out_char(out, '\\');
        out_char(out, text[i]);
        if (text[i] == '&' && is_label)
            out_text(out, "amp;");
    }
}

static void write_id(struct out *out, const char *lead, const struct entry *node)
{
    out_format(out, "%s\"", lead);
    write_escaped(out, node->label, false);
    out_char(out, '"');
}

struct error *graphviz_export(struct query *query, const struct export_options *options,
                              struct out *out)
{
    AUTO(diagram_fini) struct diagram diagram;
    diagram_init(&diagram, query, options->least);
    out_text(out, "digraph calls {\n  label = \"");
    VEC_EACH(note, &diagram.notes) {
        write_escaped(out, *note, true);
        out_text(out, "\\l\" + \"");
    }
    out_text(out, "\"\n  fontname = \"sans-serif\"\n"
                  "  node [shape = box, style = \"filled,rounded\", fontname = \"sans-serif\"]\n"
                  "  edge [fontname = \"sans-serif\"]\n");
    VEC_EACH(node, &diagram.nodes) {
        AUTO_FREE char *name = diagram_name(&diagram, *node);
        AUTO_FREE char *figures = diagram_figures(&diagram, *node, "\\n");
        write_id(out, "  ", *node);
        out_text(out, " [label = \"");
        write_escaped(out, name, true);
        out_format(out, "\\n%s\", fillcolor = \"%s\"]\n", figures,
                   diagram_color(&diagram, *node).text);
    }
    VEC_EACH(place, &diagram.arcs) {
        const struct arc *arc = *place;
        write_id(out, "  ", &diagram.graph.functions[arc->caller]);
        write_id(out, " -> ", &diagram.graph.functions[arc->callee]);
        out_format(out, " [label = \"%s\"",
                   value_display(calls_value(query, arc->callee, arc->calls)).text);
        if (trace_has(query->trace, HAS_TIMES))
            out_format(out, ", tooltip = \"%s ns\", penwidth = %.1f",
                       text_count(arc->total_ns).text,
                       1 + 3 * (double)arc->total_ns / (double)MAX(diagram.graph.total_ns, 1));
        out_text(out, "]\n");
    }
    out_text(out, "}\n");
    return NULL;
}
