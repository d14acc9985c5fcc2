#include <fcntl.h>
#include <malloc.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/suggest.h"
#include "commands/options/command.h"
#include "commands/options/filters.h"
#include "console/say.h"
#include "console/terminal.h"
#include "views/common/late_names.h"

// A file opened in place of a closed standard stream would get that stream's output. These close on
// exec, so a traced program finds them as they were.
static void fill_standard_streams(void)
{
    int fd;
    do
        fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
    while (fd >= 0 && fd <= STDERR_FILENO);
    fd_close(&fd);
}

static struct error *unknown_command(const char *word)
{
    AUTO(suggester_fini) struct suggester near;
    suggester_init(&near, word);
    for (const struct command *const *command = commands; *command; command++)
        suggester_offer(&near, (*command)->name);
    AUTO_FREE char *suggestion = suggester_text(&near, "");
    return error_new("'%s' is not a command or a program in PATH%s", word,
                     *suggestion ? suggestion : "; 'ftrace-c --help' lists the commands");
}

static struct error *dispatch(char *const *words, int *status)
{
    const char *first = words[0];
    if (!first) {
        *status = STATUS_ERROR;
        return commands_show_help();
    }
    if (strcmp(first, "--help") == 0 || strcmp(first, "-h") == 0 || strcmp(first, "help") == 0) {
        const struct command *topic = words[1] ? command_named(words[1]) : NULL;
        if (topic)
            return command_run(topic, (char *[]){"--help", NULL}, status);
        return words[1] ? unknown_command(words[1]) : commands_show_help();
    }
    if (strcmp(first, "--version") == 0 || strcmp(first, "-V") == 0) {
        puts("ftrace-c " FTRACE_C_VERSION);
        return NULL;
    }
    const struct command *command = command_named(first);
    if (command)
        return command_run(command, words + 1, status);
    if (strcmp(first, "recv") == 0) // uftrace's command is refused as its client's option is.
        return command_run(&record_command, (char *[]){"--host=", NULL}, status);
    AUTO_FREE char *program = path_search(first);
    struct stat file;
    if (program || first[0] == '-' || strchr(first, '/') ||
        (stat(first, &file) == 0 && S_ISREG(file.st_mode)))
        return command_run(&live_command, words, status);
    return unknown_command(first);
}

static void exit_for_memory(void)
{
    fputs("ftrace-c: out of memory\n", stderr);
    _exit(STATUS_ERROR);
}

int main(int argc, char **argv)
{
    host = (struct host){
        .terms = option_terms,
        .show_progress = terminal_show_progress,
        .open_input = terminal_save_input,
        .is_inlined = late_names_are_inlined,
        .allow_more_files = files_raise_limit,
        .out_of_memory = exit_for_memory,
    };
    fill_standard_streams();
    struct rlimit space;
    if (getrlimit(RLIMIT_AS, &space) == 0 && space.rlim_cur != RLIM_INFINITY)
        mallopt(M_ARENA_MAX, 1); // Each thread's own would take 64 MB of it.
    int status = 0;
    AUTO(error_drop) struct error *error = dispatch(argv + (argc > 0), &status);
    if (error)
        say("%s", error->message);
    return error ? error->status : status;
}
