// The Trace Event format's JSON object, with a complete ("X") event for each call.
#include <inttypes.h>
#include <stdio.h>

#include "views/common/table.h"
#include "views/export/export.h"

struct chrome {
    char place[64]; // The members that name the thread.
    size_t place_size;
    char *metrics[LIMIT_COUNTERS]; // Their names, as JSON strings.
    char *tracks[LIMIT_COUNTERS];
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

static void write_arguments(struct slicing *slicing, const struct slice *slice)
{
    const struct chrome *chrome = slicing->context;
    struct out *out = slicing->out;
    const char *lead = ",\"args\":{";
    const char *remark = slice_remark(slice);
    if (remark) {
        out_format(out, "%s\"remark\":\"%s\"", lead, remark);
        lead = ",";
    }
    for (size_t i = 0; i < COUNT_OF(slice->values); i++) {
        if (!slice->values[i])
            continue;
        AUTO_FREE char *quoted = json_quote(slice->values[i]);
        out_format(out, "%s\"%s\":%s", lead, slice_value_keys[i], quoted);
        lead = ",";
    }
    for (size_t i = 0; i < slicing->query->metrics.count; i++) {
        uint64_t count = counter_deltas_count(slice->deltas, i, OF_TOTAL);
        if (count == COUNT_UNKNOWN)
            continue;
        out_text(out, lead);
        out_text(out, chrome->metrics[i]);
        out_char(out, ':');
        out_number(out, count);
        lead = ",";
    }
    if (!lead[1])
        out_char(out, '}');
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

static void close_slice(struct slicing *slicing, const struct slice *slice)
{
    const struct chrome *chrome = slicing->context;
    struct out *out = slicing->out;
    out_text(out, ",\n{\"ph\":\"X\",\"name\":");
    if (slice->deltas)
        out_text(out, slicing->quoted_labels[slice->function]);
    else
        out_format(out, "\"%s\",\"cat\":\"wait\"", wait_name(slice->opened));
    out_bytes(out, chrome->place, chrome->place_size);
    write_microseconds(out, slice->start_ns);
    out_text(out, ",\"dur\":");
    write_microseconds(out, slice->end_ns - slice->start_ns);
    if (slice->deltas)
        write_arguments(slicing, slice);
    out_char(out, '}');
    if (slice_is_number(slicing->query, slice)) {
        open_counter(slicing, slicing->quoted_labels[slice->function], slice->start_ns);
        out_format(out, "%s}}", slice->values[0]);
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
    json_strings(&json, "notes", &notes);
    json_close(&json, '}');
    out_text(slicing->out, "}\n");
}

struct error *chrome_export(struct query *query, const struct export_options *options,
                            struct out *out)
{
    static const struct slice_format format = {
        .has_waits = true,
        .begin = begin,
        .begin_thread = begin_thread,
        .close = close_slice,
        .count = write_count,
        .end = end,
    };
    struct chrome chrome = {0};
    for (size_t i = 0; i < query->metrics.count; i++)
        chrome.metrics[i] = json_quote(query->metrics.items[i].keys[OF_TOTAL]);
    struct error *error = slices_write(query, &format, &chrome, options->slices, out);
    for (size_t i = 0; i < query->metrics.count; i++) {
        free(chrome.metrics[i]);
        free(chrome.tracks[i]);
    }
    return error;
}
