// The terminal, through ncurses.
#pragma once

#include "base/error.h"

enum style { STYLE_PLAIN, STYLE_BAR, STYLE_HEADING, STYLE_CURSOR, STYLE_MATCH };

// Beside these, a key is a byte.
enum key {
    PRESS_ENTER = '\n',
    PRESS_ESCAPE = 27,
    PRESS_UP = 256,
    PRESS_DOWN,
    PRESS_LEFT,
    PRESS_RIGHT,
    PRESS_PAGE_UP,
    PRESS_PAGE_DOWN,
    PRESS_HOME,
    PRESS_END,
    PRESS_BACKSPACE,
    PRESS_RESIZE,
    PRESS_OTHER,
    PRESS_HANG_UP,
};

struct error *screen_open(bool color);
void screen_close(void);
int screen_rows(void);
int screen_columns(void);

// Fills a row with printable text, less its first `skip` columns.
void screen_put(int row, enum style style, const char *text, size_t skip);
void screen_show(void);

// Shows the screen, and waits.
int screen_key(void);

// Whether a key has been pressed, which it swallows. Long searches ask this.
bool screen_is_interrupted(void);

// Gives the terminal to $VISUAL or $EDITOR until it ends.
struct error *screen_edit(const char *path, unsigned long line);
