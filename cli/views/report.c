#include "views/report.h"

#include "views/common/columns.h"
#include "views/common/frame.h"
#include "views/common/modes.h"

static struct error *parse_grouping(const char *text, void *field)
{
    return parse_choice(text,
                        (const char *const[]){"function", "module", "file", "class", "namespace",
                                              "template", "", "trace", NULL},
                        field);
}

#define FIELD(name) offsetof(struct report_options, name)

const struct option_group report_option_group = OPTION_GROUP(
    "Report",
    {"output-fields", 'f', parse_list, FIELD(fields), "FIELD,...",
     "Show these of total, self, calls, percent (total% and self%), calls%, avg, min, max, "
     "p50, p90, p99, stddev, self-avg, self-min, self-max, tracer, tracer%, size, module, "
     "source, symbol, addr, error, total-error, samples, untimed, a counter and all; a leading + "
     "adds to the "
     "default"},
    {"sort", 's', parse_list, FIELD(sort_keys), "FIELD,...",
     "Sort by these fields, or by function; the default is total"},
    {"by", 0, parse_grouping, FIELD(grouping), "WHAT",
     "Give a row to each function (default), module, file, class, namespace or template; or with "
     "trace, to each function in each trace"},
    {"count", 'n', parse_positive, FIELD(row_limit), "N", "Show only the first N rows"},
    {"task", 0, parse_flag, FIELD(by_thread), NULL,
     "Give a row to each thread; after record --waits, split its life into running and waits"},
    {"srcline", 0, parse_flag, FIELD(source_lines), NULL, "Show where each function is defined"},
    {"format", 0, parse_table_format, FIELD(format), "FORMAT", "text (default), csv or json"},
    {"avg-total", 0, parse_flag, FIELD(shows_means[OF_TOTAL]), NULL, NULL},
    {"avg-self", 0, parse_flag, FIELD(shows_means[OF_SELF]), NULL, NULL});

// Text puts the name last, where it has room. CSV and JSON always begin with the same columns.
static const struct layout {
    unsigned report;
    const char *json_key;
    const char *text_default;
    const char *text_last;
    const char *data_first;
} layouts[] = {
    [BY_FUNCTION] = {FOR_FUNCTIONS, "functions", "total,self,calls", "label",
                     "function,module,calls,total,self,label"},
    [BY_MODULE] = {FOR_MODULES, "modules", "total,self,calls", "module", "module,calls,total,self"},
    [BY_FILE] = {FOR_FILES, "files", "total,self,calls", "file", "file,calls,total,self"},
    [BY_CLASS] = {FOR_CLASSES, "classes", "total,self,calls", "class", "class,calls,total,self"},
    [BY_NAMESPACE] = {FOR_NAMESPACES, "namespaces", "total,self,calls", "namespace",
                      "namespace,calls,total,self"},
    [BY_TEMPLATE] = {FOR_TEMPLATES, "templates", "total,self,calls", "template",
                     "template,calls,total,self"},
};

#define LIFE_FIELDS "life,running,ready,lock,io,sleep,other"

static const struct layout thread_layout = {.report = FOR_THREADS,
                                            .json_key = "threads",
                                            .text_default = "total,calls," LIFE_FIELDS ",tid,pid",
                                            .text_last = "task",
                                            .data_first =
                                                "tid,task,calls,total,self,pid," LIFE_FIELDS};

struct report {
    const struct query *query;
    const struct report_options *options;
    const struct layout *layout;
    struct column_set set;
    column_vec columns;
    column_vec sort_keys;
    struct rows rows;
    struct profile profile;
    struct life *lives; // By thread, or NULL.
    VEC(struct subject) subjects;
};

static bool has_mean_fields(const struct report_options *options)
{
    return (options->shows_means[OF_TOTAL] || options->shows_means[OF_SELF]) &&
           !options->fields.count;
}

string_vec report_mean_fields(const struct report_options *options)
{
    const char *names =
        options->shows_means[OF_SELF] ? "self-avg,self-min,self-max" : "avg,min,max";
    return strings_split(has_mean_fields(options) ? names : "", ",");
}

