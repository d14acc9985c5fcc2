#include "views/web/svg.h"

#include <inttypes.h>

#include "trace/abridge.h"
#include "views/common/frame.h"
#include "views/common/modes.h"
#include "views/web/assets.h"
#include "views/web/markup.h"
#include "views/web/paint.h"

#define FIELD(name) offsetof(struct flame_options, name)

const struct option_group flame_option_group = OPTION_GROUP(
    "Flame graph",
    {"weight", 0, parse_string, FIELD(weight), "WHAT",
     "What a frame's width stands for: self (time, the default), calls, a counter's name, cpu "
     "or off-cpu; after record --waits also wait, wakeup, io or io-bytes"},
    {"chain", 0, parse_flag, FIELD(chain), NULL,
     "Show waits, with each waker's stack on its waiter's; needs record --waits"},
    {"hot-cold", 0, parse_flag, FIELD(hot_cold), NULL,
     "Show running in warm colours and waiting in blue; needs record --sched"},
    {"reverse", 0, parse_flag, FIELD(reverse), NULL,
     "Start each path at its last function, and stack its callers on it"},
    {"icicle", 0, parse_flag, FIELD(icicle), NULL, "Draw from the top down"},
    {"collapse", 0, parse_flag, FIELD(collapse), NULL,
     "Fold recursive calls into the outermost, as graph does"},
    {"per-thread", 0, parse_flag, FIELD(per_thread), NULL, "Keep threads apart"});

// flame.js lays frames out again by the same rules.
enum {
    WIDTH_PX = 1200,
    MARGIN_PX = 10,
    LEVEL_PX = 17,
    LETTER_PX = 7,
    LINE_PX = 17,
    LINE_LETTERS = 175
};
enum { THINNEST_SHARE = 12000, LEVEL_LIMIT = 500, FRAMES_LIMIT_BYTES = 1900000 };

struct box {
    uint64_t start;
    uint64_t width;
    uint32_t level;
};

static int compare_names(const void *a, const void *b, void *flame)
{
    return strcmp(flame_row_of(flame, *(const uint32_t *)a).name,
                  flame_row_of(flame, *(const uint32_t *)b).name);
}

static void open_frame(struct box box, const char *name, struct out *out)
{
    out_format(out, " data-box=\"%" PRIu32 " %" PRIu64 " %" PRIu64 "\"><title>", box.level,
               box.start, box.width);
    markup_text(out, name);
}

// Its scopes go first, from the outermost. common.js does the same.
static char *fit_label(const char *name, size_t room)
{
    const char *rest = name;
    int depth = 0;
    for (const char *at = name; *at && text_width(rest) + (rest != name) > room; at++) {
        depth += *at == '<' || *at == '(';
        depth -= *at == '>' || *at == ')';
        if (depth <= 0 && at[0] == ':' && at[1] == ':')
            rest = at + 2;
    }
    return rest != name && text_width(rest) < room ? string_format("\u2026%s", rest)
                                                   : text_cut(rest, room);
}

static void close_frame(struct drawing *drawing, struct box box, const char *name, uint32_t color,
                        struct out *out)
{
    const struct flame *flame = drawing->flame;
    double scale = (WIDTH_PX - 2 * MARGIN_PX) / (double)flame->widths.totals[TREE_ROOT];
    double x = MARGIN_PX + scale * (double)box.start;
    double width = scale * (double)box.width;
    drawing->level_count = MAX(drawing->level_count, box.level + 1);
    int y = LEVEL_PX * (flame->options->icicle ? (int)box.level : -1 - (int)box.level);
    out_format(out,
               "</title><rect x=\"%.2f\" y=\"%d\" width=\"%.2f\" height=\"%d\" fill=\"#%06x\"/>", x,
               y, width - MIN(width / 4, 1), LEVEL_PX - 1, color);
    size_t room = (size_t)MAX(width - 6, 0) / LETTER_PX;
    if (room >= MIN(3, text_width(name))) {
        AUTO_FREE char *shown = fit_label(name, room);
        out_format(out, "<text x=\"%.1f\" y=\"%d\">", x + 3, y + LEVEL_PX - 5);
        markup_text(out, shown);
        out_text(out, "</text>");
    }
    out_text(out, "</g>\n");
}

