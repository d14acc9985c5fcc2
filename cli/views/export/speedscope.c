// speedscope's own JSON, with an "evented" profile for each thread.
#include <inttypes.h>

#include "views/common/table.h"
#include "views/export/export.h"

static void begin(struct slicing *slicing)
{
    const struct query *query = slicing->query;
    out_text(slicing->out, "{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\","
                           "\"exporter\":\"ftrace-c\",\"shared\":");
    struct json json;
    json_init(&json, slicing->out, JSON_COMPACT);
    json_open(&json, "frames", '[');
    for (size_t id = 0; id < query->functions.count; id++) {
        if (!slicing->numbers[id])
            continue;
        json_open(&json, NULL, '{');
        json_string(&json, "name", query->names[id].label);
        if (*query->names[id].file) {
            json_string(&json, "file", query->names[id].file);
            json_number(&json, "line", query->functions.items[id].line);
        }
        json_close(&json, '}');
    }
    json_close(&json, ']');
    json_close(&json, '}');
    out_text(slicing->out, ",\"profiles\":[");
}

static void begin_thread(struct slicing *slicing)
{
    AUTO_FREE char *name = query_thread_label(slicing->query, slicing->thread);
    AUTO_FREE char *quoted = json_quote(name);
    out_format(slicing->out,
               "%s\n{\"type\":\"evented\",\"unit\":\"nanoseconds\",\"name\":%s,\"events\":[",
               slicing->thread_count ? "," : "", quoted);
}

static void write_event(struct slicing *slicing, char type, uint32_t function, uint64_t time_ns)
{
    struct out *out = slicing->out;
    if (slicing->item_count++)
        out_char(out, ',');
    out_text(out, "\n{\"type\":\"");
    out_char(out, type);
    out_text(out, "\",\"frame\":");
    out_number(out, slicing->numbers[function] - 1);
    out_text(out, ",\"at\":");
    out_number(out, time_ns);
    out_char(out, '}');
}

static void open_slice(struct slicing *slicing, const struct slice *slice)
{
    write_event(slicing, 'O', slice->function, slice->start_ns);
}

static void close_slice(struct slicing *slicing, const struct slice *slice)
{
    write_event(slicing, 'C', slice->function, slice->end_ns);
    *(uint64_t *)slicing->context = slice->end_ns;
}

static void end_thread(struct slicing *slicing)
{
    const struct query *query = slicing->query;
    out_format(slicing->out, "],\"startValue\":%" PRIu64 ",\"endValue\":%" PRIu64 "}",
               MAX(query->from_ns, query->trace->first_ns) - query->trace->first_ns,
               *(const uint64_t *)slicing->context);
}

// The format has no place for notes but the name.
static void end(struct slicing *slicing)
{
    AUTO(strings_fini) string_vec notes = query_notes(slicing->query);
    AUTO_FREE char *joined = strings_join(&notes, ". ");
    AUTO_FREE char *name = text_into_printable(
        string_format(*joined ? "%s (%s)" : "%s", slicing->query->trace->run.command, joined));
    AUTO_FREE char *quoted = json_quote(name);
    out_format(slicing->out, "],\"name\":%s}\n", quoted);
}

struct error *speedscope_export(struct query *query, const struct export_options *options,
                                struct out *out)
{
    static const struct slice_format format = {
        .lists_names = true,
        .begin = begin,
        .begin_thread = begin_thread,
        .open = open_slice,
        .close = close_slice,
        .end_thread = end_thread,
        .end = end,
    };
    uint64_t last_end_ns = 0;
    return slices_write(query, &format, &last_end_ns, options->slices, out);
}
