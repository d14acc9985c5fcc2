// The callgrind format, for KCachegrind and callgrind_annotate.
//
// Readers add up the calls of a function to get its inclusive cost, so a call costs nothing here
// while another of that function is open. The sums are then those of `report`.
#include <ctype.h>
#include <inttypes.h>

#include "analysis/callgraph.h"
#include "base/intern.h"
#include "views/common/modes.h"
#include "views/export/export.h"

enum name_kind { NAME_OBJECT, NAME_FILE, NAME_FUNCTION, NAME_KIND_COUNT };

struct callgrind {
    const struct query *query;
    struct out *out;
    bool has_times; // Else the first cost is calls.
    struct intern names[NAME_KIND_COUNT];
    uint64_t totals[LIMIT_COUNTERS];
};

// A name is given once, with a number that stands for it from then on.
static void write_name(struct callgrind *callgrind, const char *key, enum name_kind kind,
                       const char *name)
{
    struct intern *names = &callgrind->names[kind];
    size_t known = names->strings.count;
    name = name[strspn(name, " ")] ? name : "???";
    uint32_t index = intern_add(names, name);
    out_format(callgrind->out, index == known ? "%s=(%u) %s\n" : "%s=(%u)\n", key, index + 1, name);
}

// A callee is in its caller's object and file unless it says otherwise.
static void write_place(struct callgrind *callgrind, uint32_t function, const uint32_t *caller)
{
    const struct query *query = callgrind->query;
    const struct function_record *records = query->functions.items;
    AUTO_FREE char *module =
        text_printable(query->trace->modules.items[records[function].module].path);
    if (!caller || records[*caller].module != records[function].module)
        write_name(callgrind, caller ? "cob" : "ob", NAME_OBJECT, module);
    if (!caller || strcmp(records[*caller].file, records[function].file) != 0)
        write_name(callgrind, caller ? "cfi" : "fl", NAME_FILE, query->names[function].file);
}

static void write_costs(const struct callgrind *callgrind, uint64_t ns, const uint64_t *counts)
{
    out_format(callgrind->out, " %" PRIu64, ns);
    for (size_t i = 0; i < callgrind->query->metrics.count; i++)
        out_format(callgrind->out, " %" PRIu64, counts[i] == COUNT_UNKNOWN ? 0 : counts[i]);
    out_char(callgrind->out, '\n');
}

static void write_call(struct callgrind *callgrind, const struct arc *arc)
{
    const struct function_record *records = callgrind->query->functions.items;
    uint32_t caller = arc->caller == ARC_NO_CALLER ? arc->callee : arc->caller;
    if (arc->caller == ARC_NO_CALLER) {
        write_place(callgrind, caller, NULL);
        write_name(callgrind, "fn", NAME_FUNCTION, "<spontaneous>");
    }
    write_place(callgrind, arc->callee, &caller);
    write_name(callgrind, "cfn", NAME_FUNCTION, callgrind->query->names[arc->callee].label);
    out_format(callgrind->out, "calls=%" PRIu64 " %" PRIu64 "\n%" PRIu64, MAX(arc->calls, 1),
               records[arc->callee].line, records[caller].line);
    write_costs(callgrind, callgrind->has_times ? arc->outermost_ns : arc->calls, arc->counts);
}

static void write_function(struct callgrind *callgrind, const struct entry *entry)
{
    size_t width = callgrind->query->metrics.count;
    uint64_t counts[LIMIT_COUNTERS] = {0};
    VEC_EACH(arc, &entry->callers)
        if (width)
            counts_add(counts, (*arc)->counts + width, width);
    for (size_t i = 0; i < width; i++)
        callgrind->totals[i] += counts[i] == COUNT_UNKNOWN ? 0 : counts[i];
    out_char(callgrind->out, '\n');
    write_place(callgrind, entry->function, NULL);
    write_name(callgrind, "fn", NAME_FUNCTION, entry->label);
    out_number(callgrind->out, callgrind->query->functions.items[entry->function].line);
    write_costs(callgrind, callgrind->has_times ? entry->self_ns : entry->calls, counts);
    VEC_EACH(arc, &entry->callees)
        write_call(callgrind, *arc);
}

// An event's short name is a letter, and then letters and digits.
static char *short_name(const struct metrics *metrics, size_t index)
{
    byte_vec name = {0};
    bool starts_word = true;
    for (const char *at = metrics->items[index].name; *at; at++) {
        if (isalpha((uint8_t)*at) || (name.count && isdigit((uint8_t)*at)))
            VEC_PUSH(&name, starts_word ? toupper(*at) : *at);
        starts_word = !isalnum((uint8_t)*at);
    }
    return bytes_take_string(&name);
}

static void write_header(const struct query *query, struct out *out)
{
    AUTO_FREE char *command = text_printable(query->trace->run.command);
    out_format(out, "# callgrind format\nversion: 1\ncreator: ftrace-c\ncmd: %s\n", command);
    AUTO(strings_fini) string_vec notes = query_notes(query);
    modes_add_remarks(query->trace, &notes);
    VEC_EACH(note, &notes) {
        AUTO_FREE char *printable = text_printable(*note);
        out_format(out, "desc: Note: %s\n", printable);
    }
    bool has_times = trace_has(query->trace, HAS_TIMES);
    out_format(out, "positions: line\nevent: %s\n",
               has_times ? "ns : Time in nanoseconds" : "Calls : Calls");
    AUTO(intern_fini) struct intern events = {0};
    intern_add(&events, has_times ? "ns" : "Calls");
    for (size_t i = 0; i < query->metrics.count; i++) {
        AUTO_FREE char *name = short_name(&query->metrics, i);
        AUTO_FREE char *numbered = string_format("event%zu", i + 1);
        if (!*name || intern_add(&events, name) != i + 1)
            intern_add(&events, numbered);
        out_format(out, "event: %s : %s\n", VEC_LAST(&events.strings),
                   query->metrics.items[i].name);
    }
    AUTO_FREE char *list = strings_join(&events.strings, " ");
    out_format(out, "events: %s\n", list);
}

struct error *callgrind_export(struct query *query, UNUSED const struct export_options *options,
                               struct out *out)
{
    AUTO(callgraph_fini) struct callgraph graph;
    callgraph_init(&graph, query);
    uint64_t uncalled = 0;
    VEC_EACH(arc, &graph.arcs.all) {
        uncalled += !arc->calls;
        query_warn_of_unknown_counts(query, arc->counts, 2 * query->metrics.count);
    }
    if (uncalled)
        query_warn(query,
                   "the format needs a call on each arc, so it has 1 in place of 0 on %s arc%s "
                   "whose calls began earlier or have no hook",
                   text_count(uncalled).text, plural(uncalled));

    struct callgrind callgrind = {
        .query = query, .out = out, .has_times = trace_has(query->trace, HAS_TIMES)};
    write_header(query, out);
    out_char(out, '\n');

    VEC_EACH(arc, &graph.arcs.all)
        if (arc->caller == ARC_NO_CALLER)
            write_call(&callgrind, arc);
    VEC_EACH(entry, &graph.entries)
        if ((*entry)->label)
            write_function(&callgrind, *entry);
    out_text(out, "\ntotals:");
    write_costs(&callgrind, callgrind.has_times ? graph.total_ns : graph.calls, callgrind.totals);
    for (int kind = 0; kind < NAME_KIND_COUNT; kind++)
        intern_fini(&callgrind.names[kind]);
    return NULL;
}
