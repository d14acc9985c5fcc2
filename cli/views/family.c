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
};

// A child of vfork or posix_spawn is first heard of after its exec, with only its parent's pid.
static void add_nodes(struct family *family, const struct profile *profile)
{
    const struct trace *trace = family->trace;
    AUTO(free_pointer) uint32_t *nodes = NEW_ARRAY(uint32_t, trace->processes.count);
    AUTO(map_fini) struct map by_pid = {0};
    for (uint32_t id = 1; id < trace->processes.count; id++) {
        const struct process_record *process = &trace->processes.items[id];
        uint32_t parent = process->parent ? process->parent : map_get(&by_pid, process->parent_pid);
        nodes[id] = tree_child_anyhow(&family->tree, nodes[parent], id);
        map_put(&by_pid, process->pid, id);
    }
    for (uint32_t id = 0; id < trace->threads.count; id++)
        if (profile->threads[id].seen)
            tree_child_anyhow(&family->tree, nodes[trace->threads.items[id].record.process],
                              THREAD_BIT | id);
}

static void add_up(struct family *family, const struct profile *profile)
{
    size_t count = family->tree.nodes.count;
    family->totals_ns = NEW_ARRAY(uint64_t, count);
    family->calls = NEW_ARRAY(uint64_t, count);
    family->wanted = NEW_ARRAY(bool, count);
    for (size_t i = count - 1; i > TREE_ROOT; i--) {
        const struct node *node = &family->tree.nodes.items[i];
        if (node->row & THREAD_BIT) {
            family->totals_ns[i] = profile->threads[node->row & ~THREAD_BIT].total_ns;
            family->calls[i] = profile->threads[node->row & ~THREAD_BIT].calls;
            family->wanted[i] = true;
        }
        family->wanted[node->parent] |= family->wanted[i];
    }
    tree_accumulate(&family->tree, family->totals_ns);
    tree_accumulate(&family->tree, family->calls);
    for (size_t k = 0; k < family->metrics->count; k++) {
        family->counts[k] = NEW_ARRAY(uint64_t, count);
        for (size_t i = 1; i < count; i++) {
            uint32_t row = family->tree.nodes.items[i].row;
            family->counts[k][i] =
                row & THREAD_BIT ? profile->threads[row & ~THREAD_BIT].counts[k] : 0;
        }
        tree_accumulate(&family->tree, family->counts[k]);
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
    AUTO(free_pointer) char *name = text_printable(thread ? thread->name : process->command);
    if (!json)
        return string_format("%s %" PRIu64 ": %s", kind, thread ? thread->tid : process->pid, name);
    table_put(json, "kind", "", value_text(kind));
    table_put(json, "pid", "", value_number(process->pid));
    table_put(json, "tid", "", thread ? value_number(thread->tid) : value_none(""));
    table_put(json, "name", "", table_keep(json, TAKE(name)));
    return NULL;
}

void family_write(const struct query *query, const struct profile *profile,
                  enum output_format format, struct out *out)
{
    struct family family = {.trace = query->trace, .metrics = &query->metrics};
    tree_init(&family.tree, SIZE_MAX, 0);
    add_nodes(&family, profile);
    add_up(&family, profile);
    struct outline outline = {
        .tree = &family.tree,
        .weights = family.totals_ns,
        .wanted = family.wanted,
        .keeps_order = true,
        .title = "Task",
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
