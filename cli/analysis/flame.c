#include "analysis/flame.h"

#include "analysis/paths.h"
#include "analysis/wait_stacks.h"
#include "base/text.h"

struct flame_row flame_row_of(const struct flame *flame, uint32_t node)
{
    uint32_t row = flame->tree.nodes.items[node].row;
    if (node == TREE_ROOT)
        return (struct flame_row){"all", FRAME_THREAD};
    return row == TREE_FOLDED_ROW ? (struct flame_row){TREE_FOLDED_NAME, FRAME_FOLDED}
                                  : flame->rows.items[row];
}

// A run's tids mean nothing in another, so in a comparison threads go by their names.
static uint32_t *add_thread_rows(struct flame *flame, const struct query *query,
                                 struct intern *names)
{
    uint32_t *rows = NEW_ARRAY(uint32_t, query->trace->threads.count);
    size_t first = flame->rows.count - names->strings.count;
    VEC_EACH(range, &query->ranges) {
        AUTO_FREE char *name = flame->old_path
                                   ? text_printable(query_thread(query, range->thread)->name)
                                   : query_thread_label(query, range->thread);
        rows[range->thread] = first + intern_add(names, name);
        if (rows[range->thread] == flame->rows.count)
            VEC_PUSH(&flame->rows, {TAKE(name), FRAME_THREAD});
    }
    return rows;
}

static void collect_waits(struct flame *flame, struct query *query, const struct rows *rows,
                          struct intern *labels, struct tree *tree)
{
    const struct flame_options *options = flame->options;
    size_t first = flame->rows.count - labels->strings.count;
    wait_stacks_collect(
        query,
        (struct wait_stack_options){.weight = flame->weight.of_waits,
                                    .rows = rows ? rows->of_function : NULL,
                                    .first_label = first,
                                    .chain = options->chain,
                                    .collapse = options->collapse,
                                    .threads = options->per_thread
                                                   ? flame->old_path ? BY_THREAD_NAME : BY_THREAD
                                                   : WITHOUT_THREADS},
        tree, labels);
    while (flame->rows.count < first + labels->strings.count)
        VEC_PUSH(&flame->rows,
                 {string_copy(labels->strings.items[flame->rows.count - first]), FRAME_THREAD});
}

// Moves each node's waiting into children of its own.
static void separate_waits(struct flame *flame)
{
    struct tree *tree = &flame->tree;
    size_t blocked = flame->query->metrics.first_state + 1;
    size_t first_row = flame->rows.count;
    VEC_PUSH(&flame->rows, {string_copy(wait_name(EVENT_BLOCKED)), FRAME_BLOCKED});
    VEC_PUSH(&flame->rows, {string_copy(wait_name(EVENT_PREEMPTED)), FRAME_PREEMPTED});
    for (size_t node = tree->nodes.count - 1; node > TREE_ROOT; node--) {
        for (size_t state = 0; state < 2; state++) {
            uint64_t ns = tree_counts(tree, node)[blocked + state];
            if (!ns || ns > tree->nodes.items[node].self_ns)
                continue;
            uint32_t child = tree_child_anyhow(tree, node, first_row + state);
            tree_counts(tree, node)[blocked + state] = 0;
            tree->nodes.items[node].self_ns -= ns;
            tree->nodes.items[child].self_ns = tree_counts(tree, child)[blocked + state] = ns;
        }
    }
}

static struct error *collect(struct flame *flame, struct query *query, const struct rows *rows,
                             struct intern *thread_names, struct tree *tree)
{
    const struct flame_options *options = flame->options;
    AUTO_FREE uint32_t *thread_rows = options->per_thread && !flame->weight.of_waits
                                          ? add_thread_rows(flame, query, thread_names)
                                          : NULL;
    if (flame->weight.of_waits)
        collect_waits(flame, query, rows, thread_names, tree);
    else
        paths_collect(
            query,
            (struct path_options){.rows = rows,
                                  .collapse = options->collapse,
                                  .focus = NULL,
                                  .thread_rows = thread_rows,
                                  .repeats_counts = !options->reverse && !flame->weight.is_calls},
            tree, NULL);
    if (options->hot_cold)
        separate_waits(flame);
    if (!options->reverse)
        return NULL;
    AUTO(tree_fini) struct tree forward = *tree;
    *tree = (struct tree){0};
    return paths_invert(query, &forward, tree);
}

static struct flame_values weigh(const struct flame *flame, struct query *query,
                                 const struct tree *tree, struct weight weight)
{
    size_t count = tree->nodes.count;
    struct flame_values values = {tree_weights(tree, weight), NEW_ARRAY(uint64_t, count)};
    query_warn_of_unknown_counts(query, values.own, count);
    for (size_t i = 1; i < count; i++) {
        const struct node *node = &tree->nodes.items[i];
        values.own[i] = values.own[i] == COUNT_UNKNOWN ? 0 : values.own[i];
        if (weight.is_calls && flame->options->reverse && node->parent) // These are totals already.
            values.own[node->parent] -= node->calls;
    }
    memcpy(values.totals, values.own, count * sizeof *values.own);
    tree_accumulate(tree, values.totals);
    return values;
}

