#include "analysis/diff_side.h"

#include <fcntl.h>
#include <jansson.h>
#include <math.h>
#include <sys/stat.h>

#include "analysis/open.h"
#include "analysis/overhead.h"
#include "analysis/profile.h"
#include "base/files.h"
#include "base/text.h"
#include "trace/merge.h"
#include "trace/old_notes.h"

enum { SAVED_LIMIT_BYTES = 256000000 };

const struct figure latency_figures[] = {
    {"avg", "avg_ns", true, true, false},           {"p50", "p50_ns", true, true, false},
    {"p90", "p90_ns", true, true, false},           {"p99", "p99_ns", true, true, false},
    {"max", "max_ns", true, true, false},           {"min", "min_ns", true, true, false},
    {"self-avg", "self_avg_ns", true, true, false}, {"self-min", "self_min_ns", true, true, false},
    {"self-max", "self_max_ns", true, true, false}};

// Its name is its key without the unit.
static void add_figure(struct diff_side *side, const char *key, enum counter_unit unit)
{
    size_t size = strlen(key);
    size -= size > 3 && strcmp(key + size - 3, "_ns") == 0 ? 3 : 0;
    VEC_PUSH(&side->figures, {.name = string_slice(key, size),
                              .key = string_copy(key),
                              .is_time = unit == IN_NANOSECONDS,
                              .is_bytes = unit == IN_BYTES});
}

static struct error *load_trace(struct diff_side *side, const struct query_options *options)
{
    TRY(traces_open(&(string_vec){.items = &side->path, .count = 1, .capacity = 1}, &side->trace));
    const struct trace *trace = side->trace;
    TRY(query_open(side->trace, options, &side->query));
    const struct query *query = side->query;
    AUTO(profile_fini) struct profile profile = {0};
    profile_init_plain(&profile, query);
    const struct metrics *metrics = &query->metrics;
    side->mode = string_copy(trace_mode_name(trace));
    side->is_sampled = trace_has(trace, HAS_SAMPLES);
    side->lacks_times = !trace_has(trace, HAS_TIMES);
    side->is_coarse = trace_has(trace, HAS_COARSE_CLOCK);
    side->sample_period_ns = sampling_period_ns(trace);
    for (size_t i = 0; i < 2 * metrics->count; i++)
        add_figure(side, metrics->items[i / 2].keys[i % 2], metrics->items[i / 2].unit);
    for (size_t id = 0; id < profile.row_count; id++) {
        const struct name *name = &query->names[id];
        const struct totals *totals = &profile.rows[id];
        uint64_t unknown =
            side->lacks_times || (totals->untimed && totals->seen) ? COUNT_UNKNOWN : 0;
        VEC_PUSH(
            &side->rows,
            {.symbol = string_copy(name->symbol),
             .file = string_copy(name->file),
             .module = string_copy(name->module),
             .aliases = id < trace->functions.count ? trace->functions.items[id].aliases : NULL,
             .figures = {totals->calls, totals->total_ns | unknown, totals->self_ns | unknown},
             .seen = totals->seen,
             .lacks_some_times = trace_has(trace, HAS_BRIEF_COUNTS) && totals->counted_calls});
        for (size_t i = 0; i < 2 * metrics->count && totals->seen; i++)
            VEC_LAST(&side->rows).figures[FIRST_COUNT_FIGURE + i] =
                totals_count(totals, metrics, i / 2, i % 2);
    }
    side->command = text_printable(trace->run.command);
    side->filters = query_filters_text(query);
    side->sees_kernel = side->is_sampled && trace->sampling.sees_kernel;
    side->has_untimed = trace_has(trace, HAS_BRIEF_COUNTS);
    side->reads_counters = trace_has(trace, HAS_COUNTERS) && !trace->run.call_cost_ps;
    side->gap = trace_is_whole(trace) ? NULL : trace_chief_loss(trace);
    return NULL;
}

