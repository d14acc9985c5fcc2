// Folded stacks, as flame graph tools take them: "main;a;b 123" a line.
#include "analysis/paths.h"
#include "analysis/wait_stacks.h"
#include "base/text.h"
#include "views/export/export.h"

// Every line repeats its whole path, so the size grows with the square of a recursion's depth.
#define FOLDED_LIMIT_BYTES 8000000000ULL

struct naming {
    const struct query *query;
    const struct rows *rows;
    const struct tree *tree;
    const struct intern *labels; // For the rows after those.
};

static const char *name_of(const struct naming *naming, uint32_t node)
{
    uint32_t row = naming->tree->nodes.items[node].row;
    size_t label = row - naming->rows->examples.count; // It wraps round for a function.
    if (label < naming->labels->strings.count)
        return naming->labels->strings.items[label];
    return row == TREE_FOLDED_ROW ? TREE_FOLDED_NAME
                                  : naming->query->names[naming->rows->examples.items[row]].text;
}

static int compare_names(const void *a, const void *b, void *naming)
{
    return strcmp(name_of(naming, *(const uint32_t *)a), name_of(naming, *(const uint32_t *)b));
}

// Paths whose weight is unavailable are left out.
static struct error *write_tree(struct naming naming, struct weight weight, uint64_t unit,
                                struct out *out)
{
    const struct tree *tree = naming.tree;
    const struct node *nodes = tree->nodes.items;
    AUTO_FREE uint64_t *weights = tree_weights(tree, weight);
    // The size of each node's path, with a separator after every name.
    AUTO_FREE uint64_t *path_sizes = NEW_ARRAY(uint64_t, tree->nodes.count);
    uint64_t total_bytes = 0;
    for (size_t i = 1; i < tree->nodes.count; i++) {
        path_sizes[i] = path_sizes[nodes[i].parent] + strlen(name_of(&naming, i)) + 1;
        weights[i] = weights[i] == COUNT_UNKNOWN ? 0 : weights[i] / unit;
        total_bytes += weights[i] ? path_sizes[i] : 0;
    }
    if (total_bytes > FOLDED_LIMIT_BYTES)
        return error_new("the folded stacks would take %s, and the limit is %s; limit their depth "
                         "with -D",
                         text_size(total_bytes).text, text_size(FOLDED_LIMIT_BYTES).text);

    AUTO(tree_order_fini) struct tree_order order;
    tree_order_init(&order, tree, compare_names, &naming);
    AUTO(vec_fini) byte_vec path = {0};
    for (size_t i = 1; i < tree->nodes.count && !out->failure; i++) {
        uint32_t node = order.nodes[i];
        path.count = path_sizes[nodes[node].parent];
        for (const char *at = name_of(&naming, node); *at; at++)
            VEC_PUSH(&path, *at == ';' ? ':' : *at); // The format has no quoting.
        if (weights[node] && path.items) {
            out_bytes(out, path.items, path.count);
            out_char(out, ' ');
            out_number(out, weights[node]);
            out_char(out, '\n');
        }
        VEC_PUSH(&path, ';');
    }
    return NULL;
}

struct error *folded_export(struct query *query, const struct export_options *options,
                            struct out *out)
{
    struct weight weight;
    TRY(wait_stacks_parse_weight(query, options->weight, options->chain, &weight));
    AUTO(rows_fini) struct rows rows;
    rows_init(&rows, query, BY_NAME);
    AUTO(tree_fini) struct tree tree = {0};
    AUTO(intern_fini) struct intern labels = {0};
    struct wait_stack_options of_waits = {.weight = weight.of_waits,
                                          .rows = rows.of_function,
                                          .first_label = rows.examples.count,
                                          .chain = options->chain};
    if (weight.of_waits)
        wait_stacks_collect(query, of_waits, &tree, &labels);
    else
        paths_collect(query, (struct path_options){.rows = &rows}, &tree, NULL);
    return write_tree((struct naming){query, &rows, &tree, &labels}, weight,
                      MAX(options->sample_ns, 1), out);
}
