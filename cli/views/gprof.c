#include "views/gprof.h"

#include <inttypes.h>
#include <stdio.h>

#include "analysis/overhead.h"
#include "views/common/modes.h"

const struct option_group gprof_option_group =
    OPTION_GROUP("As in gprof",
                 {"brief", 'b', parse_flag, offsetof(struct gprof_options, brief), NULL,
                  "Leave out the explanations"},
                 {"flat-profile", 'p', parse_flag, offsetof(struct gprof_options, flat_only), NULL,
                  "Show the flat profile"},
                 {"graph", 'q', parse_flag, offsetof(struct gprof_options, graph_only), NULL,
                  "Show the call graph and its index"});

static const char flat_explanation[] =
    "\n"
    " % time      This function's share of all self time.\n"
    " cumulative  The self time of this function and of those above it.\n"
    " self        The time in this function and in untraced code that it\n"
    "             called, asleep or awake.\n"
    " calls       Its calls, without those that it made to itself.\n"
    " self/call   Its self time for each of those calls.\n"
    " total/call  The same with its callees' time.\n";

static const char graph_explanation[] =
    "\n"
    " Each entry has a function's callers, then the function with its index in\n"
    " front, then its callees. No time is shared out by call count.\n\n"
    " For the function, `self' and `children' add up to the time during which\n"
    " it was open, also if it is in a cycle. `n+m' is n calls from others and m\n"
    " from itself.\n\n"
    " For a caller or a callee, the times are those of the calls between the\n"
    " two. `n/m' is n of the m calls that the called function, or its cycle, got\n"
    " from outside. Calls within a function or a cycle show only their count.\n"
    " <spontaneous> stands for a caller that is not traced.\n\n"
    " A cycle is a set of functions that can each reach the others. Its entry\n"
    " has n+m calls, from outside and between members, and lists the members.\n";

struct page {
    const struct callgraph *graph;
    struct out *out;
    int decimals; // Of seconds: more than gprof's two if the run is short.
    int time_width;
    const struct query *query;
};

static double seconds(uint64_t ns)
{
    return (double)ns / 1e9;
}

static double percent(const struct page *page, uint64_t ns)
{
    return page->graph->total_ns ? 100 * (double)ns / (double)page->graph->total_ns : 0;
}

static uint64_t outer_calls(const struct entry *entry)
{
    return entry->calls - entry->inner_calls;
}

static bool is_untimed(const struct page *page, const struct entry *entry)
{
    return entry->label && query_is_untimed(page->query, entry->function);
}

static int compare_self(const void *left, const void *right, UNUSED void *unused)
{
    const struct entry *a = *(const struct entry *const *)left;
    const struct entry *b = *(const struct entry *const *)right;
    if (a->self_ns != b->self_ns)
        return COMPARE(b->self_ns, a->self_ns);
    return a->calls != b->calls ? COMPARE(b->calls, a->calls) : strcmp(a->label, b->label);
}

