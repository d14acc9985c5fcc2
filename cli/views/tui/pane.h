// A pane is a list of lines with a cursor. Its lines have numbers that only it understands, so that
// it need not know how many there are.
#pragma once

#include "analysis/profile.h"

struct tui_options {
    string_vec fields; // As `report` has these two.
    string_vec sort_keys;
    bool color;
};

#define NO_LINE UINT64_MAX
#define NO_FUNCTION UINT32_MAX

enum fold_request { FOLD_TOGGLE, FOLD_CLOSE, FOLD_OPEN, FOLD_OPEN_ALL };

struct pane;

// Those after `free` may be NULL.
struct pane_type {
    // It may number the lines anew, and then sets `top` to NO_LINE.
    uint64_t (*edge)(struct pane *pane, bool is_last); // NO_LINE if it is empty.
    uint64_t (*step)(struct pane *pane, uint64_t line, bool forward);
    char *(*text)(struct pane *pane, uint64_t line); // Printable.
    uint32_t (*function)(struct pane *pane, uint64_t line);
    // The nearest line of a chosen function, which it unfolds; or NO_LINE.
    uint64_t (*find)(struct pane *pane, const bool *chosen, bool forward);
    void (*free)(struct pane *pane);
    void (*fold)(struct pane *pane, enum fold_request request); // At the cursor, which it may move.
    // Goes on to the next order or thread, or back.
    void (*sort)(struct pane *pane, bool forward);
    void (*switch_thread)(struct pane *pane, bool forward);
    // Moves the cursor to the first line at or after a time, or else to the last.
    void (*go_to_time)(struct pane *pane, uint64_t time_ns);
    void (*lay_out)(struct pane *pane); // Before each drawing, for the screen and the cursor.
};

struct pane {
    const struct pane_type *type;
    struct query *query;
    char *title;
    char *heading;
    size_t dropped_count; // Of columns that the screen has no room for.
    size_t outer_levels;  // Of indentation that are left out, to keep deep lines in sight.
    uint64_t top;
    uint64_t cursor;
};

static inline void pane_free(struct pane *pane)
{
    if (!pane)
        return;
    free(pane->title);
    free(pane->heading);
    pane->type->free(pane);
}

static inline void pane_set_text(char **field, char *text)
{
    free(*field);
    *field = text;
}

enum { LEVEL_COLUMNS = 2, NAME_COLUMNS = 30 };

// The blanks before a line of some depth, and that as a number where they cannot show it. `room` is
// the columns that are left for these and the name.
static inline char *pane_indent(const struct pane *pane, size_t depth, int room)
{
    size_t most = MAX(room - NAME_COLUMNS, LEVEL_COLUMNS) / LEVEL_COLUMNS;
    size_t levels = depth - MIN(depth, pane->outer_levels);
    bool is_plain = depth >= pane->outer_levels && levels <= most;
    AUTO_FREE char *number = is_plain ? string_copy("") : string_format("(depth %zu) ", depth);
    return string_format("%*s%s", LEVEL_COLUMNS * (int)MIN(levels, most), "", number);
}

// Slides the indentation so that the line under the cursor needs no number.
static inline void pane_follow_depth(struct pane *pane, size_t depth, int room)
{
    size_t most = MAX(room - NAME_COLUMNS, LEVEL_COLUMNS) / LEVEL_COLUMNS;
    if (depth < pane->outer_levels || depth > pane->outer_levels + most)
        pane->outer_levels = depth <= most ? 0 : depth - most / 2;
}

// Reads the trace into `profile`, a zeroed one, which it borrows. It needs no screen yet.
struct error *report_pane_new(struct query *query, const struct tui_options *options,
                              struct profile *profile, struct pane **out);

// The call tree; or if there is a `function`, the tree of its callers.
struct error *graph_pane_new(struct query *query, const struct tui_options *options,
                             uint32_t function, struct pane **out);

struct pane *replay_pane_new(struct query *query, const struct profile *profile);

// Moves to a function's slowest call, and says what it found.
char *replay_pane_go_to_slowest(struct pane *pane, uint32_t function);
// Moves from a wait to where its waker was, and says what it found.
char *replay_pane_go_to_waker(struct pane *pane);
