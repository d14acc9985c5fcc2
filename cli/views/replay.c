#include "views/replay.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "query/timeline.h"
#include "views/common/counts.h"
#include "views/common/event_lines.h"

static struct error *parse_column_offset(const char *text, void *field)
{
    enum { MOST_LEVELS = 100 };
    uint64_t levels = 0;
    TRY(parse_count(text, &levels));
    *(uint64_t *)field = levels + 1;
    return levels > MOST_LEVELS ? error_new("it may be at most %d", MOST_LEVELS) : NULL;
}

#define FIELD(name) offsetof(struct replay_options, name)

const struct option_group replay_option_group = OPTION_GROUP(
    "Replay",
    {"output-fields", 'f', parse_list, FIELD(fields), "FIELD,...",
     "Show these of duration, tid, time, delta, elapsed, module, task, addr and none; a leading + "
     "adds to the default, duration,tid"},
    {"srcline", 0, parse_flag, FIELD(source_lines), NULL, "Show where each function is defined"},
    {"no-merge", 0, parse_flag, FIELD(no_merge), NULL,
     "Give a call without callees two lines, like any other"},
    {"no-comment", 0, parse_flag, FIELD(no_comment), NULL, "Leave closing braces unnamed"},
    {"column-view", 0, parse_flag, FIELD(column_view), NULL, "Indent each thread differently"},
    {"fold", 0, parse_flag, FIELD(fold), NULL,
     "Show a run of identical calls once, with its count and its summed durations"},
    {"follow", 0, parse_flag, FIELD(follows), NULL, "Go on showing calls until the recording ends"},
    {"flat", 0, parse_flag, FIELD(is_flat), NULL, NULL},
    {"libname", 0, parse_flag, FIELD(names_libraries), NULL, NULL},
    {"task-newline", 0, parse_flag, FIELD(parts_threads), NULL, NULL},
    {"column-offset", 0, parse_column_offset, FIELD(column_levels), "DEPTH", NULL});

#define HOUR_NS 3600000000000ULL // How long a trace that is followed is taken to become.

enum field { DURATION, TID, TIME, DELTA, ELAPSED, MODULE, TASK, ADDRESS, NONE };

static const char *const field_names[] = {"duration", "tid",  "time", "delta", "elapsed",
                                          "module",   "task", "addr", "none",  NULL};

static const char *const field_titles[] = {
    " DURATION ", "   TID  ",         "    TIMESTAMP     ", " TIMEDELTA",
    "  ELAPSED ", "     MODULE NAME", "      TASK NAME",    "     ADDRESS",
};

enum {
    COLUMN_OFFSET_LEVELS = 8,
    // Deeper calls show their depth as a number, or a deep recursion would take quadratic space.
    INDENT_LIMIT_LEVELS = 256,
    USUAL_NAME_BYTES = 4096,
};

struct replay_thread {
    char tid[24]; // "[  1234]"
    size_t tid_size;
    char *name;
    uint64_t previous_ns;
    uint32_t column; // Plus one, once it has shown up.
};

struct replay {
    const struct query *query;
    const struct replay_options *options;
    struct out *out;
    id_vec fields;
    struct replay_thread *threads;
    int elapsed_width;
    uint32_t column_count;
    uint32_t last_thread;             // Of the line before, or 0.
    uint64_t least_shown_ns;          // As trace_measures() has it, at hand for the usual line.
    size_t *name_sizes;               // By function. NULL if an option changes the usual line.
    struct replay_progress *progress; // Or NULL.
};

static struct error *choose_fields(const string_vec *words, id_vec *fields)
{
    if (!words->count || words->items[0][0] == '+') {
        VEC_PUSH(fields, DURATION);
        VEC_PUSH(fields, TID);
    }
    VEC_EACH(word, words) {
        int field = 0;
        TRY(error_within(parse_choice(*word + (**word == '+'), field_names, &field), "-f"));
        bool wanted = field != NONE;
        VEC_EACH(chosen, fields)
            wanted &= *chosen != (uint32_t)field;
        if (wanted)
            VEC_PUSH(fields, field);
    }
    return NULL;
}

