// The part of a call graph that is small enough to draw, for Graphviz and Mermaid.
#pragma once

#include <ctype.h>

#include "analysis/callgraph.h"
#include "base/text.h"
#include "views/export/export.h"

struct diagram {
    const struct query *query;
    struct callgraph graph;
    VEC(const struct entry *) nodes;
    arc_vec arcs;     // Each has a caller.
    string_vec notes; // Printable.
};

// Keeps the arcs that take the `least` share of the time. Unless that is given, it keeps the
// longest ones that Mermaid takes by default, and that dot lays out in seconds.
void diagram_init(struct diagram *diagram, struct query *query, struct percentage least);
void diagram_fini(struct diagram *diagram);

// A node's label, cut short and numbered if it is long.
char *diagram_name(const struct diagram *diagram, const struct entry *node);

// Its calls and times, with `line_break` between the lines.
char *diagram_figures(const struct diagram *diagram, const struct entry *node,
                      const char *line_break);

// "#rrggbb": from white to red, with its share of the self time.
struct short_text diagram_color(const struct diagram *diagram, const struct entry *node);

// Whether a byte of a name means nothing to Mermaid, or to the Markdown and HTML in its labels.
static inline bool diagram_is_plain(char c)
{
    return isalnum((uint8_t)c) || c == ' ' || (uint8_t)c >= 0x80;
}
