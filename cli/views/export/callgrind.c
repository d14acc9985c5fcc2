// The callgrind format, for KCachegrind and callgrind_annotate.
//
// Readers add up the calls of a function to get its inclusive cost, so a call costs nothing here
// while another of that function is open. The sums are then those of `report`.
#include <ctype.h>
#include <inttypes.h>

#include "analysis/callgraph.h"
#include "base/intern.h"
#include "base/text.h"
#include "views/export/export.h"

enum name_kind { NAME_OBJECT, NAME_FILE, NAME_FUNCTION, NAME_KIND_COUNT };

struct callgrind {
    const struct query *query;
    struct out *out;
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

// Gives the line at which the function starts.
static uint64_t write_place(struct callgrind *callgrind, uint32_t function, bool is_callee)
{
    const struct query *query = callgrind->query;
    uint32_t id = function == ARC_NO_CALLER ? 0 : function;
    const struct function_record *record = &query->trace->functions.items[id];
    AUTO(free_pointer)
    char *module = text_printable(query->trace->modules.items[record->module].path);
    write_name(callgrind, is_callee ? "cob" : "ob", NAME_OBJECT, module);
    write_name(callgrind, is_callee ? "cfi" : "fl", NAME_FILE, query->names[id].file);
    write_name(callgrind, is_callee ? "cfn" : "fn", NAME_FUNCTION,
               function == ARC_NO_CALLER ? "<spontaneous>" : query->names[id].label);
    return record->line;
}

static void write_costs(const struct callgrind *callgrind, uint64_t ns, const uint64_t *counts)
{
    out_format(callgrind->out, " %" PRIu64, ns);
    for (size_t i = 0; i < callgrind->query->measures.count; i++)
        out_format(callgrind->out, " %" PRIu64, counts[i] == COUNT_UNKNOWN ? 0 : counts[i]);
    out_char(callgrind->out, '\n');
}

static void write_call(struct callgrind *callgrind, const struct arc *arc, uint64_t caller_line)
{
    uint64_t line = write_place(callgrind, arc->callee, true);
    out_format(callgrind->out, "calls=%" PRIu64 " %" PRIu64 "\n%" PRIu64, MAX(arc->calls, 1), line,
               caller_line);
    write_costs(callgrind, arc->outermost_ns, arc->counts);
}

static void write_function(struct callgrind *callgrind, const struct entry *entry)
{
    size_t width = callgrind->query->measures.count;
    uint64_t counts[LIMIT_COUNTERS] = {0};
    VEC_EACH(arc, &entry->callers)
        if (width)
            counts_add(counts, (*arc)->counts + width, width);
    for (size_t i = 0; i < width; i++)
        callgrind->totals[i] += counts[i] == COUNT_UNKNOWN ? 0 : counts[i];
    out_char(callgrind->out, '\n');
    uint64_t line = write_place(callgrind, entry->function, false);
    out_number(callgrind->out, line);
    write_costs(callgrind, entry->self_ns, counts);
    VEC_EACH(arc, &entry->callees)
        write_call(callgrind, *arc, line);
}

// An event's short name is a letter, and then letters and digits.
static char *short_name(const struct measures *measures, size_t index)
{
    byte_vec name = {0};
    bool starts_word = true;
    for (const char *at = measures->items[index].name; *at; at++) {
        if (isalpha((uint8_t)*at) || (name.count && isdigit((uint8_t)*at)))
            VEC_PUSH(&name, starts_word ? toupper(*at) : *at);
        starts_word = !isalnum((uint8_t)*at);
    }
    return bytes_take_string(&name);
}

static void write_header(const struct query *query, struct out *out)
{
    AUTO(free_pointer) char *command = text_printable(query->trace->run.command);
    out_format(out, "# callgrind format\nversion: 1\ncreator: ftrace-c\ncmd: %s\n", command);
    AUTO(strings_fini) string_vec notes = query_notes(query);
    VEC_EACH(note, &notes) {
        AUTO(free_pointer) char *printable = text_printable(*note);
        out_format(out, "desc: Note: %s\n", printable);
    }
    out_text(out, "positions: line\nevent: ns : Time in nanoseconds\n");
    AUTO(intern_fini) struct intern events = {0};
    intern_add(&events, "ns");
    for (size_t i = 0; i < query->measures.count; i++) {
        AUTO(free_pointer) char *name = short_name(&query->measures, i);
        AUTO(free_pointer) char *numbered = string_format("event%zu", i + 1);
        if (!*name || intern_add(&events, name) != i + 1)
            intern_add(&events, numbered);
        out_format(out, "event: %s : %s\n", VEC_LAST(&events.strings),
                   query->measures.items[i].name);
    }
    AUTO(free_pointer) char *list = strings_join(&events.strings, " ");
    out_format(out, "events: %s\n", list);
}

struct error *callgrind_export(struct query *query, const struct export_options *options,
                               struct out *out)
{
    (void)options;
    AUTO(callgraph_fini) struct callgraph graph;
    callgraph_init(&graph, query);
    uint64_t uncalled = 0;
    VEC_EACH(arc, &graph.arcs.all) {
        uncalled += !arc->calls;
        query_warn_of_unknown_counts(query, arc->counts, 2 * query->measures.count);
    }
    if (uncalled)
        query_warn(query,
                   "the format needs a call on each arc, so it has 1 in place of 0 on %s "
                   "arc%s whose calls began before the range or a fork",
                   text_count(uncalled).text, plural(uncalled));

    struct callgrind callgrind = {query, .out = out};
    write_header(query, out);
    out_char(out, '\n');
    write_place(&callgrind, ARC_NO_CALLER, false);
    VEC_EACH(arc, &graph.arcs.all)
        if (arc->caller == ARC_NO_CALLER)
            write_call(&callgrind, arc, 0);
    VEC_EACH(entry, &graph.entries)
        if ((*entry)->label)
            write_function(&callgrind, *entry);
    out_text(out, "\ntotals:");
    write_costs(&callgrind, graph.total_ns, callgrind.totals);
    for (int kind = 0; kind < NAME_KIND_COUNT; kind++)
        intern_fini(&callgrind.names[kind]);
    return NULL;
}
