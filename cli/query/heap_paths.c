#include "query/heap_paths.h"

#include "base/map.h"
#include "trace/decoder.h"

void heap_changes_within(const struct trace *trace, uint64_t from_ns, uint64_t to_ns,
                         void (*take)(void *context, const struct heap_change *change),
                         void *context)
{
    AUTO(unpacker_fini) struct unpacker unpacker = {0};
    AUTO(vec_fini) byte_vec bytes = {0};
    VEC_EACH(chunk, &trace->heap_chunks) {
        if (chunk->info.start_ns > to_ns || chunk->info.end_ns < from_ns ||
            !unpack_rows(&unpacker, trace->fd, chunk, &bytes))
            continue;
        struct heap_change it = {0};
        for (struct cursor rows = cursor_over(&bytes); cursor_left(&rows) && !rows.failed;) {
            it.time_ns += unzigzag(cursor_varint(&rows));
            it.thread = cursor_varint(&rows);
            it.path = cursor_varint(&rows);
            it.bytes = (int64_t)unzigzag(cursor_varint(&rows));
            if (!rows.failed && it.time_ns >= from_ns && it.time_ns <= to_ns &&
                it.thread < trace->threads.count && it.path < trace->paths.count)
                take(context, &it);
        }
    }
}

struct balances {
    heap_record_vec records;
    struct map by_key;
    uint64_t sign;
};

static struct heap_record *balance_of(struct balances *all, uint32_t thread, uint32_t path)
{
    uint32_t found = map_get(&all->by_key, map_pair(thread, path));
    if (!found) {
        VEC_PUSH(&all->records, {thread, .path = path});
        map_put(&all->by_key, map_pair(thread, path), found = all->records.count);
    }
    return VEC_AT(&all->records, found - 1);
}

static void add_change(void *context, const struct heap_change *change)
{
    struct balances *all = context;
    balance_of(all, change->thread, change->path)->live_bytes += all->sign * change->bytes;
}

// A ring has lost its first changes, so it counts back from the end.
heap_record_vec heap_live_at(const struct trace *trace, uint64_t time_ns)
{
    bool goes_back = !trace_has(trace, HAS_START) || !trace_has(trace, HAS_TIMELINE) ||
                     (trace->ended && time_ns >= trace->last_ns);
    struct balances all = {.sign = goes_back ? -1 : 1};
    VEC_EACH(it, &trace->heap)
        balance_of(&all, it->thread, it->path)->live_bytes += goes_back ? it->live_bytes : 0;
    if (!goes_back)
        heap_changes_within(trace, 0, time_ns, add_change, &all);
    else if (time_ns < trace->last_ns)
        heap_changes_within(trace, time_ns + 1, UINT64_MAX, add_change, &all);
    map_fini(&all.by_key);
    VEC_EACH(it, &all.records)
        it->live_bytes = MAX((int64_t)it->live_bytes, 0);
    return all.records;
}

struct tour {
    const struct trace *trace;
    size_t width;
    event_vec *events;
    id_vec open; // Paths, outermost first.
    uint64_t values[LIMIT_COUNTERS];
};

static void close_down_to(struct tour *tour, size_t depth)
{
    for (; tour->open.count > depth; tour->open.count--)
        VEC_PUSH(tour->events, event_at(0, 0, EVENT_CUT, 0));
}

// A path's parent has a lower id, so those that are open are sorted.
static void go_to(struct tour *tour, uint32_t path)
{
    AUTO(vec_fini) id_vec rest = {0};
    size_t depth = tour->open.count;
    for (;; path = tour->trace->paths.items[path].parent) {
        while (depth && tour->open.items[depth - 1] > path)
            depth--;
        if (!path || (depth && tour->open.items[depth - 1] == path))
            break;
        VEC_PUSH(&rest, path);
    }
    close_down_to(tour, depth);
    while (rest.count) {
        VEC_PUSH(&tour->open, rest.items[--rest.count]);
        VEC_PUSH(tour->events, event_at(0, 0, EVENT_CARRY,
                                        tour->trace->paths.items[VEC_LAST(&tour->open)].function));
    }
}

static void visit(struct tour *tour, const struct heap_record *record)
{
    for (size_t i = 0; i < tour->width && record->path; i++) {
        uint64_t kind = tour->trace->counters[i].kind;
        uint64_t bytes = kind == COUNTER_PEAK   ? record->peak_bytes
                         : kind == COUNTER_LIVE ? record->live_bytes
                         : kind == COUNTER_LEAK ? record->leaked_bytes
                                                : 0;
        if (!bytes)
            continue;
        go_to(tour, record->path);
        VEC_PUSH(tour->events,
                 event_mark(0, 0, EVENT_COUNTER + i,
                            tour->values[i] = counter_value_add(tour->values[i], bytes)));
    }
}

// The place of each path in a walk round all of them, which keeps the events linear in the paths.
static uint32_t *number_paths(const struct trace *trace)
{
    const struct path_record *paths = trace->paths.items;
    AUTO_FREE uint32_t *sizes = NEW_ARRAY(uint32_t, trace->paths.count);
    AUTO_FREE uint32_t *used = NEW_ARRAY(uint32_t, trace->paths.count);
    uint32_t *places = NEW_ARRAY(uint32_t, trace->paths.count);
    for (size_t id = trace->paths.count; id-- > 1;)
        sizes[paths[id].parent] += ++sizes[id];
    for (size_t id = 1; id < trace->paths.count; id++) {
        places[id] = places[paths[id].parent] + 1 + used[paths[id].parent];
        used[paths[id].parent] += sizes[id];
    }
    return places;
}

static int compare_records(const void *left, const void *right, void *places)
{
    const struct heap_record *a = left;
    const struct heap_record *b = right;
    return a->thread != b->thread
               ? COMPARE(a->thread, b->thread)
               : COMPARE(((uint32_t *)places)[a->path], ((uint32_t *)places)[b->path]);
}

void heap_paths_init(struct heap_paths *paths, const struct trace *trace, size_t width,
                     uint64_t from_ns, uint64_t to_ns)
{
    bool wants_live = false;
    for (size_t i = 0; i < width; i++)
        wants_live |= trace->counters[i].kind == COUNTER_LIVE;
    AUTO(vec_fini)
    heap_record_vec records = wants_live ? heap_live_at(trace, to_ns) : (heap_record_vec){0};
    VEC_EACH(it, &trace->heap)
        VEC_PUSH(&records, {it->thread, it->path, it->peak_bytes,
                            .leaked_bytes = it->time_ns >= from_ns && it->time_ns <= to_ns &&
                                                    (it->time_ns || to_ns == UINT64_MAX)
                                                ? it->leaked_bytes
                                                : 0});
    AUTO_FREE uint32_t *places = number_paths(trace);
    VEC_SORT(&records, compare_records, places);
    VEC_RESIZE(&paths->of_threads, trace->threads.count);
    for (size_t i = 0; i < records.count;) {
        uint64_t thread = records.items[i].thread;
        struct tour tour = {trace, width, .events = &paths->of_threads.items[thread]};
        for (; i < records.count && records.items[i].thread == thread; i++)
            visit(&tour, &records.items[i]);
        close_down_to(&tour, 0);
        vec_fini(&tour.open);
    }
}

void heap_paths_fini(struct heap_paths *paths)
{
    VEC_EACH(events, &paths->of_threads)
        vec_fini(events);
    vec_fini(&paths->of_threads);
}
