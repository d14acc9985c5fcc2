#include "views/tui/tui.h"

#include "base/values.h"
#include "console/terminal.h"
#include "views/common/frame.h"
#include "views/common/source.h"
#include "views/tui/pane.h"
#include "views/tui/screen.h"

enum view { VIEW_REPORT, VIEW_GRAPH, VIEW_REPLAY, VIEW_CALLERS, VIEW_COUNT };
enum { FIRST_ROW = 2, OTHER_ROWS = 3, SHIFT_COLUMNS = 16, CONTEXT_ROWS = 3 };

static const char *const help[] = {
    "1 2 3, Tab     report, graph, replay",
    "Up Down, k j   move; also PgUp, PgDn, Space, Home or g, End or G",
    "Enter          fold or unfold; in report, show the function in the graph",
    "Left Right     fold, or go to the line above it in the tree; unfold. Also h l",
    "*              unfold everything under the line",
    "< >            scroll sideways",
    "/  n N         search for a function, by a pattern as for -F; next, previous",
    "s S            sort by the next column, or the previous; that brings it into sight",
    "t T            in replay: the next thread, or the previous, at the same moment",
    "@              in replay: go to an elapsed time, such as 1.5s",
    "J              in replay: jump from a wait to its waker",
    "c              the function's callers",
    "w              its slowest call, in replay",
    "e              open its source in $EDITOR",
    "Esc            back to the view before",
    "?  q           this help; quit",
    "",
    ("A " TRACER_MARK " after a name: most of its self time is the tracer's."),
};

struct tui {
    const struct tui_options *options;
    struct query *query;
    struct profile profile;
    struct pane *panes[VIEW_COUNT]; // Each is made when it is first wanted.
    enum view view;
    enum view previous_view;
    size_t shift;
    bool *matches; // By function, or NULL.
    char *message; // Until the next key.
};

static int body_rows(void)
{
    return MAX(screen_rows() - OTHER_ROWS, 1);
}

static void tell(struct tui *tui, char *message)
{
    free(tui->message);
    tui->message = text_into_printable(message);
}

// False if there is none.
static bool tell_error(struct tui *tui, struct error *error)
{
    if (!error)
        return false;
    tell(tui, string_copy(error->message));
    error_free(error);
    return true;
}

static void show_busy(const char *text)
{
    screen_put(screen_rows() - 1, STYLE_BAR, text, 0);
    screen_show();
}

// As far as there are lines.
static uint64_t advance(struct pane *pane, uint64_t line, int count)
{
    uint64_t next;
    for (int i = abs(count); i > 0 && (next = pane->type->step(pane, line, count > 0)) != NO_LINE;
         i--)
        line = next;
    return line;
}

static bool is_in_sight(struct pane *pane)
{
    uint64_t line = pane->top;
    for (int row = 1; row < body_rows() && line != pane->cursor && line != NO_LINE; row++)
        line = pane->type->step(pane, line, true);
    return line == pane->cursor;
}

// Scrolls, if it must, so that the cursor has this many rows above it.
static void reveal(struct pane *pane, int rows_above)
{
    if (!is_in_sight(pane))
        pane->top = advance(pane, pane->cursor, -MIN(rows_above, body_rows() - 1));
}

static void draw_tabs(const struct tui *tui)
{
    static const char *const names[] = {"1 report", "2 graph", "3 replay"};
    AUTO(strings_fini) string_vec parts = {0};
    for (enum view view = 0; view < COUNT_OF(names); view++)
        strings_add(&parts, view == tui->view ? "[%s]" : " %s ", names[view]);
    const struct pane *pane = tui->panes[tui->view];
    strings_add(&parts, " %s  |", pane->title);
    if (pane->outer_levels)
        strings_add(&parts, "from depth %zu  |", pane->outer_levels);
    VEC_PUSH(&parts, text_printable(tui->query->trace->run.command));
    AUTO_FREE char *text = strings_join(&parts, " ");
    screen_put(0, STYLE_BAR, text, 0);
}

