#include "views/web/paint.h"

#include <math.h>
#include <xxhash.h>

#include "analysis/overhead.h"
#include "views/common/modes.h"
#include "views/graph.h"
#include "views/web/markup.h"

// The two ends of a range of colours. Dark text is legible on all of them.
struct palette {
    uint32_t from;
    uint32_t to;
};

static const struct palette hot = {0xf2784f, 0xfbd060};
static const struct palette cold = {0x7db4ec, 0xb4dcf5};
static const struct palette counted = {0x58c28a, 0xc3e27a};
static const struct palette called = {0xb79cf0, 0xefb4e0};
static const struct palette grew = {0xe9e6e4, 0xf4584c};
static const struct palette shrank = {0xe9e6e4, 0x5596f0};
static const uint32_t plain[] = {[FRAME_THREAD] = 0xcfd4dc,
                                 [FRAME_BLOCKED] = 0x4f92e8,
                                 [FRAME_PREEMPTED] = 0xa488e8,
                                 [FRAME_FOLDED] = 0xcfd4dc};

static uint32_t blend(struct palette palette, double share)
{
    uint32_t color = 0;
    for (int shift = 0; shift < 24; shift += 8)
        color |= (uint32_t)lround((palette.from >> shift & 0xff) * (1 - share) +
                                  (palette.to >> shift & 0xff) * share)
                 << shift;
    return color;
}

static uint32_t pick(struct palette palette, const char *name)
{
    return blend(palette, (double)XXH32(name, strlen(name), 0) / UINT32_MAX);
}

uint32_t paint_name(const char *name)
{
    return pick(hot, name);
}

static enum counter_unit width_unit(const struct flame *flame)
{
    struct weight weight = flame->weight;
    if (weight.metric_count)
        return flame->query->metrics.items[weight.first_metric].unit;
    if (weight.is_calls)
        return IN_EVENTS;
    return weight.of_waits == WEIGHT_IO_BYTES ? IN_BYTES : IN_NANOSECONDS;
}

static bool is_time(const struct flame *flame)
{
    return width_unit(flame) == IN_NANOSECONDS;
}

uint32_t paint_frame(const struct flame *flame, uint32_t node, uint64_t greatest_change)
{
    struct flame_row row = flame_row_of(flame, node);
    if (row.kind != FRAME_FUNCTION)
        return plain[row.kind];
    if (flame->old_path)
        return blend(flame->widths.own[node] > flame->old_widths.own[node] ? grew : shrank,
                     sqrt((double)paint_change(flame, node) / (double)MAX(greatest_change, 1)));
    if ((flame->weight.of_waits && is_time(flame)) ||
        flame->weight.first_metric > flame->query->metrics.first_state ||
        (flame->waits.totals && flame->waits.totals[node] > flame->times.totals[node] / 2))
        return pick(cold, row.name);
    return pick(is_time(flame) ? hot : flame->weight.is_calls ? called : counted, row.name);
}

const char *paint_weight_name(const struct flame *flame)
{
    struct weight weight = flame->weight;
    if (weight.of_waits)
        return flame->options->weight ? flame->options->weight : "wait";
    if (weight.metric_count)
        return flame->options->weight ? flame->options->weight
                                      : flame->query->metrics.items[weight.first_metric].name;
    return weight.is_calls ? "calls" : "time";
}

static void write_amount(struct out *out, uint64_t amount, enum counter_unit unit)
{
    static const char *const suffixes[] = {
        [IN_EVENTS] = "", [IN_NANOSECONDS] = " ns", [IN_BYTES] = " B"};
    if (unit != IN_EVENTS && amount >= 1000)
        out_format(out,
                   "%s = ", (unit == IN_BYTES ? text_size(amount) : text_duration(amount)).text);
    out_format(out, "%s%s", text_count(amount).text, suffixes[unit]);
}

