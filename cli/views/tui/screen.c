#include "views/tui/screen.h"

#include <locale.h>
#include <wchar.h>

#define NCURSES_WIDECHAR 1
#include <ncurses.h>

#include "base/text.h"

static SCREEN *terminal;
static bool is_colored;

struct error *screen_open(bool color)
{
    setlocale(LC_CTYPE, "");
    const char *type = getenv("TERM");
    terminal = newterm(NULL, stdout, stdin);
    if (!terminal || !tigetstr("cup")) {
        if (terminal)
            screen_close();
        return error_new("the terminal type '%s' is unknown or cannot move its cursor; set TERM, "
                         "or use report, graph and replay",
                         type ? type : "");
    }
    cbreak();
    noecho();
    keypad(stdscr, TRUE);
    set_escdelay(25);
    curs_set(0);
    is_colored = color && has_colors() && start_color() == OK && use_default_colors() == OK;
    if (is_colored) {
        init_pair(STYLE_BAR, COLOR_WHITE, COLOR_BLUE);
        init_pair(STYLE_MATCH, COLOR_MAGENTA, -1);
    }
    return NULL;
}

void screen_close(void)
{
    endwin();
    delscreen(terminal);
}

int screen_rows(void)
{
    return LINES;
}

int screen_columns(void)
{
    return COLS;
}

static int attributes_of(enum style style)
{
    static const int plain[] = {A_NORMAL, A_REVERSE, A_BOLD | A_UNDERLINE, A_REVERSE, A_BOLD};
    if (is_colored && (style == STYLE_BAR || style == STYLE_MATCH))
        return COLOR_PAIR(style) | A_BOLD;
    return plain[style];
}

// What the locale cannot show becomes '?'.
void screen_put(int row, enum style style, const char *text, size_t skip)
{
    if (move(row, 0) == ERR)
        return;
    attrset(attributes_of(style));
    size_t end = skip + COLS;
    for (size_t column = 0; column < end;) {
        wchar_t letter = L' ';
        size_t size =
            *text ? mbrtowc(&letter, text, strnlen(text, MB_CUR_MAX), &(mbstate_t){0}) : 0;
        if (size > MB_CUR_MAX || wcwidth(letter) < 0) {
            letter = L'?';
            for (size = 1; (text[size] & 0xc0) == 0x80;)
                size++;
        }
        text += size;
        size_t next = column + wcwidth(letter);
        if (column >= skip && next <= end)
            addnwstr(&letter, 1);
        else if (next > skip) // Half of a wide letter.
            addch(' ');
        column = next;
    }
}

void screen_show(void)
{
    refresh();
}

int screen_key(void)
{
    static const int keys[][2] = {
        {KEY_UP, PRESS_UP},         {KEY_DOWN, PRESS_DOWN},     {KEY_LEFT, PRESS_LEFT},
        {KEY_RIGHT, PRESS_RIGHT},   {KEY_PPAGE, PRESS_PAGE_UP}, {KEY_NPAGE, PRESS_PAGE_DOWN},
        {KEY_HOME, PRESS_HOME},     {KEY_END, PRESS_END},       {KEY_BACKSPACE, PRESS_BACKSPACE},
        {'\b', PRESS_BACKSPACE},    {127, PRESS_BACKSPACE},     {KEY_ENTER, PRESS_ENTER},
        {KEY_RESIZE, PRESS_RESIZE},
    };
    errno = 0;
    int key = getch();
    if (key == ERR)
        return errno == EINTR ? PRESS_OTHER : PRESS_HANG_UP;
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (key == keys[i][0])
            return keys[i][1];
    return key < PRESS_UP ? key : PRESS_OTHER;
}

bool screen_is_interrupted(void)
{
    nodelay(stdscr, TRUE);
    int key = getch();
    nodelay(stdscr, FALSE);
    return key != ERR && key != KEY_RESIZE;
}

struct error *screen_edit(const char *path, unsigned long line)
{
    const char *editor = getenv("VISUAL");
    editor = editor && *editor ? editor : getenv("EDITOR");
    editor = editor && *editor ? editor : "vi";
    // The path comes from the trace, so it must be no option and no command.
    AUTO_FREE char *safe_path = string_format("%s%s", *path == '/' ? "" : "./", path);
    AUTO_FREE char *word = text_shell_word(safe_path);
    AUTO_FREE char *command = string_format("%s +%lu %s", editor, line, word);
    endwin();
    int status = system(command);
    refresh();
    return status ? error_new("'%s' failed; set EDITOR to one that takes +LINE FILE", editor)
                  : NULL;
}
