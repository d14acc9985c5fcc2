// The Trace Event format's JSON object, with a complete ("X") event for each call.
//
// An event is written once its call ends, so callees come first. But readers sort by time and keep
// the file's order among equals, so a call that begins with its caller is held back until that one
// has been written.
#include <inttypes.h>
#include <stdio.h>

#include "views/common/table.h"
#include "views/export/export.h"

struct call_event {
    uint64_t id;
    uint64_t start_ns;
    uint64_t end_ns;
    const char *quoted_name;
    char *arguments; // The member with its comma, or NULL.
    bool is_instant;
};

struct chrome {
    VEC(struct call_event) held; // A call's descendants are the last.
    char place[64];              // The members that name the thread.
    size_t place_size;
    char *metrics[LIMIT_COUNTERS]; // Their names, as JSON strings.
    char *tracks[LIMIT_COUNTERS];
    char *waits[2]; // Their names with their category: blocked, and pre-empted.
};

static void write_microseconds(struct out *out, uint64_t ns)
{
    out_number(out, ns / 1000);
    char *fraction = out_claim(out, 4);
    unsigned part = ns % 1000;
    fraction[0] = '.';
    fraction[1] = (char)('0' + part / 100);
    fraction[2] = (char)('0' + part / 10 % 10);
    fraction[3] = (char)('0' + part % 10);
}