static void write_line(const struct flame *flame, struct out *out, const char *title,
                       const char *what, uint64_t amount, uint64_t whole, enum counter_unit unit)
{
    out_format(out, "\n%s%s", title, *what ? " " : "");
    markup_text(out, what);
    out_text(out, ": ");
    write_amount(out, amount, unit);
    out_format(out, " (%s)", value_display(value_share(amount, whole)).text);
    uint64_t period_ns = sampling_period_ns(flame->query->trace);
    if (unit == IN_NANOSECONDS && period_ns)
        out_format(out, " \u00b1 %s", text_duration(sampling_error_ns(period_ns, amount)).text);
}

static bool goes_by_time(const struct flame *flame)
{
    return !flame->weight.metric_count && !flame->weight.is_calls && !flame->weight.of_waits;
}

void paint_describe_width(const struct flame *flame, const char *title, uint64_t width,
                          struct out *out)
{
    write_line(flame, out, title, goes_by_time(flame) ? "" : paint_weight_name(flame), width,
               flame->widths.totals[TREE_ROOT], width_unit(flame));
}

// In a reversed tree, a frame is as wide as the self weight of the function that its path starts
// at.
static void describe_values(const struct flame *flame, const struct flame_values *values,
                            uint32_t node, const char *what, enum counter_unit unit,
                            struct out *out)
{
    uint64_t whole = values->totals[TREE_ROOT];
    bool reversed = flame->options->reverse;
    uint64_t own = values->own[node];
    if (flame->waits.own && flame_row_of(flame, node).kind == FRAME_FUNCTION) // As in `report`.
        for (uint32_t row = flame->rows.count - 2; row < flame->rows.count; row++)
            own += values->own[tree_find(&flame->tree, node, row)];
    write_line(flame, out, reversed ? "self" : "total", what, values->totals[node], whole, unit);
    if (!reversed && flame_row_of(flame, node).kind == FRAME_FUNCTION)
        write_line(flame, out, "self", what, own, whole, unit);
}

static void describe_change(const struct flame *flame, const char *title, uint64_t old,
                            uint64_t new, struct out *out)
{
    struct value change = value_relative_change(old, new);
    out_format(out, "\n%s before: ", title);
    write_amount(out, old, width_unit(flame));
    if (old)
        out_format(out, " (now %s)", value_display(change).text);
}

void paint_describe(const struct flame *flame, uint32_t index, struct out *out)
{
    const struct node *node = &flame->tree.nodes.items[index];
    bool is_function = flame_row_of(flame, index).kind == FRAME_FUNCTION;
    if (flame->weight.of_waits) {
        if (node->calls)
            out_format(out, "\nwaits: %s", text_count(node->calls).text);
        paint_describe_width(flame, "total", flame->widths.totals[index], out);
        if (flame->old_path)
            describe_change(flame, "total", flame->old_widths.totals[index],
                            flame->widths.totals[index], out);
        return;
    }
    AUTO_FREE char *recursion = graph_describe_recursion(node);
    if (is_function && (node->calls || !trace_has(flame->query->trace, HAS_SAMPLES)))
        out_format(out, "\ncalls: %s%s%s", text_count(node->calls).text, recursion,
                   flame->old_path ? "" : counted_mark(flame->query, node->row));
    bool is_untimed = is_function && !flame->old_path && query_is_untimed(flame->query, node->row);
    if (trace_has(flame->query->trace, HAS_TIMES) && !is_untimed)
        describe_values(flame, &flame->times, index, "", IN_NANOSECONDS, out);
    if (flame->weight.metric_count)
        describe_values(flame, &flame->widths, index, paint_weight_name(flame), width_unit(flame),
                        out);
    if (flame->weight.is_calls)
        paint_describe_width(flame, "total", flame->widths.totals[index], out);
    if (flame->waits.totals)
        write_line(flame, out, "waiting", "", flame->waits.totals[index],
                   flame->times.totals[TREE_ROOT], IN_NANOSECONDS);
    if (flame->old_path)
        describe_change(flame, flame->options->reverse ? "self" : "total",
                        flame->old_widths.totals[index], flame->widths.totals[index], out);
    if (flame->old_path && is_function && !flame->options->reverse)
        describe_change(flame, "self", flame->old_widths.own[index], flame->widths.own[index], out);
}