static void write_node(struct drawing *drawing, uint32_t node, struct box box, struct out *out)
{
    const struct flame *flame = drawing->flame;
    struct flame_row row = flame_row_of(flame, node);
    out_text(out, "<g");
    if (row.kind == FRAME_FUNCTION)
        out_format(out, " data-function=\"%" PRIu32 "\"", flame->tree.nodes.items[node].row);
    const char *brief = row.kind == FRAME_FUNCTION
                            ? drawing->briefs.items[flame->tree.nodes.items[node].row]
                            : row.name;
    if (strcmp(brief, row.name) != 0) {
        out_text(out, " data-brief=\"");
        markup_text(out, brief);
        out_char(out, '"');
    }
    open_frame(box, row.name, out);
    paint_describe(flame, node, out);
    close_frame(drawing, box, brief, paint_frame(flame, node, drawing->greatest_change), out);
}

static void write_merged(struct drawing *drawing, size_t count, struct box box, struct out *out)
{
    enum { MERGED_COLOR = 0xc4c0ba };
    AUTO_FREE char *name = string_format(
        "(%zu %s frame%s)", count, box.level == LEVEL_LIMIT ? "deeper" : "thin", plural(count));
    out_text(out, "<g class=\"merged\"");
    open_frame(box, name, out);
    paint_describe_width(drawing->flame, "total", box.width, out);
    close_frame(drawing, box, name, MERGED_COLOR, out);
    drawing->merged_width += box.width;
}

// Each frame is followed by its descendants.
static void write_frames(struct drawing *drawing, struct out *out)
{
    const struct tree_order *order = &drawing->order;
    const uint64_t *totals = drawing->flame->widths.totals;
    struct level {
        size_t end; // A place in the order.
        uint64_t start;
        uint64_t merged_width;
        size_t merged_count;
    } levels[LEVEL_LIMIT + 1] = {{.end = order->sizes[TREE_ROOT]}};
    drawing->level_count = drawing->merged_width = 0;
    for (size_t place = 0, depth = 0; depth || place < levels[0].end;) {
        struct level *level = &levels[depth];
        if (place == level->end) {
            if (level->merged_count)
                write_merged(drawing, level->merged_count,
                             (struct box){.start = level->start,
                                          .width = level->merged_width,
                                          .level = depth},
                             out);
            depth--;
            continue;
        }
        uint32_t node = order->nodes[place];
        if (totals[node] < drawing->least_width || depth == LEVEL_LIMIT) {
            level->merged_width += totals[node];
            level->merged_count += totals[node] && depth;
            place += order->sizes[node];
            continue;
        }
        write_node(drawing, node,
                   (struct box){.start = level->start, .width = totals[node], .level = depth}, out);
        levels[++depth] =
            (struct level){.end = place++ + order->sizes[node], .start = level->start};
        level->start += totals[node];
    }
}

void drawing_init(struct drawing *drawing, const struct flame *flame)
{
    uint64_t whole = flame->widths.totals[TREE_ROOT];
    *drawing = (struct drawing){flame, .least_width = MAX(whole / THINNEST_SHARE, 1)};
    tree_order_init(&drawing->order, &flame->tree, compare_names, (void *)flame);
    AUTO(vec_fini) string_vec names = {0};
    VEC_EACH(row, &flame->rows)
        VEC_PUSH(&names, (char *)row->name);
    drawing->briefs = abridge_apart(&names);
    for (size_t node = 0; flame->old_path && node < flame->tree.nodes.count; node++)
        if (flame->widths.totals[node])
            drawing->greatest_change = MAX(drawing->greatest_change, paint_change(flame, node));
    AUTO_FREE struct out *nowhere = NEW(struct out);
    for (;; drawing->least_width +=
            MIN(drawing->least_width / 4 + 1, UINT64_MAX - drawing->least_width)) {
        nowhere->fd = -1;
        nowhere->flushed_bytes = nowhere->used = 0;
        write_frames(drawing, nowhere);
        if (out_size(nowhere) <= FRAMES_LIMIT_BYTES || drawing->least_width >= whole)
            return;
    }
}

void drawing_fini(struct drawing *drawing)
{
    tree_order_fini(&drawing->order);
    strings_fini(&drawing->briefs);
}

static char *describe_old_side(const struct flame *flame)
{
    uint64_t gone = 0;
    for (size_t node = 0; node < flame->tree.nodes.count; node++)
        gone += flame->widths.totals[node] ? 0 : flame->old_widths.own[node];
    return string_format(
        "A frame is red where its self %s has grown since %s, and blue where it has shrunk. Paths "
        "that are gone, and not drawn, had %s of that run.",
        paint_weight_name(flame), flame->old_path,
        value_display(value_share(gone, flame->old_widths.totals[TREE_ROOT])).text);
}

