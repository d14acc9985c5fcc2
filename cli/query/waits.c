#include "query/waits.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "trace/decoder.h"

static uint64_t id_in(uint64_t id, size_t first, size_t count)
{
    return id && id < count - first ? first + id : 0;
}

struct reading {
    const struct trace *trace;
    uint64_t from_ns;
    uint64_t to_ns;
    bool only_unfinished; // Chunks that have none are skipped.
};

static void read_waits(struct reading it, wait_taker *take, void *context)
{
    const struct trace *trace = it.trace;
    AUTO(unpacker_fini) struct unpacker unpacker = {0};
    AUTO(vec_fini) byte_vec bytes = {0};
    VEC_EACH(chunk, &trace->wait_chunks) {
        struct trace_part part = trace_part_at(trace, chunk->info.thread);
        if (chunk->info.start_ns > it.to_ns || chunk->info.end_ns < it.from_ns ||
            (it.only_unfinished && !chunk->info.end_depth) ||
            !unpack_rows(&unpacker, part.fd, chunk, &bytes))
            continue;
        uint64_t previous_ns = 0;
        for (struct cursor rows = cursor_over(&bytes); cursor_left(&rows) && !rows.failed;) {
            struct wait_row row;
            wait_row_get(&rows, &row, &previous_ns);
            if (rows.failed || row.kind >= WAIT_KIND_COUNT ||
                (it.only_unfinished && !(row.flags & WAIT_IS_UNFINISHED)) ||
                (row.flags & WAIT_IS_SUM ? it.from_ns || it.to_ns != UINT64_MAX
                                         : !wait_row_clip(&row, it.from_ns, it.to_ns)))
                continue;
            row.thread = id_in(row.thread, part.first_thread, trace->threads.count);
            row.waker = id_in(row.waker, part.first_thread, trace->threads.count);
            row.path = id_in(row.path, part.first_path, trace->paths.count);
            row.waker_path = id_in(row.waker_path, part.first_path, trace->paths.count);
            row.object = id_in(row.object, part.first_object, trace->objects.count);
            take(context, &row);
        }
    }
}

void waits_within(const struct query *query, uint64_t from_ns, uint64_t to_ns, wait_taker *take,
                  void *context)
{
    read_waits((struct reading){query->trace, from_ns, to_ns, false}, take, context);
}

void waits_unfinished(const struct query *query, wait_taker *take, void *context)
{
    read_waits((struct reading){query->trace, 0, UINT64_MAX, true}, take, context);
}

struct choosing {
    const struct query *query;
    wait_taker *take;
    void *context;
};

static void choose(void *opaque, const struct wait_row *row)
{
    const struct choosing *it = opaque;
    const struct query *query = it->query;
    const struct path_verdict *verdict = &query->wait_paths[row->path].verdict;
    if (row->kind >= WAIT_READY || !row->count || !query->threads[row->thread] ||
        !toggles_are_on_at(&query->toggles, row->end_ns) ||
        !path_verdict_keeps(verdict, row->flags & WAIT_IS_SUM ? 0 : row->wait_ns) ||
        (query->options->no_outer && query->from_ns && wait_start_ns(row) == query->from_ns))
        return;
    if (!*query->found)
        *query->found = true;
    it->take(it->context, row);
}

void waits_each(const struct query *query, wait_taker *take, void *context)
{
    waits_within(query, query->from_ns, query->to_ns, choose,
                 &(struct choosing){query, take, context});
}

char *waits_object_name(const struct query *query, uint64_t object)
{
    return text_printable(
        object < query->trace->objects.count ? query->trace->objects.items[object].name : "");
}

char *waits_describe_waker(const struct query *query, enum wait_kind kind, uint32_t thread,
                           uint32_t path, bool has_failed)
{
    const char *verb = wait_is_for_lock(kind) ? has_failed ? "held" : "released"
                       : kind == WAIT_CONDITION || kind == WAIT_SEMAPHORE ? "signalled"
                       : kind == WAIT_JOIN || kind == WAIT_CHILD          ? "ended"
                                                                          : "woken";
    uint32_t function = query->wait_paths[path].unhidden.id;
    AUTO_FREE char *label = query_thread_label(query, thread);
    return string_format("%s by thread %s%s%s", verb, label, function ? " in " : "",
                         function ? query->names[function].line_label : "");
}

struct wait_result waits_read_result(const struct query *query, const byte_vec *bytes)
{
    const struct trace *trace = query->trace;
    struct wait_result result = wait_result_get(bytes);
    result.waker = id_in(result.waker, 0, trace->threads.count);
    result.waker_path = id_in(result.waker_path, 0, trace->paths.count);
    result.wake_ns = MAX(result.wake_ns, trace->first_ns);
    return result;
}

char *waits_describe_value(const struct wait_result *result)
{
    const char *name = result->value < 0 && result->value > INT16_MIN
                           ? strerrorname_np((int)-result->value)
                           : NULL;
    return name ? string_copy(name) : string_format("%" PRId64, result->value);
}

char *waits_describe_cause(const struct query *query, uint64_t object,
                           const struct wait_result *result)
{
    const struct trace *trace = query->trace;
    if (!result->waker)
        return NULL;
    enum wait_kind kind =
        object && object < trace->objects.count ? trace->objects.items[object].kind : WAIT_OTHER;
    AUTO_FREE char *waker =
        waits_describe_waker(query, kind, result->waker, result->waker_path, result->value < 0);
    return string_format("%s%s at %s%s%s", waker, result->is_inferred ? " (inferred)" : "",
                         text_duration(result->wake_ns - trace->first_ns).text,
                         result->hold_ns ? ", held for " : "",
                         result->hold_ns ? text_duration(result->hold_ns).text : "");
}