// With --avg-self, the keys avg, min and max are of self times.
static struct error *choose_sort_keys(struct report *report)
{
    const struct report_options *options = report->options;
    const char *prefix = options->shows_means[OF_SELF] ? "self-" : "";
    AUTO(strings_fini) string_vec keys = {0};
    VEC_EACH(key, &options->sort_keys)
        strings_add(&keys, "%s%s", strlen(*key) == 3 && strstr("avg min max", *key) ? prefix : "",
                    *key);
    if (has_mean_fields(options))
        strings_add(&keys, "%savg", prefix);
    return error_within(columns_add(&report->sort_keys, &keys, &report->set), "-s");
}

static struct error *choose_columns(struct report *report)
{
    const struct report_options *options = report->options;
    const struct layout *layout = report->layout;
    column_set_init(&report->set, &report->query->metrics, layout->report);
    bool is_text = options->format == FORMAT_TEXT;
    AUTO(strings_fini) string_vec means = report_mean_fields(options);
    const string_vec *fields = means.count ? &means : &options->fields;
    if (!is_text || !fields->count || fields->items[0][0] == '+') {
        if (is_text) {
            columns_add_usual(&report->columns, layout->text_default, &report->set);
        } else {
            columns_add_known(&report->columns, layout->data_first, &report->set);
            columns_add_known(&report->columns, "total-error,error,samples,untimed", &report->set);
        }
        columns_add_metrics(&report->columns, &report->set, !is_text);
    }
    TRY(error_within(columns_add(&report->columns, fields, &report->set), "-f"));
    if (options->format == FORMAT_JSON) // diff matches a saved report by these.
        columns_add_known(&report->columns, "symbol,source", &report->set);
    if (options->source_lines && !is_text) // Text has it after the name.
        columns_add_known(&report->columns, "source", &report->set);
    columns_add_known(&report->columns, layout->text_last, &report->set);

    TRY(choose_sort_keys(report));
    VEC_PUSH(&report->sort_keys, columns_usual_order(&report->set));
    columns_add_known(&report->sort_keys,
                      trace_has(report->query->trace, HAS_DURATIONS) ? "self" : "self,calls",
                      &report->set);
    columns_add_known(&report->sort_keys, layout->text_last, &report->set);
    return NULL;
}

static int compare_subjects(const void *a, const void *b, void *sort_keys)
{
    VEC_EACH(key, (const column_vec *)sort_keys) {
        int order = value_compare((*key)->get(a, *key), (*key)->get(b, *key));
        if (order)
            return order;
    }
    return COMPARE(((const struct subject *)a)->thread, ((const struct subject *)b)->thread);
}

static void gather_subjects(struct report *report)
{
    const struct rows *rows = &report->rows;
    const struct profile *profile = &report->profile;
    bool by_thread = report->options->by_thread;
    size_t count = by_thread ? report->query->trace->threads.count : profile->row_count;
    for (size_t i = 0; i < count; i++) {
        struct subject subject = {.query = report->query,
                                  .profile = profile,
                                  .totals = by_thread ? &profile->threads[i] : &profile->rows[i]};
        subject.life = report->lives ? &report->lives[i] : NULL;
        if (!subject.totals->seen && !(subject.life && subject.life->ns[LIFE_WHOLE] &&
                                       report->query->threads[i] && !report->query->rules.active))
            continue;
        if (by_thread) {
            subject.thread = i;
            subject.thread_name = text_printable(query_thread(report->query, i)->name);
        } else {
            subject.function = rows->examples.items[i];
            subject.group = i < rows->keys.strings.count ? rows->keys.strings.items[i] : NULL;
            subject.histograms = profile->histograms ? &profile->histograms[i] : NULL;
        }
        VEC_PUSH(&report->subjects, subject);
    }
    VEC_SORT(&report->subjects, compare_subjects, &report->sort_keys);
}

struct error *report_new(struct query *query, const struct report_options *options,
                         struct report **out)
{
    if (options->by_thread && options->grouping != BY_FUNCTION)
        return error_new("--task and --by both choose the rows; give one of them");
    AUTO(report_drop) struct report *report = NEW(struct report);
    report->query = query;
    report->options = options;
    report->layout = options->by_thread ? &thread_layout : &layouts[options->grouping];
    TRY(choose_columns(report));

    rows_init(&report->rows, query, options->grouping);
    bool with_histograms =
        columns_need_histograms(&report->columns) || columns_need_histograms(&report->sort_keys);
    if (with_histograms && query_has_summary(query) &&
        (query->rules.active || query_chooses_threads(query)))
        query_warn(
            query,
            "in a summary, the figures on single calls cover all of them, whatever the filters");
    profile_init(&report->profile, query, &report->rows, with_histograms);
    if (options->by_thread && trace_has(query->trace, HAS_WAITS))
        report->lives = lives_new(query);
    gather_subjects(report);
    *out = TAKE(report);
    return NULL;
}