static void draw_status(const struct tui *tui, struct pane *pane)
{
    uint32_t function =
        pane->cursor == NO_LINE ? NO_FUNCTION : pane->type->function(pane, pane->cursor);
    AUTO(strings_fini) string_vec notes = query_notes(tui->query);
    AUTO_FREE char *dropped = pane->dropped_count
                                  ? string_format("  s: %zu more column%s", pane->dropped_count,
                                                  plural(pane->dropped_count))
                                  : string_copy("");
    const struct name *name = function == NO_FUNCTION ? NULL : &tui->query->names[function];
    AUTO_FREE char *text =
        string_format("? help%s  q quit%s  %s  %s", notes.count ? " and warnings" : "", dropped,
                      name ? path_base(name->source) : "", name ? name->label : "");
    screen_put(screen_rows() - 1, STYLE_BAR, tui->message ? tui->message : text, 0);
}

static void draw(struct tui *tui)
{
    struct pane *pane = tui->panes[tui->view];
    if (pane->cursor != NO_LINE)
        reveal(pane, CONTEXT_ROWS);
    if (pane->cursor != NO_LINE && pane->type->lay_out)
        pane->type->lay_out(pane);
    draw_tabs(tui);
    uint64_t line = pane->top;
    for (int row = FIRST_ROW; row < FIRST_ROW + body_rows(); row++) {
        if (line == NO_LINE) {
            screen_put(row, STYLE_PLAIN, row == FIRST_ROW ? "There are no calls to show." : "", 0);
            continue;
        }
        uint32_t function = pane->type->function(pane, line);
        bool matches = tui->matches && function != NO_FUNCTION && tui->matches[function];
        AUTO_FREE char *text = pane->type->text(pane, line);
        screen_put(row,
                   line == pane->cursor ? STYLE_CURSOR
                   : matches            ? STYLE_MATCH
                                        : STYLE_PLAIN,
                   text, tui->shift);
        line = pane->type->step(pane, line, true);
    }
    screen_put(1, STYLE_HEADING, pane->heading, tui->shift);
    draw_status(tui, pane);
}

static void show_help(const struct tui *tui)
{
    enum { WRAP_LETTERS = 78 };
    AUTO(strings_fini) string_vec lines = {0};
    for (size_t i = 0; i < COUNT_OF(help); i++)
        VEC_PUSH(&lines, string_copy(help[i]));
    AUTO(strings_fini) string_vec remarks = frame_remarks(tui->query);
    VEC_EACH(remark, &remarks)
        strings_wrap(&lines, *remark, WRAP_LETTERS);
    size_t top = 0;
    for (int key = PRESS_RESIZE; key == PRESS_RESIZE || key == PRESS_UP || key == PRESS_DOWN;
         key = screen_key()) {
        top +=
            (key == PRESS_DOWN && top + screen_rows() - 1 < lines.count) - (key == PRESS_UP && top);
        for (size_t row = 0; row < (size_t)screen_rows(); row++)
            screen_put((int)row, STYLE_PLAIN, top + row < lines.count ? lines.items[top + row] : "",
                       0);
        screen_put(screen_rows() - 1, STYLE_BAR, "Up and Down scroll. Any other key goes back.", 0);
    }
}

static struct pane *switch_view(struct tui *tui, enum view view)
{
    struct pane **pane = &tui->panes[view];
    show_busy("Reading...");
    if (!*pane && view == VIEW_GRAPH)
        tell_error(tui, graph_pane_new(tui->query, tui->options, NO_FUNCTION, pane));
    if (!*pane && view == VIEW_REPLAY &&
        !tell_error(tui, trace_require(tui->query->trace, HAS_TIMELINE)))
        *pane = replay_pane_new(tui->query, &tui->profile);
    if (*pane && view != tui->view) {
        tui->previous_view = tui->view;
        tui->view = view;
        tui->shift = 0;
    }
    return tui->panes[tui->view];
}

static void find_next(struct tui *tui, struct pane *pane, const bool *chosen, bool forward)
{
    show_busy("Searching; any key stops it");
    uint64_t line = chosen ? pane->type->find(pane, chosen, forward) : NO_LINE;
    if (line == NO_LINE)
        tell(tui, string_copy(chosen ? pane->type->switch_thread
                                           ? "No further match in this thread; t goes to the next."
                                           : "No match."
                                     : "Search with / first."));
    else
        pane->cursor = line;
}

