// A tree has a node for each path, and recursion can make a new path of almost every call.
// Collapsing sends a call of a row that is already open to the node of the outermost such call:
//
//     main > a > b > a > c        becomes        main > a > b    and    main > a > c
//
// Nodes hold only self figures, so no time counts twice, and workers' trees can simply be added up.
// Paths can still be too many: then each tree folds the new ones (see tree.h), and the query warns.
#include "analysis/paths.h"

#include "analysis/attribute_counts.h"
#include "base/text.h"
#include "query/parallel.h"

enum { INVERSION_LIMIT_STEPS = 200000000 };

// What a worker knows about the open calls of one row.
struct open_row {
    uint32_t count;
    uint32_t node; // Of the outermost.
};

// A tree that one worker is filling.
struct growth {
    struct tree tree;
    struct open_row *open;
};

struct worker {
    struct growth inside; // Everything, if there is no focus.
    struct growth outside;
};

struct job {
    const struct path_options *options;
    struct worker *workers;
};

static inline struct node *descend(struct growth *growth, struct call *call, uint32_t parent,
                                   bool collapse, uint64_t calls)
{
    struct open_row *open = &growth->open[call->row];
    bool recursive = open->count++ && collapse;
    if (!recursive)
        open->node = tree_child(&growth->tree, parent, call->row);
    call->node = open->node;
    struct node *node = &growth->tree.nodes.items[call->node];
    if (recursive) {
        node->recursive_calls += calls;
        node->greatest_depth = MAX(node->greatest_depth, open->count);
    }
    return node;
}

static inline void open_inside(struct growth *growth, struct call *call, uint32_t parent,
                               bool collapse, uint64_t calls)
{
    descend(growth, call, parent, collapse, calls)->calls += calls;
}

static inline void close_inside(struct growth *growth, const struct call *call,
                                const struct counter_deltas *deltas)
{
    if (deltas->width)
        counts_add(tree_counts(&growth->tree, call->node), deltas->self, deltas->width);
    growth->open[call->row].count--;
    growth->tree.nodes.items[call->node].self_ns += call_self_ns(call);
}

static void walk_all(void *context, size_t index, struct walker *walker)
{
    const struct job *job = context;
    const uint32_t *row_of = job->options->rows->of_function;
    const bool collapse = job->options->collapse;
    struct growth *growth = &job->workers[index].inside;
    if (job->options->thread_rows)
        walker->calls.items[0].node = tree_child_anyhow(
            &growth->tree, TREE_ROOT, job->options->thread_rows[walker->decoder.range.thread]);
    WALK_EACH(event, walker) {
        if (event_opens(event->kind)) {
            struct call *call = walker_open(walker, event);
            call->row = row_of[event->function];
            open_inside(growth, call, call[-1].node, collapse, walker_calls(walker, call));
        } else {
            close_inside(growth, walker_close(walker, event), &walker->deltas);
        }
    }
}

static void reach_focus(struct tree *approaches, const struct call *call,
                        const struct walker *walker)
{
    const struct counter_deltas *deltas = &walker->deltas;
    uint32_t index = tree_child(approaches, call[-1].node, call->row);
    approaches->nodes.items[index].calls += walker_calls(walker, call);
    approaches->nodes.items[index].self_ns += call->total_ns;
    counts_add(tree_counts(approaches, index), deltas->total, deltas->width);
}

static void walk_focused(void *context, size_t index, struct walker *walker)
{
    const struct job *job = context;
    const struct path_options *options = job->options;
    struct worker *worker = &job->workers[index];
    size_t depth = 0; // Counted from the outermost call in focus.
    WALK_EACH(event, walker) {
        if (event_opens(event->kind)) {
            struct call *call = walker_open(walker, event);
            call->row = options->rows->of_function[event->function];
            if (depth || options->focus[event->function])
                open_inside(&worker->inside, call, depth++ ? call[-1].node : TREE_ROOT,
                            options->collapse, walker_calls(walker, call));
            else
                descend(&worker->outside, call, call[-1].node, options->collapse,
                        walker_calls(walker, call));
            continue;
        }
        const struct call *call = walker_close(walker, event);
        if (!depth) {
            worker->outside.open[call->row].count--;
            continue;
        }
        close_inside(&worker->inside, call, &walker->deltas);
        if (--depth == 0)
            reach_focus(&worker->outside.tree, call, walker);
    }
}

