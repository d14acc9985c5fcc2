#include "analysis/wait_stacks.h"

#include "base/text.h"
#include <string.h>

struct job {
    const struct query *query;
    struct wait_stack_options options;
    struct wait_sums sums;
    struct tree *tree;
    struct intern *labels;
    id_vec frames;
};

static void job_fini(struct job *job)
{
    wait_sums_fini(&job->sums);
    vec_fini(&job->frames);
}

static void take(void *context, const struct wait_row *row)
{
    struct job *job = context;
    enum wait_weight weight = job->options.weight;
    struct wait_row keyed = *row;
    if (weight >= WEIGHT_IO && (row->kind < WAIT_FILE || row->kind > WAIT_SOCKET))
        return;
    if (weight == WEIGHT_WAKEUP && !row->waker)
        return;
    if (weight == WEIGHT_WAKEUP && !job->options.chain)
        keyed.thread = keyed.path = 0;
    else if (!job->options.chain)
        keyed.waker = keyed.waker_path = 0;
    keyed.flags = 0;
    wait_sums_add(&job->sums, &keyed);
}

// Takes over the text.
static uint32_t add_label(struct job *job, uint32_t node, char *text)
{
    AUTO_FREE char *label = text;
    return tree_child(job->tree, node, job->options.first_label + intern_add(job->labels, label));
}

static char *thread_label(const struct job *job, uint32_t thread)
{
    return job->options.threads == BY_THREAD_NAME
               ? text_printable(query_thread(job->query, thread)->name)
               : query_thread_label(job->query, thread);
}

static uint32_t add_path(struct job *job, uint32_t node, uint32_t path, bool of_waker,
                         bool is_reversed)
{
    const struct query *query = job->query;
    job->frames.count = 0;
    for (; path; path = query->trace->paths.items[path].parent) {
        uint32_t function = query->trace->paths.items[path].function;
        if (of_waker ? !(query->rules.actions.items[function] & ACTION_HIDE)
                     : query->wait_paths[path].verdict.is_shown)
            VEC_PUSH(&job->frames, job->options.rows ? job->options.rows[function] : function);
    }
    uint32_t base = node;
    for (size_t i = 0; i < job->frames.count; i++) {
        uint32_t row = job->frames.items[is_reversed ? i : job->frames.count - 1 - i];
        uint32_t open = job->options.collapse ? node : base;
        while (open > base && job->tree->nodes.items[open].row != row)
            open = job->tree->nodes.items[open].parent;
        node = open > base ? open : tree_child(job->tree, node, row);
    }
    return node;
}

static void add_stack(struct job *job, const struct wait_row *sum)
{
    bool of_waker = job->options.weight == WEIGHT_WAKEUP && !job->options.chain;
    uint32_t node =
        job->options.threads
            ? add_label(job, TREE_ROOT, thread_label(job, of_waker ? sum->waker : sum->thread))
            : TREE_ROOT;
    node = add_path(job, node, of_waker ? sum->waker_path : sum->path, of_waker, false);
    AUTO_FREE char *object = waits_object_name(job->query, sum->object);
    node = add_label(
        job, node,
        string_format("[%s%s%s]", wait_kind_names[sum->kind], *object ? " " : "", object));
    if (job->options.chain && sum->waker) {
        AUTO_FREE char *name = text_printable(query_thread(job->query, sum->waker)->name);
        node = add_path(job, add_label(job, node, string_copy("--")), sum->waker_path, true, true);
        node = add_label(job, node, string_format("[thread %s]", name));
    }
    job->tree->nodes.items[node].self_ns +=
        job->options.weight == WEIGHT_IO_BYTES ? sum->bytes : sum->wait_ns;
    job->tree->nodes.items[node].calls += sum->count;
}

void wait_stacks_collect(struct query *query, struct wait_stack_options options, struct tree *tree,
                         struct intern *labels)
{
    AUTO(job_fini)
    struct job job = {.query = query, .options = options, .tree = tree, .labels = labels};
    tree_init(tree, TREE_NODE_LIMIT, query->metrics.count);
    waits_each(query, take, &job);
    VEC_EACH(sum, &job.sums.rows)
        add_stack(&job, sum);
    if (tree->folded)
        query_warn(query, "there are more than %s paths; the rest are under " TREE_FOLDED_NAME,
                   text_count(TREE_NODE_LIMIT).text);
}

struct error *wait_stacks_parse_weight(const struct query *query, const char *text, bool chain,
                                       struct weight *weight)
{
    static const char *const names[] = {"", "wait", "wakeup", "io", "io-bytes", NULL};
    int index = text ? 0 : chain;
    for (int i = WEIGHT_WAIT; text && names[i]; i++)
        index = strcmp(text, names[i]) == 0 ? i : index;
    if (!index && chain)
        return error_new("{chain} is about waits; give {weight} as wait, wakeup, io or io-bytes");
    struct error *error = index ? NULL : weight_parse(&query->metrics, text, weight);
    if (error && trace_has(query->trace, HAS_WAITS))
        return error_append(error, "; for waits, there are wait, wakeup, io and io-bytes");
    if (!index)
        return error;
    *weight = (struct weight){.of_waits = index};
    return trace_require(query->trace, HAS_WAITS);
}