static void values_fini(struct flame_values *values)
{
    free(values->own);
    free(values->totals);
}

static void weigh_all(struct flame *flame)
{
    flame->widths = weigh(flame, flame->query, &flame->tree, flame->weight);
    flame->times = weigh(flame, flame->query, &flame->tree, (struct weight){0});
}

struct error *flame_load(struct flame *flame, struct query *query,
                         const struct flame_options *options)
{
    *flame = (struct flame){.query = query, .options = options};
    if (options->hot_cold && (options->weight || options->chain))
        return error_new("{hot_cold} shows all the time, running or waiting; leave out %s",
                         options->weight ? "{weight}" : "{chain}");
    if (options->hot_cold)
        TRY(error_within(trace_require(query->trace, HAS_STATES), "{hot_cold}"));
    TRY(wait_stacks_parse_weight(query, options->weight, options->chain, &flame->weight));
    for (size_t id = 0; id < query->functions.count; id++)
        VEC_PUSH(&flame->rows, {string_copy(query->names[id].label), FRAME_FUNCTION});
    AUTO(intern_fini) struct intern thread_names = {0};
    TRY(collect(flame, query, NULL, &thread_names, &flame->tree));
    if (options->hot_cold)
        flame->waits = weigh(flame, query, &flame->tree,
                             (struct weight){.is_calls = false,
                                             .first_metric = query->metrics.first_state + 1,
                                             .metric_count = 2});
    weigh_all(flame);
    return NULL;
}

static void add_old_side(struct flame *flame, struct query *query, const struct tree *tree,
                         struct weight weight)
{
    flame->tree.node_limit = SIZE_MAX;
    AUTO_FREE uint32_t *moved = tree_merge_nodes(&flame->tree, tree);
    AUTO(values_fini) struct flame_values values = weigh(flame, query, tree, weight);
    size_t count = flame->tree.nodes.count;
    flame->old_widths =
        (struct flame_values){NEW_ARRAY(uint64_t, count), NEW_ARRAY(uint64_t, count)};
    for (size_t i = 0; i < tree->nodes.count; i++) {
        flame->old_widths.own[moved[i]] = values.own[i];
        flame->old_widths.totals[moved[i]] = values.totals[i];
    }
}

struct error *flame_load_diff(struct flame *flame, struct comparison *comparison,
                              const struct flame_options *options)
{
    struct diff_side *sides = comparison->sides;
    *flame = (struct flame){
        .query = sides[SIDE_NEW].query, .options = options, .old_path = sides[SIDE_OLD].path};
    if (options->hot_cold)
        return error_new("{old_side} and {hot_cold} both choose the colours; try {old_side} with "
                         "{weight}=off-cpu");
    TRY(comparison_require_traces(comparison, "{old_side}"));
    VEC_EACH(match, &comparison->matches)
        VEC_PUSH(&flame->rows, {string_copy(match->label), FRAME_FUNCTION});
    AUTO(intern_fini) struct intern thread_names = {0};
    AUTO(tree_fini) struct tree old_tree = {0};
    struct tree *trees[] = {&old_tree, &flame->tree};
    struct weight weights[SIDE_COUNT];
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        struct query *query = sides[side].query;
        struct rows rows = {comparison->match_of[side],
                            .examples.count = comparison->matches.count};
        TRY(error_within(
            wait_stacks_parse_weight(query, options->weight, options->chain, &weights[side]), "%s",
            sides[side].path));
        flame->weight = weights[side];
        TRY(collect(flame, query, &rows, &thread_names, trees[side]));
    }
    if (weights[SIDE_OLD].is_calls != weights[SIDE_NEW].is_calls ||
        !weights[SIDE_OLD].metric_count != !weights[SIDE_NEW].metric_count)
        return error_new("{old_side}: only one of the two has times; add {weight}=calls");
    add_old_side(flame, sides[SIDE_OLD].query, &old_tree, weights[SIDE_OLD]);
    weigh_all(flame);

    // The new side's query speaks for itself.
    AUTO(strings_fini) string_vec notes = {0};
    comparison_add_side_notes(comparison, SIDE_OLD, true, &notes);
    comparison_add_differences(comparison, &notes);
    VEC_EACH(note, &notes)
        query_warn(flame->query, "%s", *note);
    return NULL;
}

void flame_fini(struct flame *flame)
{
    tree_fini(&flame->tree);
    VEC_EACH(row, &flame->rows)
        free(row->name);
    vec_fini(&flame->rows);
    values_fini(&flame->widths);
    values_fini(&flame->times);
    values_fini(&flame->waits);
    values_fini(&flame->old_widths);
}