struct error *replay_check(const struct replay_options *options)
{
    if (options->is_flat && (options->fold || options->follows))
        return error_new(
            "--flat lists every entry and exit of a finished trace; leave out --fold and --follow");
    AUTO(vec_fini) id_vec fields = {0};
    return choose_fields(&options->fields, &fields);
}

static void write_header(const struct replay *replay)
{
    struct out *out = replay->out;
    if (!replay->fields.count)
        return;
    VEC_EACH(field, &replay->fields) {
        out_char(out, field == replay->fields.items ? '#' : ' ');
        out_padded(out, field_titles[*field],
                   *field == TID       ? (int)replay->threads[0].tid_size
                   : *field == ELAPSED ? replay->elapsed_width
                                       : 0);
    }
    out_text(out, replay->options->source_lines ? "   FUNCTION [SOURCE]\n" : "   FUNCTION\n");
}

static void write_duration(struct out *out, uint64_t ns, bool shown)
{
    enum { MILLISECOND_NS = 1000000, SECOND_NS = 1000000000 };
    bool colored = out->color && shown && ns >= MILLISECOND_NS;
    if (colored)
        out_text(out, ns >= SECOND_NS ? COLOR_RED : COLOR_GREEN);
    char *text = out_claim(out, DURATION_WIDTH);
    if (shown)
        text_put_duration(text, ns);
    else
        memset(text, ' ', DURATION_WIDTH);
    if (colored)
        out_text(out, COLOR_OFF);
}

static void write_timestamp(struct out *out, uint64_t ns)
{
    enum { SECOND_NS = 1000000000, SECONDS_WIDTH = 8, FRACTION_DIGITS = 9 };
    size_t digits = 1;
    for (uint64_t seconds = ns / SECOND_NS; seconds >= 10; seconds /= 10)
        digits++;
    out_spaces(out, SECONDS_WIDTH - MIN(digits, SECONDS_WIDTH));
    out_number(out, ns / SECOND_NS);
    out_char(out, '.');
    char *fraction = out_claim(out, FRACTION_DIGITS);
    for (int i = FRACTION_DIGITS - 1; i >= 0; i--, ns /= 10)
        fraction[i] = (char)('0' + ns % 10);
}

static bool is_probe(const struct query *query, uint32_t function)
{
    return query->functions.items[function].kind == FUNCTION_PROBE;
}

static bool has_length(const struct query *query, uint32_t function)
{
    return !query_is_untimed(query, function) && !is_probe(query, function);
}

static void write_fields(struct replay *replay, const struct step *step, const struct step *closing)
{
    struct out *out = replay->out;
    struct replay_thread *thread = &replay->threads[step->thread];
    uint64_t elapsed_ns = step->time_ns - replay->query->trace->first_ns;
    const struct trace *trace = replay->query->trace;
    uint64_t delta_ns = step->time_ns - thread->previous_ns;
    bool is_timed = closing && trace_measures(trace, closing->total_ns) &&
                    (event_is_mark(closing->kind) || has_length(replay->query, closing->function));
    if (replay->options->parts_threads && replay->last_thread &&
        replay->last_thread != step->thread)
        out_char(out, '\n');
    replay->last_thread = step->thread;
    VEC_EACH(field, &replay->fields) {
        out_char(out, ' ');
        if (*field == DURATION)
            write_duration(out, is_timed ? closing->total_ns : 0, is_timed);
        else if (*field == TID)
            memcpy(out_claim(out, thread->tid_size), thread->tid, thread->tid_size);
        else if (*field == TIME)
            write_timestamp(out, step->time_ns);
        else if (*field == DELTA)
            write_duration(out, delta_ns, thread->previous_ns && trace_measures(trace, delta_ns));
        else if (*field == ELAPSED)
            out_padded(out, text_elapsed(elapsed_ns).text, replay->elapsed_width);
        else if (*field == ADDRESS)
            out_format(out, "%12" PRIx64, replay->query->functions.items[step->function].address);
        else
            out_padded(out,
                       *field == TASK ? thread->name : replay->query->names[step->function].module,
                       (int)strlen(field_titles[*field]));
    }
    if (replay->fields.count)
        memcpy(out_claim(out, 3), " | ", 3);
    thread->previous_ns = step->time_ns;
}