static void write_flat(const struct page *page, const struct trace *trace)
{
    static const char *const units[] = {"ns/call", "us/call", "ms/call", "s/call"};
    AUTO(vec_fini) VEC(const struct entry *) functions = {0};
    uint64_t longest_ns = 0;
    VEC_EACH(entry, &page->graph->entries) {
        if ((*entry)->label) {
            VEC_PUSH(&functions, *entry);
            longest_ns = MAX(longest_ns, (*entry)->total_ns / MAX(outer_calls(*entry), 1));
        }
    }
    VEC_SORT(&functions, compare_self, NULL);
    size_t unit = 0;
    double unit_ns = 1;
    for (; unit + 1 < COUNT_OF(units) && (double)longest_ns >= 1e5 * unit_ns; unit++)
        unit_ns *= 1000;

    int width = page->time_width + 1;
    out_format(page->out, "Flat profile:\n\n%s",
               trace_has(trace, HAS_EVERY_CALL) && !modes_has_untimed(trace) &&
                       !trace_has(trace, HAS_COARSE_CLOCK)
                   ? "Each call is counted and timed.\n"
                   : "");
    AUTO(strings_fini) string_vec remarks = {0};
    modes_add_time_only_remarks(trace, &remarks);
    if (sampling_period_ns(trace))
        strings_add(
            &remarks, "Each %s counts as %g seconds; the error of T seconds is %.3g * sqrt(T).",
            trace_has(trace, HAS_SAMPLES) ? "sample" : "tick", seconds(sampling_period_ns(trace)),
            seconds(sampling_error_ns(sampling_period_ns(trace), 1000000000)));
    VEC_EACH(remark, &remarks)
        out_format(page->out, "%s\n", *remark);
    out_format(page->out, "  %%  %*s %*s              self    total\n", width + 2, "cumulative",
               width, "self");
    out_format(page->out, " time %*s %*s    calls %8s %8s  name\n", width + 2, "seconds", width,
               "seconds", units[unit], units[unit]);
    uint64_t cumulative_ns = 0;
    VEC_EACH(function, &functions) {
        const struct entry *it = *function;
        cumulative_ns += it->self_ns;
        if (is_untimed(page, it)) {
            out_format(page->out, "%6s %*.*f %*s %8" PRIu64 " %8s %8s  %s " COUNTED_MARK "\n", "",
                       width + 1, page->decimals, seconds(cumulative_ns), width, "",
                       outer_calls(it), "", "", it->label);
            continue;
        }
        out_format(page->out, "%6.2f %*.*f %*.*f ", percent(page, it->self_ns), width + 1,
                   page->decimals, seconds(cumulative_ns), width, page->decimals,
                   seconds(it->self_ns));
        double scale = unit_ns * (double)outer_calls(it);
        if (outer_calls(it))
            out_format(page->out, "%8" PRIu64 " %8.2f %8.2f", outer_calls(it),
                       (double)it->self_ns / scale, (double)it->total_ns / scale);
        else
            out_spaces(page->out, strlen("12345678 12345678 12345678"));
        out_format(page->out, "  %s%s\n", it->label, counted_mark(page->query, it->function));
    }
}

static void write_times(const struct page *page, uint64_t self_ns, uint64_t total_ns)
{
    out_format(page->out, " %*.*f %*.*f", page->time_width, page->decimals, seconds(self_ns),
               page->time_width, page->decimals, seconds(total_ns - self_ns));
}

// Ends a line: "n", "n+m" or "n/m", and a name. The primary line's name stands out to the left.
static void write_ending(const struct page *page, uint64_t calls, char joint, uint64_t others,
                         const struct entry *named, bool is_primary)
{
    char second[24] = "";
    if (others)
        snprintf(second, sizeof second, "%c%" PRIu64, joint, others);
    out_format(page->out, " %7" PRIu64 "%-8s%s ", calls, second, is_primary ? "" : "    ");
    if (!named->label)
        out_format(page->out, "<cycle %" PRIu32 " as a whole>", named->cycle);
    else if (named->cycle)
        out_format(page->out, "%s <cycle %" PRIu32 ">", named->label, named->cycle);
    else
        out_text(page->out, named->label);
    out_format(page->out, " [%" PRIu32 "]\n", named->index);
}

enum { MARGIN = 12, CALLS_WIDTH = 21 };

static void write_own_line(const struct page *page, const struct entry *entry, bool is_primary)
{
    AUTO_FREE char *index = string_format("[%" PRIu32 "]", entry->index);
    if (is_untimed(page, entry)) {
        out_padded(page->out, is_primary ? index : "", -(MARGIN + 2 * (page->time_width + 1)));
    } else {
        if (is_primary)
            out_format(page->out, "%-6s %5.1f", index, percent(page, entry->total_ns));
        else
            out_spaces(page->out, MARGIN);
        write_times(page, entry->self_ns, entry->total_ns);
    }
    write_ending(page, outer_calls(entry), '+', entry->inner_calls, entry, is_primary);
}

static void write_arc(const struct page *page, const struct arc *arc, uint32_t other)
{
    const struct callgraph *graph = page->graph;
    const struct entry *callee = &graph->functions[arc->callee];
    bool is_inner = callgraph_is_inner(graph, arc);
    out_spaces(page->out, MARGIN);
    if (is_inner || other == ARC_NO_CALLER || query_is_untimed(page->query, arc->callee))
        out_spaces(page->out, 2 * (size_t)(page->time_width + 1));
    else
        write_times(page, arc->self_ns, arc->total_ns);
    if (other == ARC_NO_CALLER) {
        out_format(page->out, "%*s<spontaneous>\n", CALLS_WIDTH, "");
        return;
    }
    uint64_t all = outer_calls(callee->cycle ? &graph->cycles[callee->cycle] : callee);
    write_ending(page, arc->calls, '/', is_inner ? 0 : all, &graph->functions[other], false);
}