static void begin(struct slicing *slicing)
{
    out_text(slicing->out, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
}

static void write_name(struct slicing *slicing, const char *kind, const char *name)
{
    const struct chrome *chrome = slicing->context;
    AUTO_FREE char *printable = text_printable(name);
    AUTO_FREE char *quoted = json_quote(printable);
    out_format(slicing->out, "%s\n{\"ph\":\"M\",\"name\":\"%s\"%s0,\"args\":{\"name\":%s}}",
               slicing->thread_count || slicing->item_count++ ? "," : "", kind, chrome->place,
               quoted);
}

static void begin_thread(struct slicing *slicing)
{
    struct chrome *chrome = slicing->context;
    const struct query *query = slicing->query;
    const struct thread_record *thread = query_thread(query, slicing->thread);
    const struct process_record *process = &query->trace->processes.items[thread->process];
    chrome->place_size =
        snprintf(chrome->place, sizeof chrome->place,
                 ",\"pid\":%u,\"tid\":%u,\"ts\":", (unsigned)process->pid, (unsigned)thread->tid);
    write_name(slicing, "process_name", process->command);
    write_name(slicing, "thread_name", thread->name);
    for (size_t i = 0; i < query->metrics.count; i++) {
        // A counter belongs to a process, so its name must tell the threads apart.
        AUTO_FREE char *name =
            string_format("%s of %" PRIu64, query->metrics.items[i].name, thread->tid);
        free(chrome->tracks[i]);
        chrome->tracks[i] = json_quote(name);
    }
}

static void add_member(byte_vec *text, const char *quoted_key, const char *value)
{
    const char *parts[] = {text->count ? "," : ",\"args\":{", quoted_key, ":", value};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        bytes_append(text, parts[i], strlen(parts[i]));
}

static void add_text(byte_vec *text, const char *key, const char *value)
{
    if (!value)
        return;
    AUTO_FREE char *quoted_key = json_quote(key);
    AUTO_FREE char *quoted = json_quote(value);
    add_member(text, quoted_key, quoted);
}

static void add_number(byte_vec *text, const char *quoted_key, uint64_t number)
{
    char digits[sizeof "18446744073709551615"];
    char *first = digits + sizeof digits - 1;
    *first = 0;
    do // Several times faster than snprintf().
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    add_member(text, quoted_key, first);
}

static char *describe_arguments(const struct slicing *slicing, const struct slice *slice)
{
    const struct chrome *chrome = slicing->context;
    byte_vec text = {0};
    add_text(&text, "remark", slice_remark(slice));
    for (size_t i = 0; i < COUNT_OF(slice->values); i++)
        add_text(&text, slice_value_keys[i], slice->values[i]);
    add_text(&text, "waker", slice->cause);
    for (size_t i = 0; i < slicing->query->metrics.count; i++) {
        uint64_t count = counter_deltas_count(slice->deltas, i, OF_TOTAL);
        if (count != COUNT_UNKNOWN)
            add_number(&text, chrome->metrics[i], count);
    }
    if (!text.count)
        return NULL;
    VEC_PUSH(&text, '}');
    return bytes_take_string(&text);
}

// The caller writes the number, and closes two objects.
static void open_counter(struct slicing *slicing, const char *quoted_name, uint64_t time_ns)
{
    const struct chrome *chrome = slicing->context;
    struct out *out = slicing->out;
    out_text(out, ",\n{\"ph\":\"C\",\"name\":");
    out_text(out, quoted_name);
    out_bytes(out, chrome->place, chrome->place_size);
    write_microseconds(out, time_ns);
    out_text(out, ",\"args\":{\"count\":");
}

// Frees its arguments.
static void write_call(struct slicing *slicing, const struct call_event *call)
{
    const struct chrome *chrome = slicing->context;
    struct out *out = slicing->out;
    out_text(out, call->is_instant ? ",\n{\"ph\":\"i\",\"s\":\"t\",\"name\":"
                                   : ",\n{\"ph\":\"X\",\"name\":");
    out_text(out, call->quoted_name);
    out_bytes(out, chrome->place, chrome->place_size);
    write_microseconds(out, call->start_ns);
    if (!call->is_instant) {
        out_text(out, ",\"dur\":");
        write_microseconds(out, call->end_ns - call->start_ns);
    }
    if (call->arguments) {
        out_text(out, call->arguments);
        free(call->arguments);
    }
    out_char(out, '}');
}

COMPARATOR(compare_ids, struct call_event)
{
    return COMPARE(a->id, b->id);
}

// Writes what was held back for the call with this id, in the order in which the calls began.
static void release(struct slicing *slicing, uint64_t id)
{
    struct chrome *chrome = slicing->context;
    size_t end = chrome->held.count;
    while (chrome->held.count && VEC_LAST(&chrome->held).id > id)
        chrome->held.count--;
    if (end == chrome->held.count)
        return;
    struct call_event *first = chrome->held.items + chrome->held.count;
    qsort_r(first, end - chrome->held.count, sizeof *first, compare_ids, NULL);
    for (const struct call_event *call = first; call < chrome->held.items + end; call++)
        write_call(slicing, call);
}

// Each end of a flow must lie in a slice, and the waker may be in none.
static void write_flow(struct slicing *slicing, const struct slice *slice)
{
    const struct chrome *chrome = slicing->context;
    const struct thread_record *waker = query_thread(slicing->query, slice->waker);
    AUTO_FREE char *place = string_format(
        ",\"pid\":%u,\"tid\":%u,\"ts\":",
        (unsigned)slicing->query->trace->processes.items[waker->process].pid, (unsigned)waker->tid);
    uint64_t end_ns = slice->end_ns - (slice->end_ns > slice->start_ns);
    static const char *const phases[] = {"\"X\",\"dur\":0", "\"s\"", "\"f\",\"bp\":\"e\""};
    for (size_t i = 0; i < COUNT_OF(phases); i++) {
        bool is_end = i + 1 == COUNT_OF(phases);
        out_format(slicing->out,
                   ",\n{\"ph\":%s,\"name\":\"[wake]\",\"cat\":\"wake\",\"id\":%" PRIu64 "%s",
                   phases[i], slice->id, is_end ? chrome->place : place);
        write_microseconds(slicing->out, is_end ? end_ns : MIN(slice->wake_ns, end_ns));
        out_char(slicing->out, '}');
    }
}

static void close_slice(struct slicing *slicing, const struct slice *slice)
{
    struct chrome *chrome = slicing->context;
    struct call_event call = {
        .id = slice->id,
        .start_ns = slice->start_ns,
        .end_ns = slice->end_ns,
        .quoted_name = slice->deltas ? slicing->quoted_labels[slice->function]
                                     : chrome->waits[slice->opened - EVENT_BLOCKED],
        .arguments = slice->deltas ? describe_arguments(slicing, slice) : NULL,
        .is_instant = slice_is_instant(slicing->query, slice),
    };
    // A rehearsal measures each slice as it closes, and the order does not change the size.
    if (slice->begins_with_caller && !slicing->is_rehearsal) {
        VEC_PUSH(&chrome->held, call);
    } else {
        write_call(slicing, &call);
        release(slicing, slice->id);
    }
    if (slice->waker)
        write_flow(slicing, slice);
    if (slice_is_number(slicing->query, slice)) {
        open_counter(slicing, slicing->quoted_labels[slice->function], slice->start_ns);
        out_format(slicing->out, "%s}}", slice->values[0]);
    }
}

static void write_count(struct slicing *slicing, size_t metric, uint64_t time_ns, uint64_t count)
{
    open_counter(slicing, ((const struct chrome *)slicing->context)->tracks[metric], time_ns);
    out_number(slicing->out, count);
    out_text(slicing->out, "}}");
}

static void end(struct slicing *slicing)
{
    out_text(slicing->out, "\n],\"otherData\":");
    AUTO(strings_fini) string_vec notes = query_notes(slicing->query);
    struct json json;
    json_init(&json, slicing->out, JSON_COMPACT);
    json_string(&json, "command", slicing->query->trace->run.command);
    if (trace_has(slicing->query->trace, HAS_COARSE_CLOCK))
        json_number(&json, "tick_ns", trace_tick_ns(slicing->query->trace));
    json_strings(&json, "notes", &notes);
    json_close(&json, '}');
    out_text(slicing->out, "}\n");
}

struct error *chrome_export(struct query *query, const struct export_options *options,
                            struct out *out)
{
    static const struct slice_format format = {
        .has_waits = true,
        .too_deep = "in the file, but will not show there",
        .begin = begin,
        .begin_thread = begin_thread,
        .close = close_slice,
        .count = write_count,
        .end = end,
    };
    struct chrome chrome = {0};
    for (size_t i = 0; i < query->metrics.count; i++)
        chrome.metrics[i] = json_quote(query->metrics.items[i].keys[OF_TOTAL]);
    for (size_t i = 0; i < COUNT_OF(chrome.waits); i++)
        chrome.waits[i] = string_format("\"%s\",\"cat\":\"wait\"", wait_name(EVENT_BLOCKED + i));
    struct error *error = slices_write(query, &format, &chrome, options->slices, out);
    VEC_EACH(call, &chrome.held) // Left if a write failed.
        free(call->arguments);
    vec_fini(&chrome.held);
    for (size_t i = 0; i < COUNT_OF(chrome.waits); i++)
        free(chrome.waits[i]);
    for (size_t i = 0; i < query->metrics.count; i++) {
        free(chrome.metrics[i]);
        free(chrome.tracks[i]);
    }
    return error;
}
