// The functions, as `report` lists them. A line's number is its place.
#include "views/common/columns.h"
#include "views/common/frame.h"
#include "views/common/modes.h"
#include "views/tui/pane.h"
#include "views/tui/screen.h"

struct report_pane {
    struct pane pane;
    struct column_set set;
    column_vec columns; // The last is the name.
    id_vec widths;
    size_t sort_column;
    VEC(struct subject) subjects;
};

static uint64_t edge(struct pane *pane, bool is_last)
{
    size_t count = ((struct report_pane *)pane)->subjects.count;
    return is_last || !count ? count - 1 : 0;
}

static uint64_t step(struct pane *pane, uint64_t line, bool forward)
{
    line += forward ? 1 : -1;
    return line < ((struct report_pane *)pane)->subjects.count ? line : NO_LINE;
}

static uint32_t function_at(struct pane *pane, uint64_t line)
{
    return ((struct report_pane *)pane)->subjects.items[line].function;
}

static char *cell_text(const struct column *column, const struct subject *subject)
{
    struct value value = column->get(subject, column);
    const struct name *name = &subject->query->names[subject->function];
    if (value.text == name->label)
        return string_copy(name->brief);
    return value.text ? demangle_abridge(value.text) : string_copy(value_display(value).text);
}

// `subject` is NULL for the heading. Columns that would crowd the name out show when they are
// sorted by.
static char *join_cells(struct report_pane *report, const struct subject *subject)
{
    AUTO(strings_fini) string_vec cells = {0};
    int room = screen_columns() - NAME_COLUMNS - (int)report->widths.items[report->sort_column];
    for (size_t i = 0; i < report->columns.count; i++) {
        const struct column *column = report->columns.items[i];
        bool is_needed = i == report->sort_column || i + 1 == report->columns.count;
        if (!is_needed && (room -= (int)report->widths.items[i] + 2) < 0)
            continue;
        AUTO_FREE char *text = subject ? cell_text(column, subject)
                                       : string_format("%s%s", i == report->sort_column ? ">" : "",
                                                       column->heading.title);
        strings_add(&cells, "%*s", (int)report->widths.items[i], text);
    }
    report->pane.dropped_count = report->columns.count - cells.count;
    if (subject && subject_tracer_ns(subject) > subject->totals->self_ns / 2)
        VEC_PUSH(&cells, string_copy(TRACER_MARK));
    if (subject && *counted_mark(subject->query, subject->function))
        VEC_PUSH(&cells, string_copy(COUNTED_MARK));
    return strings_join(&cells, "  ");
}

static char *text(struct pane *pane, uint64_t line)
{
    struct report_pane *report = (struct report_pane *)pane;
    return join_cells(report, &report->subjects.items[line]);
}

static void lay_out(struct pane *pane)
{
    pane_set_text(&pane->heading, join_cells((struct report_pane *)pane, NULL));
}

static uint64_t find(struct pane *pane, const bool *chosen, bool forward)
{
    size_t count = ((struct report_pane *)pane)->subjects.count;
    for (size_t i = 1; i <= count; i++) {
        size_t line = (pane->cursor + (forward ? i : count - i)) % count;
        if (chosen[function_at(pane, line)])
            return line;
    }
    return NO_LINE;
}

static int compare_subjects(const void *left, const void *right, void *opaque)
{
    const struct column *column = opaque;
    const struct subject *a = left;
    const struct subject *b = right;
    int order = value_compare(column->get(a, column), column->get(b, column));
    return order ? order : COMPARE(a->function, b->function);
}

static void arrange(struct report_pane *report)
{
    struct pane *pane = &report->pane;
    const struct column *column = report->columns.items[report->sort_column];
    VEC_SORT(&report->subjects, compare_subjects, (void *)column);
    pane_set_text(&pane->title, string_format("by %s", column->heading.title));
    pane_set_text(&pane->heading, join_cells(report, NULL));
    pane->top = pane->cursor = edge(pane, false);
}

static void sort(struct pane *pane, bool forward)
{
    struct report_pane *report = (struct report_pane *)pane;
    size_t count = report->columns.count;
    do // A share has the order of its time.
        report->sort_column = (report->sort_column + (forward ? 1 : count - 1)) % count;
    while (strcmp(report->columns.items[report->sort_column]->name, "self%") == 0);
    arrange(report);
}

static void release(struct pane *pane)
{
    struct report_pane *report = (struct report_pane *)pane;
    column_set_fini(&report->set);
    vec_fini(&report->columns);
    vec_fini(&report->widths);
    vec_fini(&report->subjects);
    free(report);
}

static void fit_columns(struct report_pane *report)
{
    VEC_RESIZE(&report->widths, report->columns.count);
    for (size_t i = 0; i + 1 < report->columns.count; i++) {
        report->widths.items[i] = strlen(report->columns.items[i]->heading.title) + 1;
        VEC_EACH(subject, &report->subjects) {
            AUTO_FREE char *cell = cell_text(report->columns.items[i], subject);
            report->widths.items[i] = MAX(report->widths.items[i], strlen(cell));
        }
    }
}

// What the rows are sorted by is among the columns.
static struct error *choose_columns(struct report_pane *report, const struct tui_options *options)
{
    if (!options->fields.count || **options->fields.items == '+') {
        columns_add_usual(&report->columns, "total,self,self%,calls", &report->set);
        columns_add_metrics(&report->columns, &report->set, false);
    }
    TRY(error_within(columns_add(&report->columns, &options->fields, &report->set), "-f"));
    AUTO(vec_fini) column_vec order = {0};
    TRY(error_within(columns_add(&order, &options->sort_keys, &report->set), "-s"));
    bool by_name = order.count && strcmp((*order.items)->name, "function") == 0;
    if (!by_name)
        TRY(columns_add(&report->columns, &options->sort_keys, &report->set));
    columns_add_known(&report->columns, "label", &report->set);
    VEC_PUSH(&order, columns_usual_order(&report->set));
    for (size_t i = 0; i < report->columns.count; i++)
        if (by_name || report->columns.items[i] == *order.items)
            report->sort_column = i;
    return NULL;
}

struct error *report_pane_new(struct query *query, const struct tui_options *options,
                              struct profile *profile, struct pane **out)
{
    static const struct pane_type type = {.edge = edge,
                                          .step = step,
                                          .text = text,
                                          .function = function_at,
                                          .find = find,
                                          .free = release,
                                          .sort = sort,
                                          .lay_out = lay_out};
    struct report_pane *report = NEW(struct report_pane);
    report->pane = (struct pane){.type = &type, .query = query};
    *out = &report->pane;
    column_set_init(&report->set, &query->metrics, FOR_FUNCTIONS);
    TRY(choose_columns(report, options));

    AUTO(rows_fini) struct rows rows;
    rows_init(&rows, query, BY_FUNCTION);
    profile_init(profile, query, &rows, columns_need_histograms(&report->columns));
    for (size_t id = 0; id < profile->row_count; id++)
        if (profile->rows[id].seen)
            VEC_PUSH(&report->subjects,
                     {.query = query,
                      .profile = profile,
                      .totals = &profile->rows[id],
                      .histograms = profile->histograms ? &profile->histograms[id] : NULL,
                      .function = id});
    fit_columns(report);
    arrange(report);
    return NULL;
}