// NULL if the user thinks better of it.
static char *read_answer(struct tui *tui, const char *prompt)
{
    AUTO(vec_fini) byte_vec typed = {0};
    for (;;) {
        tell(tui, string_format("%s%.*s", prompt, (int)typed.count,
                                typed.count ? (char *)typed.items : ""));
        draw(tui);
        free(TAKE(tui->message));
        int key = screen_key();
        if (key == PRESS_ENTER || key == PRESS_ESCAPE || key == PRESS_HANG_UP)
            return key == PRESS_ENTER && typed.count ? bytes_take_string(&typed) : NULL;
        if (key >= ' ' && key < PRESS_UP)
            VEC_PUSH(&typed, key);
        while (key == PRESS_BACKSPACE && typed.count &&
               (typed.items[--typed.count] & 0xc0) == 0x80) {
        }
    }
}

// A part of a name matches too.
static void search(struct tui *tui, struct pane *pane)
{
    AUTO_FREE char *pattern = read_answer(tui, "/");
    free(TAKE(tui->matches));
    if (!pattern)
        return;
    AUTO(error_drop) struct error *error = query_find(tui->query, pattern, &tui->matches);
    for (size_t id = 1; id < tui->profile.row_count; id++) {
        if (!strstr(tui->query->names[id].label, pattern))
            continue;
        if (!tui->matches)
            tui->matches = NEW_ARRAY(bool, tui->profile.row_count);
        tui->matches[id] = true;
    }
    if (tui->matches)
        find_next(tui, pane, tui->matches, true);
    else
        tell_error(tui, TAKE(error));
}

static void ask_for_time(struct tui *tui, struct pane *pane)
{
    AUTO_FREE char *text = read_answer(tui, "Go to the time: ");
    uint64_t elapsed_ns = 0;
    if (!text || tell_error(tui, parse_duration(text, &elapsed_ns)))
        return;
    show_busy("Reading...");
    uint64_t first_ns = tui->query->trace->first_ns;
    pane->type->go_to_time(pane, first_ns + MIN(elapsed_ns, UINT64_MAX - first_ns));
}

static void show_in_graph(struct tui *tui, uint32_t function)
{
    struct pane *pane = switch_view(tui, VIEW_GRAPH);
    AUTO_FREE bool *chosen = NEW_ARRAY(bool, tui->profile.row_count);
    chosen[function] = true;
    pane->cursor = pane->type->edge(pane, false);
    if (pane->type->function(pane, pane->cursor) != function)
        find_next(tui, pane, chosen, true);
}

static void show_callers(struct tui *tui, uint32_t function)
{
    struct pane *pane = NULL;
    show_busy("Reading...");
    if (tell_error(tui, graph_pane_new(tui->query, tui->options, function, &pane)))
        return;
    pane_free(tui->panes[VIEW_CALLERS]);
    tui->panes[VIEW_CALLERS] = pane;
    switch_view(tui, VIEW_CALLERS);
}

static void show_slowest(struct tui *tui, uint32_t function)
{
    struct pane *pane = switch_view(tui, VIEW_REPLAY);
    if (tui->view != VIEW_REPLAY)
        return;
    tell(tui, replay_pane_go_to_slowest(pane, function));
    pane->top = advance(pane, pane->cursor, -CONTEXT_ROWS);
}

static struct error *edit(const struct tui *tui, uint32_t id)
{
    const struct function_record *function = &tui->query->functions.items[id];
    enum source_lack lack = source_find_lack(tui->query, id);
    AUTO_FREE char *text =
        lack ? source_describe_lack(tui->query, id, lack) : source_locate(function->file);
    return lack ? error_new("No source: %s.", text) : screen_edit(text, function->line);
}

static void move_by(struct pane *pane, int count)
{
    pane->cursor = advance(pane, pane->cursor, count);
    reveal(pane, count > 0 ? body_rows() : 0);
}

static void move_to_edge(struct pane *pane, bool is_last)
{
    show_busy("Reading...");
    pane->cursor = pane->type->edge(pane, is_last);
    reveal(pane, body_rows());
}

