#include "analysis/heap_series.h"

enum { OUTPUT_BYTES_A_SLOT = 2000, MOST_SLOTS = 20000 };

struct job {
    const struct query *query;
    uint64_t from_ns;
    uint64_t slot_ns;
    VEC(struct process_heap {
        struct heap_series series;
        struct heap_point now;
        struct heap_point highest; // In the slot of `now`.
        bool is_chosen;
    }) processes;
};

static struct process_heap *process_of(const struct job *job, uint32_t thread)
{
    return &job->processes.items[query_thread(job->query, thread)->process];
}

static void end_slot(struct process_heap *it)
{
    VEC_PUSH(&it->series.points, it->highest);
    if (it->now.bytes != it->highest.bytes)
        VEC_PUSH(&it->series.points, it->now);
}

static void take(void *context, const struct heap_change *change)
{
    const struct job *job = context;
    struct process_heap *it = process_of(job, change->thread);
    uint64_t time_ns = MAX(change->time_ns, it->now.time_ns);
    bool is_new = !it->series.points.count || (time_ns - job->from_ns) / job->slot_ns !=
                                                  (it->now.time_ns - job->from_ns) / job->slot_ns;
    if (is_new)
        end_slot(it);
    it->now = (struct heap_point){time_ns, MAX((int64_t)(it->now.bytes + change->bytes), 0)};
    it->highest = is_new || it->now.bytes > it->highest.bytes ? it->now : it->highest;
}

heap_series_vec heap_series_collect(const struct query *query, uint64_t output_bytes)
{
    const struct trace *trace = query->trace;
    heap_series_vec all = {0};
    uint64_t from_ns = MAX(query->from_ns, MAX(trace->first_ns, trace->end.whole_from_ns));
    uint64_t to_ns = MIN(query->to_ns, trace->last_ns);
    if (!trace->heap_chunks.count || from_ns >= to_ns)
        return all;
    uint64_t slot_count =
        MIN(output_bytes / OUTPUT_BYTES_A_SLOT / trace->processes.count + 1, MOST_SLOTS);
    struct job job = {query, from_ns, .slot_ns = (to_ns - from_ns) / slot_count + 1};
    VEC_RESIZE(&job.processes, trace->processes.count);
    AUTO(vec_fini) heap_record_vec at_start = heap_live_at(trace, from_ns);
    VEC_EACH(record, &at_start)
        process_of(&job, record->thread)->now.bytes += record->live_bytes;
    for (size_t id = 0; id < trace->threads.count; id++)
        process_of(&job, id)->is_chosen |= query->threads[id];
    VEC_EACH(it, &job.processes) {
        it->now.time_ns = from_ns;
        it->highest = it->now;
    }
    heap_changes_within(trace, from_ns + 1, to_ns, take, &job);
    VEC_EACH(it, &job.processes) {
        bool has_heap = it->series.points.count || it->now.bytes;
        end_slot(it);
        it->series.process = it - job.processes.items;
        if (has_heap && it->is_chosen)
            VEC_PUSH(&all, it->series);
        else
            vec_fini(&it->series.points);
    }
    vec_fini(&job.processes);
    return all;
}

void heap_series_fini(heap_series_vec *all)
{
    VEC_EACH(series, all)
        vec_fini(&series->points);
    vec_fini(all);
}