static void write_indent(struct replay *replay, const struct step *step)
{
    struct replay_thread *thread = &replay->threads[step->thread];
    size_t levels = MIN(step->depth, INDENT_LIMIT_LEVELS);
    if (replay->options->column_view) {
        enum { COLUMN_LIMIT = 32 };
        if (!thread->column)
            thread->column = replay->column_count++ % COLUMN_LIMIT + 1;
        levels += (size_t)(thread->column - 1) * (replay->options->column_levels
                                                      ? replay->options->column_levels - 1
                                                      : COLUMN_OFFSET_LEVELS);
    }
    memset(out_claim(replay->out, 2 * levels), ' ', 2 * levels);
    if (step->depth > INDENT_LIMIT_LEVELS)
        out_format(replay->out, "/* depth %" PRIu32 " */ ", step->depth);
}

static void write_comment(struct out *out, const char *text)
{
    out_color(out, COLOR_DIM);
    memcpy(out_claim(out, 4), " /* ", 4);
    out_text(out, text);
    memcpy(out_claim(out, 3), " */", 3);
    out_color(out, COLOR_OFF);
}

// Says so if a call did not begin with a call or end with a return.
static void write_remark(const struct replay *replay, const struct step *step)
{
    if (step && step->kind > EVENT_ENTER && !replay->options->no_comment)
        write_comment(replay->out, event_remark(step->kind));
}

static void write_counts(const struct replay *replay, const struct step *step)
{
    AUTO_FREE char *text = counts_describe(&replay->query->metrics, step->function, step->counts);
    if (text)
        write_comment(replay->out, text);
}

static void write_wait(struct replay *replay, const struct step *step)
{
    write_fields(replay, step, step);
    write_indent(replay, step);
    out_color(replay->out, COLOR_YELLOW);
    out_format(replay->out, "/* %s */", event_remark(step->kind));
    out_color(replay->out, COLOR_OFF);
    out_char(replay->out, '\n');
}

static void write_callers(struct replay *replay, const struct step *step)
{
    for (size_t i = step->texts->callers.count; i-- > 0;) {
        write_fields(replay, step, NULL);
        write_indent(replay, step);
        out_format(replay->out, "/* caller %zu: %s */\n", i + 1,
                   replay->query->names[step->texts->callers.items[i]].line_text);
    }
}

static void write_call(struct replay *replay, const struct step *step)
{
    static const char *const codes[] = {COLOR_RED,  COLOR_GREEN, COLOR_YELLOW, "\033[34m",
                                        "\033[35m", "\033[36m",  COLOR_DIM,    COLOR_BOLD};
    struct out *out = replay->out;
    const struct name *name = &replay->query->names[step->function];
    int color = out->color ? filter_trigger(&replay->query->rules, step->function)->color : 0;
    if (color)
        out_format(out, "%s%s" COLOR_OFF, codes[color - 1], name->line_text);
    else
        out_text(out, name->line_text);
    if (replay->options->names_libraries &&
        replay->query->functions.items[step->function].kind == FUNCTION_IMPORTED)
        out_format(out, "@%s", name->module);
    if (step_values(step))
        out_format(out, "(%s)", step_values(step));
    else if (!name->has_parameters)
        memcpy(out_claim(out, 2), "()", 2);
}

// Its opening step is all that there is to it.
static void write_probe(struct replay *replay, const struct step *step)
{
    struct out *out = replay->out;
    write_fields(replay, step, NULL);
    write_indent(replay, step);
    out_color(out, COLOR_YELLOW);
    out_format(out, "/* %s", replay->query->names[step->function].line_text);
    if (step_values(step))
        out_format(out, " (%s)", step_values(step));
    if (step->repeats > 1)
        out_format(out, " x%" PRIu64, step->repeats);
    out_text(out, " */");
    out_color(out, COLOR_OFF);
    out_char(out, '\n');
}

