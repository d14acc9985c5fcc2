#include "views/export/export.h"
#include "views/common/event_lines.h"

static struct error *text_export(struct query *query, UNUSED const struct export_options *options,
                                 struct out *out)
{
    event_lines_write(query, EVENT_LINES_DUMP, out);
    return NULL;
}

static const struct export_format formats[] = {
    {"text", text_export, EXPORT_EVENTS},
    {"chrome", chrome_export, EXPORT_TIMELINE},
    {"perfetto", perfetto_export, EXPORT_TIMELINE | EXPORT_BINARY},
    {"speedscope", speedscope_export, EXPORT_TIMELINE},
    {"sqlite", sqlite_export, EXPORT_TIMELINE | EXPORT_BINARY | EXPORT_TOTALS},
    {"jsonl", jsonl_export, EXPORT_TIMELINE | EXPORT_TOTALS},
    {"folded", folded_export, EXPORT_WEIGHTED},
    {"pprof", pprof_export, EXPORT_BINARY | EXPORT_TOTALS},
    {"callgrind", callgrind_export, EXPORT_TOTALS},
    {"gmon", gmon_export, EXPORT_BINARY},
    {"graphviz", graphviz_export, EXPORT_DIAGRAM | EXPORT_TOTALS},
    {"mermaid", mermaid_export, EXPORT_DIAGRAM | EXPORT_TOTALS},
};

struct error *parse_export_format(const char *text, void *field)
{
    const char *names[COUNT_OF(formats) + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        names[i] = formats[i].name;
    int index = 0;
    TRY(parse_choice(text, names, &index));
    *(const struct export_format **)field = &formats[index];
    return NULL;
}
