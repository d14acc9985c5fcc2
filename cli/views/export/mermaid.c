// The call graph as a Mermaid flowchart.
#include <inttypes.h>

#include "views/export/diagram.h"

static void write_escaped(struct out *out, const char *text)
{
    for (; *text; text++) {
        if (diagram_is_plain(*text))
            out_char(out, *text);
        else
            out_format(out, "#%d;", *text);
    }
}

struct error *mermaid_export(struct query *query, const struct export_options *options,
                             struct out *out)
{
    AUTO(diagram_fini) struct diagram diagram;
    diagram_init(&diagram, query, options->least);
    out_text(out, "flowchart TB\n");
    VEC_EACH(node, &diagram.nodes) {
        AUTO_FREE char *name = diagram_name(&diagram, *node);
        AUTO_FREE char *figures = diagram_figures(&diagram, *node, "<br>");
        out_format(out, "  f%" PRIu32 "[\"", (*node)->function);
        write_escaped(out, name);
        out_format(out, "<br>%s\"]\n  style f%" PRIu32 " fill:%s,color:#000\n", figures,
                   (*node)->function, diagram_color(&diagram, *node).text);
    }
    VEC_EACH(arc, &diagram.arcs)
        out_format(out, "  f%" PRIu32 " -->|%" PRIu64 "| f%" PRIu32 "\n", (*arc)->caller,
                   (*arc)->calls, (*arc)->callee);
    VEC_EACH(note, &diagram.notes) {
        out_format(out, "  note%td>\"", note - diagram.notes.items);
        write_escaped(out, *note);
        out_text(out, "\"]\n");
    }
    return NULL;
}