// jansson takes a failure in the middle of a token for bad input, or aborts.
static void *allocate(size_t size)
{
    return resized(NULL, size, 1);
}

// A missing member is empty.
static char *text_member(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text_printable(text ? text : "");
}

static struct error *add_saved_row(struct diff_side *side, const json_t *saved)
{
    struct diff_row row = {.seen = true,
                           .lacks_some_times =
                               json_number_value(json_object_get(saved, "untimed_calls")) > 0};
    bool is_untimed = json_is_null(json_object_get(saved, "total_ns")) &&
                      json_is_null(json_object_get(saved, "self_ns"));
    for (size_t i = 0; i < side->figures.count; i++) {
        const char *key = side->figures.items[i].key;
        const json_t *value = json_object_get(saved, key);
        double real = json_real_value(value);
        if (json_is_null(value) && (i >= FIRST_COUNT_FIGURE || (is_untimed && i != FIGURE_CALLS) ||
                                    strcmp(side->mode, "full") != 0))
            row.figures[i] = i == FIGURE_CALLS ? 0 : COUNT_UNKNOWN;
        else if (json_is_integer(value) && json_integer_value(value) >= 0)
            row.figures[i] = json_integer_value(value);
        else if (json_is_real(value) && real >= 0 && real < 0x1p63 && real == floor(real))
            row.figures[i] = (uint64_t)real; // As some tools rewrite it.
        else
            return error_new("\"%s\" is not a whole number", key);
    }
    for (size_t i = 0; i < LATENCY_COUNT; i++) {
        const json_t *value = json_object_get(saved, latency_figures[i].key);
        double ns = json_number_value(value);
        row.latencies_ns[i] =
            json_is_number(value) && ns >= 0 && ns < 0x1p63 ? (uint64_t)ns : COUNT_UNKNOWN;
    }
    row.lacks_some_times &= !is_untimed;
    const char *name_key = json_object_get(saved, "symbol") ? "symbol" : "function";
    if (!json_string_length(json_object_get(saved, name_key)))
        return error_new("it has no name");
    row.symbol = text_member(saved, name_key);
    row.module = text_member(saved, "module");
    row.file = text_member(saved, "source");
    if (strrchr(row.file, ':'))
        *strrchr(row.file, ':') = 0;
    VEC_PUSH(&side->rows, row);
    return NULL;
}

static void read_saved_notes(struct diff_side *side, const json_t *saved)
{
    const json_t *notes = json_object_get(saved, "notes");
    for (size_t i = 0; i < json_array_size(notes); i++)
        if (json_is_string(json_array_get(notes, i)))
            VEC_PUSH(&side->notes, string_copy(json_string_value(json_array_get(notes, i))));

    // Release 0.1, which wrote no "paused_ns", called a trace complete in spite of such notes.
    VEC_EACH(note, &side->notes)
        if (!side->gap && !json_object_get(saved, "paused_ns") && old_note_is_gap(*note))
            side->gap = string_copy(*note);
    if (!side->gap && json_is_false(json_object_get(saved, "complete")))
        side->gap =
            side->notes.count ? strings_join(&side->notes, ". ") : string_copy("record it again");
}