// A line opens a call, closes one, or does both.
static void write_line(struct replay *replay, const struct step *opening,
                       const struct step *closing)
{
    struct out *out = replay->out;
    const struct step *step = opening ? opening : closing;
    const struct name *name = &replay->query->names[step->function];
    if (opening && opening->texts)
        write_callers(replay, opening);
    if (is_probe(replay->query, step->function)) {
        if (opening)
            write_probe(replay, opening);
        return;
    }
    write_fields(replay, step, closing);
    write_indent(replay, step);
    if (opening)
        write_call(replay, opening);
    else
        out_char(out, '}');
    if (step_values(closing))
        out_format(out, " = %s;", step_values(closing));
    else if (opening)
        out_text(out, closing ? ";" : " {");
    if (opening) {
        if (opening->repeats > 1) {
            AUTO_FREE char *count = string_format("x%" PRIu64, opening->repeats);
            write_comment(out, count);
        }
        if (replay->options->source_lines && *name->source)
            write_comment(out, name->source);
    } else if (!replay->options->no_comment) {
        write_comment(out, name->line_text);
    }
    write_remark(replay, opening);
    write_remark(replay, closing);
    if (step_cause(closing).text)
        write_comment(out, step_cause(closing).text);
    if (closing && closing->counts)
        write_counts(replay, closing);
    out_char(out, '\n');
}

static inline bool is_usual(const struct step *step)
{
    return !step || (step->kind <= EVENT_ENTER && !step->texts && !step->counts &&
                     step->repeats == 1 && step->depth <= INDENT_LIMIT_LEVELS);
}

#define PUT(to, literal) mempcpy(to, literal, sizeof(literal) - 1)

// Does what write_line() does, twice as fast, for lines that no option or remark changes.
static inline void write_any_line(struct replay *replay, const struct step *opening,
                                  const struct step *closing)
{
    enum { BLOCK_BYTES = 64 }; // Copies of a fixed size are quick. They overshoot, into spare room.
    const struct step *step = opening ? opening : closing;
    if (!replay->name_sizes || !is_usual(opening) || !is_usual(closing) ||
        replay->name_sizes[step->function] > USUAL_NAME_BYTES) {
        write_line(replay, opening, closing);
        return;
    }
    const struct replay_thread *thread = &replay->threads[step->thread];
    const struct name *name = &replay->query->names[step->function];
    size_t name_size = replay->name_sizes[step->function];
    size_t indent = 2 * (size_t)step->depth;
    char *at = out_room(replay->out, indent + name_size + 2 * (size_t)BLOCK_BYTES);
    memset(at, ' ', DURATION_WIDTH + 2);
    if (closing && closing->total_ns >= replay->least_shown_ns)
        text_put_duration(at + 1, closing->total_ns);
    at += DURATION_WIDTH + 2;
    memcpy(at, thread->tid, sizeof thread->tid);
    at = PUT(at + thread->tid_size, " | ");
    for (size_t done = 0; done < indent; done += BLOCK_BYTES)
        memset(at + done, ' ', BLOCK_BYTES);
    at += indent;
    if (opening) {
        at = mempcpy(at, name->line_text, name_size);
        at = name->has_parameters ? at : PUT(at, "()");
        at = closing ? PUT(at, ";\n") : PUT(at, " {\n");
    } else {
        at = PUT(mempcpy(PUT(at, "} /* "), name->line_text, name_size), " */\n");
    }
    out_fill_to(replay->out, at);
}

// False for a step that only comes of dividing the trace into stretches.
static bool join_stretches(struct replay *replay, struct step *step)
{
    const struct query *query = replay->query;
    if (event_is_mark(step->kind))
        return true;
    count_vec *depths = VEC_AT(&replay->progress->earlier_ns, step->thread);
    uint64_t *earlier_ns = VEC_AT(depths, step->depth);
    if (event_opens(step->kind))
        return step->kind != EVENT_CARRY || step->time_ns != query->from_ns;
    step->total_ns += *earlier_ns;
    bool goes_on = step->kind == EVENT_CUT && step->time_ns == query->to_ns;
    *earlier_ns = goes_on ? step->total_ns + 1 : 0;
    return !goes_on;
}

static void write_steps(struct replay *replay, struct timeline *timeline)
{
    struct step held; // An opening step, until the next shows whether the two make one line.
    bool holding = false;
    for (struct step *step; !replay->out->failure && (step = timeline_next(timeline));) {
        if (replay->progress && !join_stretches(replay, step))
            continue;
        bool is_wait = event_is_mark(step->kind);
        bool opens = !is_wait && event_opens(step->kind);
        bool merges = holding && !opens && !is_wait && step->thread == held.thread &&
                      !replay->options->no_merge;
        if (holding) {
            write_any_line(replay, &held, merges ? step : NULL);
            if (held.texts)
                step_fini(&held);
        }
        if (opens)
            held = step_take(step);
        else if (is_wait)
            write_wait(replay, step);
        else if (!merges)
            write_any_line(replay, NULL, step);
        holding = opens;
    }
    if (holding) {
        write_line(replay, &held, NULL);
        step_fini(&held);
    }
}

