// The call tree.
#pragma once

#include "analysis/tree.h"
#include "query/query.h"
#include "views/common/table.h"

// What `graph` and `diff --graph` share.
struct tree_options {
    bool no_collapse;
    struct percentage least;
};

extern const struct option_group tree_option_group;

struct graph_options {
    struct tree_options tree;
    bool callers;
    char *weight;
    string_vec fields;
    bool source_lines;
    int format; // An enum output_format.
};

struct graph;

// Reads the trace. `function` is a pattern, or NULL. Borrows all three.
struct error *graph_new(struct query *query, const struct graph_options *options,
                        const char *function, struct graph **out);
void graph_free(struct graph *graph);
DEFINE_DROP(graph, graph_free)

void graph_write(struct graph *graph, struct out *out);

// What follows the name of a node that recursive calls were collapsed into, or "".
char *graph_describe_recursion(const struct node *node);
