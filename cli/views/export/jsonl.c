// A JSON object a line for each call, in the order in which the calls of each thread end.
#include "console/json.h"
#include "views/export/export.h"

static inline void write_number(struct out *out, const char *lead, uint64_t number)
{
    out_text(out, lead);
    if (number == COUNT_UNKNOWN)
        out_text(out, "null");
    else
        out_number(out, number);
}

static void write_remark(struct out *out, const char *key, enum event_kind kind)
{
    if (event_remark(kind))
        out_format(out, ",\"%s\":\"%s\"", key, event_remark(kind));
}

static void close_slice(struct slicing *slicing, const struct slice *slice)
{
    const struct query *query = slicing->query;
    const struct thread_record *thread = query_thread(query, slicing->thread);
    struct out *out = slicing->out;
    write_number(out, "{\"id\":", slice->id);
    write_number(out, ",\"parent_id\":", slice->parent_id ? slice->parent_id : COUNT_UNKNOWN);
    write_number(out, ",\"pid\":", query->trace->processes.items[thread->process].pid);
    write_number(out, ",\"tid\":", thread->tid);
    write_number(out, ",\"depth\":", slice->depth);
    out_text(out, ",\"function\":");
    out_text(out, slicing->quoted_labels[slice->function]);
    write_number(out, ",\"start_ns\":", slice->start_ns);
    write_number(out, ",\"end_ns\":", slice->end_ns);
    uint64_t unknown = query_is_untimed(query, slice->function) ? COUNT_UNKNOWN : 0;
    write_number(out, ",\"total_ns\":", query_call_ns(query, slice->function, slice->total_ns));
    write_number(out, ",\"self_ns\":", query_call_ns(query, slice->function, slice->self_ns));
    if (trace_has(query->trace, HAS_COARSE_CLOCK))
        write_number(out, ",\"tick_ns\":", trace_tick_ns(query->trace));
    char *const *leads = slicing->context;
    for (size_t i = 0; i < 2 * query->metrics.count; i++)
        write_number(out, leads[i], counter_deltas_count(slice->deltas, i / 2, i % 2) | unknown);
    for (size_t i = 0; i < COUNT_OF(slice->values); i++) {
        AUTO_FREE char *quoted = slice->values[i] ? json_quote(slice->values[i]) : NULL;
        if (quoted)
            out_format(out, ",\"%s\":%s", slice_value_keys[i], quoted);
    }
    write_remark(out, "opened", slice->opened);
    write_remark(out, "closed", slice->closed);
    out_text(out, "}\n");
}

struct error *jsonl_export(struct query *query, const struct export_options *options,
                           struct out *out)
{
    static const struct slice_format format = {.has_own_durations = true,
                                               .is_table = true,
                                               .has_function_field = true,
                                               .close = close_slice};
    AUTO(strings_fini) string_vec leads = {0};
    for (size_t i = 0; i < 2 * query->metrics.count; i++) {
        AUTO_FREE char *key = json_quote(query->metrics.items[i / 2].keys[i % 2]);
        strings_add(&leads, ",%s:", key);
    }
    return slices_write(query, &format, leads.items, options->slices, out);
}