// The heaviest arcs stand next to the primary line, and the inner ones farthest from it.
static void write_entry(const struct page *page, const struct entry *entry)
{
    for (int inner = 1; inner >= 0; inner--)
        for (size_t i = entry->callers.count; i-- > 0;)
            if (callgraph_is_inner(page->graph, entry->callers.items[i]) == inner)
                write_arc(page, entry->callers.items[i], entry->callers.items[i]->caller);
    write_own_line(page, entry, true);
    VEC_EACH(member, &entry->members)
        write_own_line(page, *member, false);
    for (int inner = 0; inner <= 1; inner++)
        VEC_EACH(arc, &entry->callees)
            if (callgraph_is_inner(page->graph, *arc) == inner)
                write_arc(page, *arc, (*arc)->callee);
    out_text(page->out, "-----------------------------------------------\n");
}

static void write_graph(const struct page *page, bool brief)
{
    out_text(page->out,
             brief ? "\t\t\tCall graph\n" : "\t\t     Call graph (explanation follows)\n");
    out_format(page->out, "\n\ngranularity: %s, over %.*f seconds\n\n",
               trace_has(page->query->trace, HAS_COARSE_CLOCK) ? "times are estimated from ticks"
               : modes_has_untimed(page->query->trace)
                   ? "each call is timed if its return can be hooked"
               : trace_has(page->query->trace, HAS_DURATIONS) ? "each call is timed"
               : trace_has(page->query->trace, HAS_TIMES)     ? "stacks are sampled"
                                                              : "calls are only counted",
               page->decimals, seconds(page->graph->total_ns));
    out_format(page->out, "index %% time %*s  %*s    called     name\n", page->time_width, "self",
               MAX(page->time_width - 1, 8), "children");
    VEC_EACH(entry, &page->graph->entries)
        write_entry(page, *entry);
}

static int compare_names(const void *left, const void *right, UNUSED void *unused)
{
    const struct entry *a = *(const struct entry *const *)left;
    const struct entry *b = *(const struct entry *const *)right;
    if (a->label && b->label)
        return strcmp(a->label, b->label);
    return a->label || b->label ? COMPARE(!a->label, !b->label) : COMPARE(a->cycle, b->cycle);
}

static void write_index(const struct page *page)
{
    enum { COLUMNS = 3, NAME_WIDTH = 21 };
    AUTO(vec_fini) VEC(const struct entry *) sorted = {0};
    VEC_EACH(entry, &page->graph->entries)
        VEC_PUSH(&sorted, *entry);
    VEC_SORT(&sorted, compare_names, NULL);
    out_text(page->out, "Index by function name\n\n");
    size_t rows = (sorted.count + COLUMNS - 1) / COLUMNS;
    for (size_t row = 0; row < rows; row++) {
        for (size_t i = row; i < sorted.count; i += rows) {
            const struct entry *entry = sorted.items[i];
            AUTO_FREE char *index = string_format(" [%" PRIu32 "]", entry->index);
            AUTO_FREE char *cycle = string_format("<cycle %" PRIu32 ">", entry->cycle);
            out_format(page->out, "%6s ", index);
            out_padded(page->out, entry->label ? entry->label : cycle,
                       i + rows < sorted.count ? -NAME_WIDTH : 0);
        }
        out_char(page->out, '\n');
    }
}

void gprof_write_text(const struct query *query, const struct callgraph *graph,
                      const struct gprof_options *options, struct out *out)
{
    struct page page = {.graph = graph, .out = out, .decimals = 2, .query = query};
    for (uint64_t ns = 100000000000; graph->total_ns && ns > graph->total_ns && page.decimals < 9;
         ns /= 10)
        page.decimals++;
    page.time_width = MAX(page.decimals + 3, 7);
    bool with_flat = options->flat_only || !options->graph_only;
    bool with_graph = options->graph_only || !options->flat_only;
    if (with_flat) {
        write_flat(&page, query->trace);
        out_text(out, options->brief ? "" : flat_explanation);
        out_text(out, with_graph ? "\f\n" : "");
    }
    if (with_graph) {
        write_graph(&page, options->brief);
        out_text(out, "\f\n"); // Tools read entries up to here.
        if (!options->brief)
            out_format(out, "%s\f\n", graph_explanation);
        write_index(&page);
    }
}
