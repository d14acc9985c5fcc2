#include "views/family.h"

#include <inttypes.h>

#include "views/common/counts.h"
#include "views/common/frame.h"
#include "views/common/modes.h"
#include "views/common/outline.h"

// A node's row is a process's id, or a thread's with this bit set.
#define THREAD_BIT 0x80000000U

struct family {
    const struct trace *trace;
    const struct metrics *metrics;
    struct tree tree;
    uint64_t *totals_ns; // These go by node, and include descendants.
    uint64_t *calls;
    uint64_t *counts[LIMIT_COUNTERS];
    bool *wanted;
    bool has_choice; // Of columns, so there are more to choose from.
};

// A child of vfork or posix_spawn is first heard of after its exec, with only its parent's pid.
static void add_nodes(struct family *family, const struct profile *profile)
{
    const struct trace *trace = family->trace;
    AUTO_FREE uint32_t *nodes = NEW_ARRAY(uint32_t, trace->processes.count);
    AUTO(map_fini) struct map by_pid = {0};
    for (uint32_t id = 1; id < trace->processes.count; id++) {
        const struct process_record *process = &trace->processes.items[id];
        uint32_t parent = process->parent ? process->parent : map_get(&by_pid, process->parent_pid);
        nodes[id] = tree_child_anyhow(&family->tree, nodes[parent], id);
        map_put(&by_pid, process->pid, id);
    }
    for (uint32_t id = 0; id < trace->threads.count; id++) {
        const struct totals *totals = &profile->threads[id];
        if (!totals->seen)
            continue;
        uint32_t parent = nodes[trace->threads.items[id].record.process];
        uint32_t node = tree_child_anyhow(&family->tree, parent, THREAD_BIT | id);
        family->tree.nodes.items[node].self_ns = totals->total_ns;
        family->tree.nodes.items[node].calls = totals->calls;
        counts_add(tree_counts(&family->tree, node), totals->counts, family->tree.width);
    }
}

static void add_up(struct family *family)
{
    const struct tree *tree = &family->tree;
    family->totals_ns = tree_totals(tree, (struct weight){0});
    family->calls = tree_totals(tree, (struct weight){.is_calls = true});
    for (size_t k = 0; k < tree->width; k++)
        family->counts[k] = tree_totals(
            tree, (struct weight){.is_calls = false, .first_metric = k, .metric_count = 1});
    family->wanted = NEW_ARRAY(bool, tree->nodes.count);
    for (size_t i = tree->nodes.count - 1; i > TREE_ROOT; i--) {
        family->wanted[i] |= (tree->nodes.items[i].row & THREAD_BIT) != 0;
        family->wanted[tree->nodes.items[i].parent] |= family->wanted[i];
    }
}

static void put_figures(void *context, struct outline_line line, struct table *table)
{
    const struct family *family = context;
    uint64_t total_ns = outline_sum(line, family->totals_ns);
    table_put(table, "total_ns", "Total time", time_value(family->trace, total_ns));
    table_put(table, "total_percent", "Total %",
              time_share_value(family->trace, total_ns, *family->totals_ns));
    table_put(table, "calls", "Calls", value_number(outline_sum(line, family->calls)));
    for (size_t k = 0; k < family->metrics->count; k++) {
        const struct metric *metric = &family->metrics->items[k];
        table_put(table, metric->keys[OF_TOTAL], metric->titles[OF_TOTAL],
                  count_value(metric, outline_sum(line, family->counts[k])));
    }
    if (!family->has_choice)
        return;
    const struct node *node = &family->tree.nodes.items[*line.nodes];
    bool is_thread = node->row & THREAD_BIT;
    table_put(table, "self_ns", "Self time",
              is_thread ? time_value(family->trace, node->self_ns) : value_none(""));
    table_put(table, "tid", "TID",
              is_thread
                  ? value_number(family->trace->threads.items[node->row & ~THREAD_BIT].record.tid)
                  : value_none(""));
}

static char *describe(void *context, struct outline_line line, struct table *json)
{
    const struct family *family = context;
    uint32_t row = family->tree.nodes.items[*line.nodes].row;
    const struct thread_record *thread =
        row & THREAD_BIT ? &family->trace->threads.items[row & ~THREAD_BIT].record : NULL;
    const struct process_record *process =
        &family->trace->processes.items[thread ? thread->process : row];
    const char *kind = thread ? "thread" : "process";
    AUTO_FREE char *name = text_printable(thread ? thread->name : process->command);
    if (!json)
        return string_format("%s %" PRIu64 ": %s", kind, thread ? thread->tid : process->pid, name);
    table_put(json, "kind", "", value_text(kind));
    table_put(json, "pid", "", value_number(process->pid));
    table_put(json, "tid", "", thread ? value_number(thread->tid) : value_none(""));
    table_put(json, "name", "", table_keep(json, TAKE(name)));
    return NULL;
}

struct error *family_choose(const struct query *query, const string_vec *fields, string_vec *keys)
{
    static const struct outline_field known[] = {{"total", "total_ns"}, {"total%", "total_percent"},
                                                 {"self", "self_ns"},   {"calls", "calls"},
                                                 {"tid", "tid"},        {0}};
    return fields->count ? outline_choose(fields, known, &query->metrics,
                                          "total_ns,total_percent,calls", keys)
                         : NULL;
}

void family_write(const struct query *query, const string_vec *keys, enum output_format format,
                  struct out *out)
{
    AUTO(profile_fini) struct profile profile;
    profile_init_plain(&profile, query);
    struct family family = {.trace = query->trace,
                            .metrics = &query->metrics,
                            .has_choice = keys->count && format == FORMAT_TEXT};
    tree_init(&family.tree, SIZE_MAX, query->metrics.count);
    add_nodes(&family, &profile);
    add_up(&family);
    struct outline outline = {
        .tree = &family.tree,
        .weights = family.totals_ns,
        .wanted = family.wanted,
        .keeps_order = true,
        .title = "Task",
        .keys = family.has_choice ? keys : NULL,
        .context = &family,
        .figures = put_figures,
        .name = describe,
    };
    if (format == FORMAT_JSON) {
        struct json json = frame_open_json(query, out);
        outline_write_json(&outline, &json, "nodes");
        frame_close_json(query, &json);
    } else {
        outline_write_text(&outline, out);
    }
    tree_fini(&family.tree);
    free(family.totals_ns);
    free(family.calls);
    for (size_t k = 0; k < LIMIT_COUNTERS; k++)
        free(family.counts[k]);
    free(family.wanted);
}
