#include "console/terminal.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include "base/monotonic.h"

struct terminal {
    struct out out;
    pid_t pager;
};

static struct error *parse_color(const char *text, void *field)
{
    static const char *const words[] = {"auto", "always", "never", "",      "yes", "no", "",  "on",
                                        "off",  "",       "true",  "false", "",    "1",  "0", NULL};
    int index = 0;
    TRY(parse_choice(text ? text : "always", words, &index));
    *(int *)field = index % 3;
    return NULL;
}

const struct option_group terminal_option_group =
    OPTION_GROUP("Terminal",
                 {"color", 0, parse_color, offsetof(struct terminal_options, color), "[WHEN]",
                  "Use colour: auto (on a terminal, unless NO_COLOR is set), always or never"},
                 {"no-pager", 0, parse_flag, offsetof(struct terminal_options, no_pager), NULL,
                  "Do not page the output on a terminal"});

// The pager's command line, or NULL if there is none that can be run.
static const char *find_pager(void)
{
    const char *pager = getenv("PAGER");
    if (!pager)
        pager = "less";
    AUTO(strings_fini) string_vec words = strings_split(pager, " \t");
    AUTO_FREE char *path = words.count ? path_search(words.items[0]) : NULL;
    return path && access(path, X_OK) == 0 ? pager : NULL;
}

static void start_pager(struct terminal *terminal)
{
    const char *pager = find_pager();
    int ends[2];
    if (!pager || pipe2(ends, O_CLOEXEC) != 0)
        return;
    setenv("LESS", "FRSX", false);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
    char *argv[] = {"sh", "-c", (char *)pager, NULL};
    if (posix_spawn(&terminal->pager, "/bin/sh", &actions, NULL, argv, environ) == 0) {
        terminal->out.fd = ends[1];
        signal(SIGINT, SIG_IGN); // Ctrl-C is for the pager, which must not be left behind.
    } else {
        terminal->pager = 0;
        close(ends[1]);
    }
    posix_spawn_file_actions_destroy(&actions);
    close(ends[0]);
}

static bool is_capable(void)
{
    const char *type = getenv("TERM");
    return isatty(STDOUT_FILENO) && !(type && strcmp(type, "dumb") == 0);
}

bool terminal_has_color(const struct terminal_options *options)
{
    const char *no_color = getenv("NO_COLOR");
    return options->color == COLOR_ALWAYS ||
           (options->color == COLOR_AUTO && is_capable() && !(no_color && *no_color));
}

static bool hides_progress;

void terminal_hide_progress(void)
{
    hides_progress = true;
}

void terminal_show_progress(uint64_t done, uint64_t total)
{
    enum { QUIET_NS = 700000000, REFRESH_NS = 100000000 };
    static _Atomic uint64_t next_ns;
    static _Atomic bool is_shown;
    uint64_t due_ns = next_ns;
    uint64_t now_ns = monotonic_ns();
    if (!done) {
        if (atomic_exchange(&is_shown, false))
            fprintf(stderr, "\r%24s\r", "");
        next_ns = !hides_progress && isatty(STDERR_FILENO) ? now_ns + QUIET_NS : UINT64_MAX;
    } else if (now_ns >= due_ns &&
               atomic_compare_exchange_strong(&next_ns, &due_ns, now_ns + REFRESH_NS)) {
        is_shown = true;
        fprintf(stderr, "\rftrace-c: reading, %d%%", (int)(100 * done / total));
    }
}

struct out *terminal_open(const struct terminal_options *options)
{
    struct terminal *terminal = NEW(struct terminal);
    terminal->out.fd = STDOUT_FILENO;
    terminal->out.color = terminal_has_color(options);
    struct winsize size = {0};
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0)
        terminal->out.columns = size.ws_col;
    if (is_capable() && !options->no_pager) {
        start_pager(terminal);
        terminal_hide_progress();
    }
    signal(SIGPIPE, SIG_IGN);
    return &terminal->out;
}

struct error *terminal_close(struct out *out)
{
    AUTO_FREE struct terminal *terminal = (struct terminal *)out;
    struct error *error = out_finish(out);
    if (terminal->pager) {
        close(out->fd);
        waitpid(terminal->pager, NULL, 0);
    }
    VEC_EACH(footer, &out->footers)
        fprintf(stderr, "# %s\n", *footer);
    strings_fini(&out->footers);
    return error;
}

struct error *terminal_save_input(int *copy)
{
    if (isatty(STDIN_FILENO))
        return error_new(
            "-d - reads a trace from standard input, which is a terminal; pipe one in");
    AUTO(fd_close) int fd = open(temporary_directory(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    char buffer[OUT_BUFFER_BYTES];
    ssize_t size = 0;
    while (fd >= 0 && (size = read(STDIN_FILENO, buffer, sizeof buffer)) > 0 &&
           write_all(fd, buffer, size)) {
    }
    if (fd < 0 || size)
        return error_errno("cannot copy standard input to '%s'", temporary_directory());
    *copy = dup(fd);
    return NULL;
}