// The keys that need a line under the cursor.
static void press_on_line(struct tui *tui, struct pane *pane, int key)
{
    const struct pane_type *type = pane->type;
    uint32_t function = type->function(pane, pane->cursor);
    if (key == PRESS_UP || key == PRESS_DOWN)
        move_by(pane, key == PRESS_UP ? -1 : 1);
    else if (key == PRESS_PAGE_UP || key == PRESS_PAGE_DOWN)
        move_by(pane, key == PRESS_PAGE_UP ? -body_rows() : body_rows());
    else if (key == PRESS_HOME || key == PRESS_END)
        move_to_edge(pane, key == PRESS_END);
    else if (key == '/')
        search(tui, pane);
    else if (key == '@' && type->go_to_time)
        ask_for_time(tui, pane);
    else if (key == 'J' && tui->view == VIEW_REPLAY)
        tell(tui, replay_pane_go_to_waker(pane));
    else if (key == 'n' || key == 'N')
        find_next(tui, pane, tui->matches, key == 'n');
    else if ((key == 's' || key == 'S') && type->sort)
        type->sort(pane, key == 's');
    else if ((key == 't' || key == 'T') && type->switch_thread)
        type->switch_thread(pane, key == 't');
    else if ((key == PRESS_LEFT || key == PRESS_RIGHT) && type->fold)
        type->fold(pane, key == PRESS_LEFT ? FOLD_CLOSE : FOLD_OPEN);
    else if ((key == PRESS_ENTER || key == '*') && type->fold)
        type->fold(pane, key == '*' ? FOLD_OPEN_ALL : FOLD_TOGGLE);
    else if (function == NO_FUNCTION)
        return;
    else if (key == PRESS_ENTER)
        show_in_graph(tui, function);
    else if (key == 'c')
        show_callers(tui, function);
    else if (key == 'w')
        show_slowest(tui, function);
    else if (key == 'e')
        tell_error(tui, edit(tui, function));
}

static void press(struct tui *tui, int key)
{
    static const int synonyms[][2] = {{'k', PRESS_UP},    {'j', PRESS_DOWN},      {'h', PRESS_LEFT},
                                      {'l', PRESS_RIGHT}, {' ', PRESS_PAGE_DOWN}, {'g', PRESS_HOME},
                                      {'G', PRESS_END}};
    for (size_t i = 0; i < COUNT_OF(synonyms); i++)
        key = key == synonyms[i][0] ? synonyms[i][1] : key;
    free(TAKE(tui->message));
    if (key >= '1' && key <= '3')
        switch_view(tui, key - '1');
    else if (key == '\t')
        switch_view(tui,
                    (tui->view + 1) %
                        (trace_has(tui->query->trace, HAS_DURATIONS) ? VIEW_CALLERS : VIEW_REPLAY));
    else if (key == PRESS_ESCAPE || key == PRESS_BACKSPACE)
        switch_view(tui, tui->previous_view);
    else if (key == '<' || key == '>')
        tui->shift += key == '>' ? SHIFT_COLUMNS : -MIN(tui->shift, SHIFT_COLUMNS);
    else if (key == '?')
        show_help(tui);
    else if (tui->panes[tui->view]->cursor != NO_LINE)
        press_on_line(tui, tui->panes[tui->view], key);
}

struct error *tui_run(struct query *query, const struct tui_options *options)
{
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return error_new(
            "tui needs a terminal; in a pipe or a script, use report, graph or replay");
    struct tui tui = {.options = options, .query = query};
    struct error *error = report_pane_new(query, options, &tui.profile, &tui.panes[VIEW_REPORT]);
    if (!error)
        error = screen_open(options->color);
    if (!error) {
        terminal_hide_progress();
        for (int key = PRESS_OTHER; key != 'q' && key != PRESS_HANG_UP; key = screen_key()) {
            press(&tui, key);
            draw(&tui);
        }
        screen_close();
    }
    for (enum view view = 0; view < VIEW_COUNT; view++)
        pane_free(tui.panes[view]);
    profile_fini(&tui.profile);
    free(tui.matches);
    free(tui.message);
    return error;
}
