// gmon.out, for GNU gprof and the traced executable. Addresses are those of its ELF file.
//
// Self time goes in a histogram of one bin inside each function. A bin has 16 bits and an arc's
// count has 32, but gprof adds up records that repeat.
#include <sys/gmon_out.h>

#include "analysis/callgraph.h"
#include "base/text.h"
#include "views/export/export.h"

enum { BIN_BYTES = 2, SECOND_NS = 1000000000 };

#define SET(field, type, value) memcpy(field, &(type){value}, sizeof(type))

// The module with the busiest `main`; or failing that, the busiest function.
static uint64_t choose_module(const struct query *query, const struct callgraph *graph)
{
    const struct function_record *functions = query->functions.items;
    const struct entry *chosen = NULL;
    VEC_EACH(entry, &graph->entries) {
        if ((*entry)->label && strcmp(functions[(*entry)->function].symbol, "main") == 0)
            return functions[(*entry)->function].module;
        if ((*entry)->label && !chosen)
            chosen = *entry;
    }
    return chosen ? functions[chosen->function].module : 0;
}

static void write_histogram(struct out *out, uint64_t address, uint64_t ticks, uint64_t tick_ns)
{
    struct gmon_hist_hdr header = {.dimen = "seconds", .dimen_abbrev = 's'};
    uint64_t low = address + address % BIN_BYTES;
    SET(header.low_pc, uint64_t, low);
    SET(header.high_pc, uint64_t, low + BIN_BYTES);
    SET(header.hist_size, uint32_t, 1);
    SET(header.prof_rate, uint32_t, SECOND_NS / tick_ns);
    do { // Even with no ticks, as gprof refuses a file without a histogram.
        uint16_t bin = MIN(ticks, UINT16_MAX);
        out_char(out, GMON_TAG_TIME_HIST);
        out_bytes(out, &header, sizeof header);
        out_bytes(out, &bin, sizeof bin);
        ticks -= bin;
    } while (ticks && !out->failure);
}

static void write_arc(struct out *out, uint64_t caller, uint64_t callee, uint64_t calls)
{
    struct gmon_cg_arc_record record;
    SET(record.from_pc, uint64_t, caller);
    SET(record.self_pc, uint64_t, callee);
    for (uint32_t count; calls; calls -= count) {
        count = MIN(calls, UINT32_MAX);
        SET(record.count, uint32_t, count);
        out_char(out, GMON_TAG_CG_ARC);
        out_bytes(out, &record, sizeof record);
    }
}

// gprof adds a function's ticks up in 32 bits.
static uint64_t choose_tick_ns(const struct callgraph *graph)
{
    uint64_t tick_ns = 1;
    VEC_EACH(entry, &graph->entries)
        while ((*entry)->self_ns / tick_ns >= UINT32_MAX && tick_ns < SECOND_NS)
            tick_ns *= 10;
    return tick_ns;
}

struct error *gmon_export(struct query *query, UNUSED const struct export_options *options,
                          struct out *out)
{
    AUTO(callgraph_fini) struct callgraph graph;
    callgraph_init(&graph, query);
    const struct function_record *functions = query->functions.items;
    uint64_t module = choose_module(query, &graph);
    uint64_t tick_ns = choose_tick_ns(&graph);

    struct gmon_hdr header = {0};
    memcpy(header.cookie, GMON_MAGIC, sizeof header.cookie);
    SET(header.version, uint32_t, GMON_VERSION);
    out_bytes(out, &header, sizeof header);
    uint64_t left_out = 0;
    VEC_EACH(place, &graph.entries) {
        const struct entry *entry = *place;
        const struct function_record *function = &functions[entry->function];
        left_out += entry->label && function->module != module;
        if (!entry->label || function->module != module)
            continue;
        write_histogram(out, function->address, (entry->self_ns + tick_ns / 2) / tick_ns, tick_ns);
        VEC_EACH(arc, &entry->callees)
            if (functions[(*arc)->callee].module == module)
                write_arc(out, function->address, functions[(*arc)->callee].address, (*arc)->calls);
    }
    if (trace_has(query->trace, HAS_SAMPLES))
        query_warn(query, "times are from samples; report gives their errors");
    if (trace_has(query->trace, HAS_COARSE_CLOCK))
        query_warn(query, "times are from a coarse clock; report gives their errors");
    if (left_out)
        query_warn(query,
                   "gmon.out is for one file, '%s', so %s function%s in others, and their calls, "
                   "are left out; 'ftrace-c gprof' has all",
                   query->trace->modules.items[module].path, text_count(left_out).text,
                   plural(left_out));
    if (tick_ns > 1)
        query_warn(query, "times are rounded to %s, to fit gprof's 32 bits",
                   text_duration(tick_ns).text);
    return NULL;
}