static struct replay_thread *describe_threads(const struct trace *trace)
{
    int width = 6;
    VEC_EACH(thread, &trace->threads)
        width = MAX(width, snprintf(NULL, 0, "%" PRIu64, thread->record.tid));
    struct replay_thread *threads = NEW_ARRAY(struct replay_thread, trace->threads.count);
    for (size_t i = 0; i < trace->threads.count; i++) {
        const struct thread_record *record = &trace->threads.items[i].record;
        threads[i].tid_size =
            snprintf(threads[i].tid, sizeof threads[i].tid, "[%*" PRIu64 "]", width, record->tid);
        threads[i].name = text_printable(record->name);
    }
    return threads;
}

static size_t *size_names(const struct replay *replay)
{
    const struct replay_options *options = replay->options;
    const id_vec *fields = &replay->fields;
    if (fields->count != 2 || fields->items[0] != DURATION || fields->items[1] != TID ||
        options->column_view || options->parts_threads || options->names_libraries ||
        options->source_lines || options->no_comment || replay->out->color)
        return NULL;
    size_t *sizes = NEW_ARRAY(size_t, replay->query->functions.count);
    // A call without a length takes the way of a long name, so that usual lines need no test for
    // it.
    for (size_t id = 0; id < replay->query->functions.count; id++)
        sizes[id] =
            has_length(replay->query, id) ? strlen(replay->query->names[id].line_text) : SIZE_MAX;
    return sizes;
}

static void write_calls(struct replay *replay)
{
    const struct query *query = replay->query;
    const struct replay_options *options = replay->options;
    struct out *out = replay->out;
    replay->threads = describe_threads(query->trace);
    error_free(choose_fields(&options->fields, &replay->fields));
    replay->least_shown_ns = MEASURED_TICKS * trace_tick_ns(query->trace);
    uint64_t longest_ns = query->trace->last_ns - query->trace->first_ns;
    replay->elapsed_width = MAX(
        DURATION_WIDTH, (int)strlen(text_elapsed(replay->progress ? HOUR_NS : longest_ns).text));
    replay->name_sizes = size_names(replay);
    if (!out_size(out))
        write_header(replay);

    struct stat status; // Progress would get in the way of lines that go to a screen.
    bool to_file = fstat(out->fd, &status) == 0 && !isatty(out->fd) && !S_ISFIFO(status.st_mode);
    AUTO(progress_fini) struct progress progress;
    progress_init(&progress, to_file ? query_chunk_count(query) : 0);
    AUTO(timeline_drop) struct timeline *timeline = timeline_new(query, options->fold, &progress);
    write_steps(replay, timeline);

    for (size_t i = 0; i < query->trace->threads.count; i++)
        free(replay->threads[i].name);
    free(replay->threads);
    free(replay->name_sizes);
    vec_fini(&replay->fields);
}

void replay_write(const struct query *query, const struct replay_options *options,
                  const struct moment range[2], struct out *out)
{
    if (options->is_flat) {
        event_lines_write(query, EVENT_LINES_FLAT, out);
        return;
    }
    struct replay replay = {.query = query, .options = options, .out = out};
    if (!options->fields.count && (range[0].kind || range[1].kind))
        VEC_PUSH(&replay.fields,
                 MAX(range[0].kind, range[1].kind) == MOMENT_TIMESTAMP ? TIME : ELAPSED);
    write_calls(&replay);
}

void replay_write_more(const struct query *query, const struct replay_options *options,
                       struct replay_progress *progress, struct out *out)
{
    write_calls(
        &(struct replay){.query = query, .options = options, .out = out, .progress = progress});
    progress->shown_ns = query->to_ns;
}

void replay_progress_fini(struct replay_progress *progress)
{
    VEC_EACH(depths, &progress->earlier_ns)
        vec_fini(depths);
    vec_fini(&progress->earlier_ns);
}