char *drawing_legend(const struct drawing *drawing)
{
    const struct flame *flame = drawing->flame;
    const struct flame_options *options = flame->options;
    uint64_t whole = flame->widths.totals[TREE_ROOT];
    AUTO(strings_fini) string_vec parts = {0};
    strings_add(&parts, whole ? "Width is %s, and %s are drawn %s." : "There is no %s to draw.",
                paint_weight_name(flame), options->reverse ? "callers" : "callees",
                options->icicle ? "below" : "above");
    if (options->collapse)
        strings_add(&parts, "Recursion is collapsed.");
    if (modes_tree_remark(flame->query->trace))
        VEC_PUSH(&parts, string_copy(modes_tree_remark(flame->query->trace)));
    if (options->hot_cold)
        strings_add(&parts, "Blue frames mostly wait, and warm ones mostly run.");
    if (flame->old_path)
        VEC_PUSH(&parts, describe_old_side(flame));
    if (drawing->merged_width)
        strings_add(&parts, "Grey frames merge those too thin or deep to draw, %s in all.",
                    value_display(value_share(drawing->merged_width, whole)).text);
    return strings_join(&parts, " ");
}

static void write_group(struct drawing *drawing, uint32_t top_px, struct out *out)
{
    bool is_icicle = drawing->flame->options->icicle;
    out_format(out, "<g class=\"frames%s\" transform=\"translate(0 %" PRIu32 ")\">\n",
               is_icicle ? " icicle" : "",
               top_px + (is_icicle ? 0 : LEVEL_PX * drawing->level_count));
    write_frames(drawing, out);
    out_text(out, "</g>\n");
}

void drawing_write_element(struct drawing *drawing, struct out *out)
{
    out_format(out, "<svg width=\"100%%\" height=\"%" PRIu32 "\">\n",
               LEVEL_PX * drawing->level_count);
    write_group(drawing, 0, out);
    out_text(out, "</svg>\n");
}

static string_vec make_caption(const struct drawing *drawing)
{
    string_vec lines = {0};
    AUTO_FREE char *legend = drawing_legend(drawing);
    strings_wrap(&lines, legend, LINE_LETTERS);
    AUTO(strings_fini) string_vec remarks = frame_remarks(drawing->flame->query);
    VEC_EACH(remark, &remarks)
        strings_wrap(&lines, *remark, LINE_LETTERS);
    return lines;
}

static void write_text(struct out *out, const char *kind, uint32_t y, const char *text)
{
    out_format(out, "<text class=\"%s\" x=\"%d\" y=\"%" PRIu32 "\">", kind, MARGIN_PX, y);
    markup_text(out, text);
    out_text(out, "</text>\n");
}

// The words go by the root, as that end of the picture is the one to look at.
void drawing_write_file(struct drawing *drawing, struct out *out)
{
    enum { HEADING_PX = 34, HEADING_LETTERS = 80 };
    AUTO(strings_fini) string_vec caption = make_caption(drawing);
    uint32_t words_px = HEADING_PX + LINE_PX * (caption.count + 1);
    uint32_t frames_px = MARGIN_PX + LEVEL_PX * drawing->level_count;
    bool is_icicle = drawing->flame->options->icicle;
    uint32_t words_top_px = is_icicle ? 0 : frames_px;
    AUTO_FREE char *command = text_printable(drawing->flame->query->trace->run.command);
    AUTO_FREE char *heading = text_cut(command, HEADING_LETTERS);

    out_format(
        out,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<svg xmlns=\"http://www.w3.org/2000/svg\" "
        "width=\"%1$d\" height=\"%2$u\" viewBox=\"0 0 %1$d %2$u\">\n<title>",
        WIDTH_PX, words_px + frames_px);
    markup_text(out, command);
    out_format(out,
               "</title>\n<style><![CDATA[\n%s]]></style>\n"
               "<rect class=\"paper\" width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
               "<g class=\"words\" transform=\"translate(0 %" PRIu32 ")\">\n",
               asset_flame_css, words_top_px);
    write_text(out, "heading", HEADING_PX - 8, heading);
    for (size_t i = 0; i < caption.count; i++)
        write_text(out, "caption", HEADING_PX + 12 + LINE_PX * i, caption.items[i]);
    out_text(out, "</g>\n");
    write_group(drawing, is_icicle ? words_px : MARGIN_PX, out);
    out_format(out, "<script><![CDATA[\n\"use strict\";\n%s]]></script>\n</svg>\n", asset_flame_js);
}