static struct error *read_saved(struct diff_side *side, const char *text)
{
    json_error_t failure;
    json_set_alloc_funcs(allocate, free);
    json_auto_t *saved = json_loads(text, JSON_REJECT_DUPLICATES, &failure);
    if (!saved)
        return error_new("line %d: %s", failure.line, failure.text);
    const json_t *functions = json_object_get(saved, "functions");
    if (!json_is_array(functions))
        return error_new("it has no \"functions\"");
    side->mode = json_object_get(saved, "mode") ? text_member(saved, "mode") : string_copy("full");
    side->is_sampled = json_object_get(saved, "sampling");
    side->lacks_times = json_is_null(json_object_get(saved, "total_ns"));
    double rate_hz =
        json_number_value(json_object_get(json_object_get(saved, "sampling"), "rate_hz"));
    side->sample_period_ns = rate_hz >= 1 && !side->lacks_times ? (uint64_t)(1e9 / rate_hz) : 0;
    json_int_t tick_ns = json_integer_value(json_object_get(saved, "tick_ns"));
    side->is_coarse = tick_ns > 0;
    if (side->is_coarse)
        side->sample_period_ns = tick_ns;
    const json_t *counters = json_object_get(saved, "counters");
    for (size_t i = 0; i < 2 * MIN(json_array_size(counters), LIMIT_COUNTERS); i++) {
        const json_t *counter = json_array_get(counters, i / 2);
        AUTO_FREE char *key = text_member(counter, i % 2 ? "self_key" : "total_key");
        AUTO_FREE char *unit = text_member(counter, "unit");
        add_figure(side, key,
                   strcmp(unit, "ns") == 0      ? IN_NANOSECONDS
                   : strcmp(unit, "bytes") == 0 ? IN_BYTES
                                                : IN_EVENTS);
    }
    for (size_t i = 0; i < json_array_size(functions); i++)
        TRY(error_within(add_saved_row(side, json_array_get(functions, i)), "function %zu", i + 1));
    side->command = text_member(saved, "command");
    side->filters = text_member(saved, "filters");
    side->sees_kernel =
        json_is_true(json_object_get(json_object_get(saved, "sampling"), "with_kernel"));
    side->has_untimed = json_object_get(json_array_get(functions, 0), "untimed_calls");
    side->reads_counters =
        json_array_size(counters) && json_is_null(json_object_get(saved, "call_cost_ns"));
    read_saved_notes(side, saved);
    return NULL;
}

static struct error *load_saved(struct diff_side *side)
{
    AUTO_FREE char *text = NULL;
    AUTO(error_drop) struct error *error = file_read_typed(side->path, SAVED_LIMIT_BYTES, &text);
    if (text && !error)
        error = read_saved(side, text);
    if (!error)
        return NULL;
    return error_new("'%s' is not a trace, or a report saved by 'ftrace-c report {json}' (%s)",
                     side->path, error->message);
}

// A pipe can only be a saved report, and must not be opened twice.
static bool may_be_saved_report(const char *path)
{
    struct stat status = {0};
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return S_ISFIFO(status.st_mode);
    AUTO(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd >= 0 && !chunk_file_has_magic(fd);
}

struct error *diff_side_load(struct diff_side *side, const char *path,
                             const struct query_options *options)
{
    *side = (struct diff_side){.path = string_copy(path)};
    add_figure(side, "calls", IN_EVENTS);
    add_figure(side, "total_ns", IN_NANOSECONDS);
    add_figure(side, "self_ns", IN_NANOSECONDS);
    return may_be_saved_report(path) ? load_saved(side) : load_trace(side, options);
}

string_vec diff_side_notes(const struct diff_side *side, bool is_brief)
{
    string_vec notes = side->query ? query_warnings(side->query) : (string_vec){0};
    if (side->trace)
        (is_brief ? trace_losses_briefly : trace_losses)(side->trace, &notes);
    else if (is_brief && side->notes.count)
        strings_add(&notes, "%s%zu warning%s, which it has under \"notes\"",
                    side->gap ? "it is incomplete, and was saved with " : "it was saved with ",
                    side->notes.count, plural(side->notes.count));
    else
        VEC_EACH(note, &side->notes)
            VEC_PUSH(&notes, string_copy(*note));
    return notes;
}

void diff_side_fini(struct diff_side *side)
{
    VEC_EACH(row, &side->rows) {
        free(row->symbol);
        free(row->file);
        free(row->module);
    }
    VEC_EACH(figure, &side->figures) {
        free(figure->name);
        free(figure->key);
    }
    vec_fini(&side->figures);
    vec_fini(&side->rows);
    query_drop(&side->query);
    trace_drop(&side->trace);
    strings_fini(&side->notes);
    free(side->path);
    free(side->command);
    free(side->filters);
    free(side->mode);
    free(side->gap);
}
