#include "views/annotate.h"

#include <inttypes.h>

#include "views/common/source.h"

enum { HOT_LINES = 10, HOT_PERCENT = 5 };

// The instructions of one line, wherever they lie.
struct line {
    const struct listed_instruction *first;
    uint64_t samples;
    uint64_t calls;
};

typedef VEC(struct line) line_vec;

COMPARATOR(compare_lines, struct line)
{
    int order = COMPARE(b->samples, a->samples);
    order = order ? order : COMPARE(b->calls, a->calls);
    return order ? order : COMPARE(a->first->address, b->first->address);
}

static line_vec gather_lines(const struct listing *listing)
{
    line_vec lines = {0};
    AUTO(intern_fini) struct intern places = {0};
    VEC_EACH(it, &listing->instructions) {
        AUTO_FREE char *place = string_format("%" PRIu64 ":%s", it->line, it->file);
        uint32_t index = intern_add(&places, place);
        struct line *line = VEC_AT(&lines, index);
        line->first = line->first ? line->first : it;
        line->samples += it->samples;
        VEC_EACH(call, &it->calls)
            line->calls += call->calls;
    }
    VEC_SORT(&lines, compare_lines, NULL);
    return lines;
}

struct page {
    const struct query *query;
    const struct listing *listing;
    struct source_files files;
    struct out *out;
};

static void write_share(const struct page *page, uint64_t samples)
{
    bool is_hot = samples && samples * 100 >= page->listing->samples * HOT_PERCENT;
    out_color(page->out, is_hot ? COLOR_RED : "");
    out_padded(page->out,
               samples ? value_display(value_share(samples, page->listing->samples)).text : "", 8);
    out_color(page->out, is_hot ? COLOR_OFF : "");
}

static void write_source(struct page *page, const struct listed_instruction *it)
{
    AUTO_FREE char *name = text_printable(path_base(it->file));
    const struct source_file *file = source_files_get(&page->files, page->query->trace, it->file);
    AUTO_FREE char *text = source_line(file, it->line);
    out_color(page->out, COLOR_BOLD);
    out_format(page->out, "  %s:%" PRIu64 "%s%s", name, it->line, text ? "  " : "",
               text ? text + strspn(text, " ") : "");
    out_color(page->out, COLOR_OFF);
    if (*it->inlined)
        out_format(page->out, "  [inlined: %s]", it->inlined);
    out_text(page->out, text && file->is_newer ? "  [the file has changed since]\n" : "\n");
}

static void write_hot_lines(struct page *page)
{
    AUTO(vec_fini) line_vec lines = gather_lines(page->listing);
    size_t count = 0;
    VEC_EACH(line, &lines) {
        if (!line->samples || !*line->first->file || count == HOT_LINES)
            continue;
        out_text(page->out, count++ ? "" : "\n# The hottest lines\n");
        write_share(page, line->samples);
        write_source(page, line->first);
    }
}

static void write_instruction(const struct page *page, const struct listed_instruction *it)
{
    write_share(page, it->samples);
    out_format(page->out, "  %8" PRIx64 "  %s", it->address, it->text);
    if (*it->target)
        out_format(page->out, " <%s>", it->target);
    VEC_EACH(call, &it->calls) {
        out_color(page->out, COLOR_GREEN);
        out_format(page->out, "%s%s call%s of %s", call == it->calls.items ? "  # " : ", ",
                   text_count(call->calls).text, plural(call->calls),
                   page->query->names[call->callee].brief);
        out_color(page->out, COLOR_OFF);
    }
    out_char(page->out, '\n');
}

void annotate_write_text(const struct query *query, const struct listing *listing, struct out *out)
{
    struct page page = {.query = query, .listing = listing, .out = out};
    const struct name *name = &query->names[listing->function];
    out_format(out, "# %s in %s", name->label, name->module);
    if (query_counts_calls(query, listing->function))
        out_format(out, ", %s call%s", text_count(query->counted_calls[listing->function]).text,
                   plural(query->counted_calls[listing->function]));
    if (trace_has(query->trace, HAS_SAMPLES))
        out_format(
            out, ", %s sample%s (%s of all)", text_count(listing->samples).text,
            plural(listing->samples),
            value_display(value_share(listing->samples, query->trace->sampling.samples)).text);
    out_char(out, '\n');
    write_hot_lines(&page);
    out_text(out,
             listing->samples
                 ? "\n# The code. A sample often lands on the instruction after the slow one.\n"
                 : "\n");
    VEC_EACH(it, &listing->instructions) {
        if (*it->file && (it == listing->instructions.items || it->line != it[-1].line ||
                          strcmp(it->file, it[-1].file) != 0)) {
            write_share(&page, 0);
            write_source(&page, it);
        }
        write_instruction(&page, it);
    }
    source_files_fini(&page.files);
    enum source_lack lack = source_find_lack(query, listing->function);
    AUTO_FREE char *why = source_describe_lack(query, listing->function, lack);
    if (lack)
        strings_add(&out->footers, "No source for %s: %s.", name->label, why);
}

static void write_json_place(const struct listed_instruction *it, uint64_t samples,
                             const struct listing *listing, struct json *json)
{
    json_string(json, "file", it->file);
    json_number(json, "line", it->line);
    json_string(json, "inlined", it->inlined);
    json_number(json, "samples", samples);
    value_write_json(json, "percent", value_share(samples, listing->samples));
}

void annotate_write_json(const struct query *query, const struct listing *listing,
                         struct json *json)
{
    json_open(json, NULL, '{');
    json_string(json, "label", query->names[listing->function].label);
    json_string(json, "module", query->names[listing->function].module);
    json_number(json, "samples", listing->samples);
    AUTO(vec_fini) line_vec lines = gather_lines(listing);
    json_open(json, "lines", '[');
    VEC_EACH(line, &lines) {
        json_open_compact(json, NULL, '{');
        write_json_place(line->first, line->samples, listing, json);
        json_number(json, "calls", line->calls);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_open(json, "instructions", '[');
    VEC_EACH(it, &listing->instructions) {
        json_open_compact(json, NULL, '{');
        json_number(json, "address", it->address);
        json_string(json, "text", it->text);
        json_string(json, "target", it->target);
        write_json_place(it, it->samples, listing, json);
        json_open(json, "calls", '{');
        VEC_EACH(call, &it->calls)
            json_number(json, query->names[call->callee].label, call->calls);
        json_close(json, '}');
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
}
