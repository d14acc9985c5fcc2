#include "views/common/event_lines.h"

#include <inttypes.h>

#include "query/timeline.h"

enum line_kind { LINE_ENTRY, LINE_EXIT, LINE_EVENT };

struct line {
    uint64_t number;
    enum line_kind kind;
    const char *name;
    uint64_t address;
    uint64_t tid;
    uint64_t duration_ns; // Or COUNT_UNKNOWN.
    const struct step *step;
};

static void write_flat(const struct line *it, struct out *out)
{
    out_format(out, "[%" PRIu64 "] ", it->number);
    if (it->kind == LINE_EVENT)
        out_format(out, "!!! %" PRIu64 ": %s", it->tid, it->name);
    else
        out_format(out, "%s %" PRIu64 "/%" PRIu32 ": ip (%s),",
                   it->kind == LINE_ENTRY ? "==>" : "<==", it->tid, it->step->depth, it->name);
    out_format(out, " time (%" PRIu64, it->step->time_ns);
    if (it->duration_ns != COUNT_UNKNOWN)
        out_format(out, ":%" PRIu64, it->duration_ns);
    out_text(out, ")\n");
}

static void write_dump(const struct line *it, struct out *out)
{
    enum { SECOND_NS = 1000000000 };
    static const char *const kinds[] = {"entry", "exit ", "event"};
    const struct step *step = it->step;
    AUTO_FREE char *lead =
        string_format("%" PRIu64 ".%09" PRIu64 " %6" PRIu64 ":", step->time_ns / SECOND_NS,
                      step->time_ns % SECOND_NS, it->tid);
    out_format(out, "%s [%s] %s(%" PRIx64 ") depth: %" PRIu32, lead, kinds[it->kind], it->name,
               it->address, step->depth);
    if (it->kind != LINE_EVENT && event_remark(step->kind))
        out_format(out, " (%s)", event_remark(step->kind));
    out_char(out, '\n');
    if (step_values(step))
        out_format(out, "%s [%s] %s\n", lead, it->kind == LINE_EXIT ? "retval" : "args ",
                   step_values(step));
}

void event_lines_write(const struct query *query, enum event_lines_layout layout, struct out *out)
{
    AUTO(timeline_drop) struct timeline *timeline = timeline_new(query, false, NULL);
    uint64_t count = 0;
    for (const struct step *step; !out->failure && (step = timeline_next(timeline));) {
        const struct function_record *function = &query->functions.items[step->function];
        struct line line = {.kind = LINE_EVENT,
                            .name = query->names[step->function].line_text,
                            .address = function->address,
                            .tid = query_thread(query, step->thread)->tid,
                            .duration_ns = COUNT_UNKNOWN,
                            .step = step};
        if (event_is_mark(step->kind)) {
            line.name = wait_name(step->kind);
            line.duration_ns = step->total_ns;
        } else if (function_is_event(function)) {
            if (!event_opens(step->kind))
                continue;
        } else if (event_opens(step->kind)) {
            line.kind = LINE_ENTRY;
        } else {
            line.kind = LINE_EXIT;
            line.duration_ns = query_call_ns(query, step->function, step->total_ns);
        }
        line.number = count++;
        (layout == EVENT_LINES_FLAT ? write_flat : write_dump)(&line, out);
    }
}