static void growth_init(struct growth *growth, const struct tree *like, const struct rows *rows)
{
    tree_init(&growth->tree, like->node_limit, like->width);
    growth->open = NEW_ARRAY(struct open_row, rows->examples.count);
}

static void growth_finish(struct growth *growth, struct tree *into)
{
    if (into)
        tree_absorb(into, &growth->tree);
    tree_fini(&growth->tree);
    free(growth->open);
}

static void warn_if_folded(struct query *query, const struct tree *tree)
{
    if (tree && tree->folded)
        query_warn(query,
                   "there are more than %s call paths; the rest are under " TREE_FOLDED_NAME
                   ", without their callers; narrow the trace with {include} or {max_depth}",
                   text_count(tree->node_limit).text);
}

static void prepare(struct tree *tree, const struct query *query)
{
    if (tree && !tree->nodes.count)
        tree_init(tree, TREE_NODE_LIMIT, query->metrics.count);
}

void paths_collect(struct query *query, struct path_options options, struct tree *tree,
                   struct tree *approaches)
{
    AUTO(rows_fini) struct rows functions = {0};
    rows_init(&functions, query, BY_FUNCTION);
    options.rows = options.rows ? options.rows : &functions;
    prepare(tree, query);
    prepare(approaches, query);
    size_t count = parallel_worker_count(query);
    AUTO_FREE struct worker *workers = NEW_ARRAY(struct worker, count);
    for (size_t i = 0; i < count; i++) {
        growth_init(&workers[i].inside, tree, options.rows);
        growth_init(&workers[i].outside, tree, options.rows);
    }
    parallel_walk(query, WALK_PIECES, options.focus ? walk_focused : walk_all,
                  &(struct job){&options, workers});
    for (size_t i = 0; i < count; i++) {
        growth_finish(&workers[i].inside, tree);
        growth_finish(&workers[i].outside, approaches);
    }
    attribute_counts(query, &options, false, tree);
    if (approaches && options.focus)
        attribute_counts(query, &options, true, approaches);
    warn_if_folded(query, tree);
    warn_if_folded(query, approaches);
}

static bool has_figures(const struct tree *tree, uint32_t node)
{
    bool found = tree->nodes.items[node].calls || tree->nodes.items[node].self_ns;
    for (size_t i = 0; i < tree->width; i++)
        found |= tree_counts(tree, node)[i] != 0;
    return found;
}

struct error *paths_invert(struct query *query, const struct tree *tree, struct tree *inverted)
{
    prepare(inverted, query);
    const struct node *nodes = tree->nodes.items;
    AUTO_FREE uint32_t *depths = NEW_ARRAY(uint32_t, tree->nodes.count);
    uint64_t steps = 0;
    for (size_t i = 1; i < tree->nodes.count; i++) {
        depths[i] = depths[nodes[i].parent] + 1;
        steps += has_figures(tree, i) ? depths[i] : 0;
    }
    if (steps > INVERSION_LIMIT_STEPS)
        return error_new(
            "the call paths have %s frames in all, and turning them round takes at most %s; "
            "narrow the trace with {include} or {max_depth}, or collapse recursion",
            text_count(steps).text, text_count(INVERSION_LIMIT_STEPS).text);

    for (size_t i = 1; i < tree->nodes.count; i++) {
        if (!has_figures(tree, i))
            continue;
        uint32_t end = TREE_ROOT;
        for (uint32_t at = i; at != TREE_ROOT; at = nodes[at].parent) {
            // At the limit, a path stops short rather than lose the row that it is about.
            bool is_full = inverted->nodes.count >= inverted->node_limit;
            if (is_full && at != i && !tree_find(inverted, end, nodes[at].row))
                break;
            end = tree_child_anyhow(inverted, end, nodes[at].row);
            struct node *node = &inverted->nodes.items[end];
            node->calls += nodes[i].calls;
            node->greatest_depth = MAX(node->greatest_depth, nodes[at].greatest_depth);
            node->recursive_calls += at == i ? nodes[i].recursive_calls : 0;
        }
        inverted->nodes.items[end].self_ns += nodes[i].self_ns;
        counts_add(tree_counts(inverted, end), tree_counts(tree, i), tree->width);
    }
    if (inverted->nodes.count >= inverted->node_limit)
        query_warn(query, "there are more than %s paths of callers; the rest are cut short",
                   text_count(inverted->node_limit).text);
    return NULL;
}