void report_free(struct report *report)
{
    VEC_EACH(subject, &report->subjects)
        free(subject->thread_name);
    vec_fini(&report->subjects);
    column_set_fini(&report->set);
    vec_fini(&report->columns);
    vec_fini(&report->sort_keys);
    profile_fini(&report->profile);
    rows_fini(&report->rows);
    free(report->lives);
    free(report);
}

static void write_json(const struct report *report, struct table *table, struct out *out)
{
    struct json json = frame_open_json(report->query, out);
    json_number(&json, "calls", report->profile.all.calls);
    value_write_json(&json, "total_ns",
                     time_value(report->query->trace, report->profile.all.total_ns));
    table_write_json(table, &json, report->layout->json_key);
    frame_close_json(report->query, &json);
}

// uftrace's titles and widths, where it has the same columns.
static struct heading heading_of(const struct report *report, const struct column *column)
{
    static const char *const titles[][2] = {{"calls", "     Calls"},
                                            {"avg", "Total avg"},
                                            {"min", "Total min"},
                                            {"max", "Total max"},
                                            {"size", "      Size"}};
    struct heading heading = column->heading;
    for (size_t i = 0; i < COUNT_OF(titles); i++)
        if (strcmp(column->name, titles[i][0]) == 0)
            heading.title = titles[i][1];
    if (report->options->source_lines && strcmp(column->name, "label") == 0)
        heading.title = "Function [Source]";
    return heading;
}

// The last column of a text, with what follows the name.
static struct value finish_line(const struct report *report, const struct subject *subject,
                                const char *name, bool is_marked, struct table *table)
{
    bool is_of_function = report->layout->report == FOR_FUNCTIONS;
    const char *source = is_of_function && report->options->source_lines
                             ? report->query->names[subject->function].source
                             : "";
    const char *mark = is_marked        ? " " TRACER_MARK
                       : is_of_function ? counted_mark(report->query, subject->function)
                                        : "";
    return table_keep(table, string_format("%s%s%s%s%s", name, *source ? " [" : "", source,
                                           *source ? "]" : "", mark));
}

void report_write(const struct report *report, struct out *out)
{
    bool is_text = report->options->format == FORMAT_TEXT;
    bool has_marks = false;
    bool has_corrections = false;
    AUTO(table_fini) struct table table = {.may_narrow = !report->options->fields.count};
    VEC_EACH(column, &report->columns)
        VEC_PUSH(&table.headings, heading_of(report, *column));
    size_t limit = report->options->row_limit ? report->options->row_limit : SIZE_MAX;
    VEC_EACH(subject, &report->subjects) {
        if ((size_t)(subject - report->subjects.items) == limit)
            break;
        bool marked = is_text && subject_tracer_ns(subject) > subject->totals->self_ns / 2;
        has_marks |= marked;
        bool is_corrected = is_text && !marked && subject_is_mostly_correction(subject);
        has_corrections |= is_corrected;
        marked |= is_corrected;

        VEC_EACH(column, &report->columns) {
            struct value value = (*column)->get(subject, *column);
            const struct name *name = &report->query->names[subject->function];
            if (is_text && value.text == name->label)
                value.text = name->line_label;
            if (is_text && value.text && column == &VEC_LAST(&report->columns))
                value = finish_line(report, subject, value.text, marked, &table);
            VEC_PUSH(&table.values, value);
        }
    }
    if (report->options->format == FORMAT_JSON) {
        write_json(report, &table, out);
    } else if (report->options->format == FORMAT_CSV) {
        table_write_csv(&table, out);
    } else {
        table_write_text(&table, out);
        if (report->subjects.count > limit)
            strings_add(&out->footers, "-n leaves out %s more row%s.",
                        text_count(report->subjects.count - limit).text,
                        plural(report->subjects.count - limit));
        frame_add_footers(report->query, has_marks, out);
        if (has_corrections)
            strings_add(&out->footers,
                        TRACER_MARK " Most of this row's cycles or other estimated counts were "
                                    "the hooks', and are taken off; the rest is rough.");
    }
}
