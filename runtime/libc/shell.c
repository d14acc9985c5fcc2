// system() and popen(). libc starts their shell with `environ`, and no other can be given. Where
// that would not do, the command is changed to one that starts a second shell with what it lacks.
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/sandbox.h"
#include "libc/environment.h"
#include "libc/launch.h"
#include "libc/real.h"
#include "session/join.h"

#define SHELL "/bin/sh"

enum { QUOTED_BYTES_EACH = 4 };

struct shell_call {
    const char *command;
    const char *mode; // NULL for system().
    int status;
    FILE *stream;
};

static int call_libc(struct shell_call *call, const char *command)
{
    if (call->mode)
        call->stream = REAL(popen)(command, call->mode);
    else
        call->status = REAL(system)(command);
    return (call->mode ? !call->stream : call->status == -1) ? errno : 0;
}

static char *put_quoted(char *to, const char *text)
{
    for (to = text_put(to, " '"); *text; text++)
        to = text_put(to, *text == '\'' ? "'\\''" : (const char[]){*text, 0});
    return text_put(to, "'");
}

static bool is_new(const char *entry)
{
    return !environ || *environment_place(environ, entry) != entry;
}

static int call_in_second_shell(struct shell_call *call, char *const *environment)
{
    size_t size = sizeof "export; exec " SHELL " -c '' sh" + text_size(call->command);
    for (char *const *entry = environment; *entry; entry++)
        size += is_new(*entry) ? text_size(*entry) + 1 : 0;
    size *= QUOTED_BYTES_EACH;
    char *command = memory_map(size);
    if (!command)
        return call_libc(call, call->command);
    char *to = text_put(command, "export");
    for (char *const *entry = environment; *entry; entry++)
        to = is_new(*entry) ? put_quoted(to, *entry) : to;
    text_put(put_quoted(text_put(to, "; exec " SHELL " -c"), call->command), " sh");
    int error = call_libc(call, command);
    SYS(munmap, command, size);
    return error;
}

// A loader that cannot find the runtime complains, so it goes from `environ` for good. It is still
// given to later programs that can have it.
static void drop_runtime(void)
{
    const char *list = environment_find(environ, "LD_PRELOAD=");
    size_t size = sizeof "LD_PRELOAD=" + text_size(list);
    char *room = size <= LEAST_PAGE_BYTES ? memory_take(size) : NULL;
    if (room)
        environment_drop_runtime(environ, room);
}

static int start_shell(const struct launch *launch, char *const *environment, bool is_traced)
{
    struct shell_call *call = (struct shell_call *)launch->context;
    if (!is_traced && environment_has_runtime(environ))
        drop_runtime();
    bool lacks = environment != environ && environment_find(environment, TICKET_VARIABLE "=");
    return lacks ? call_in_second_shell(call, environment) : call_libc(call, call->command);
}

static void run(struct shell_call *call)
{
    int saved = errno;
    bool will_do = environment_has_runtime(environ) && !sandbox_entry &&
                   environment_find(environ, SESSION_VARIABLE "=");
    int error = launch_run(&(struct launch){.path = SHELL,
                                            .takes_no_changes = will_do,
                                            .environment = environ,
                                            .start = start_shell,
                                            .context = call});
    errno = error ? error : saved;
}

EXPORT int system(const char *command)
{
    struct shell_call call = {.command = command};
    if (!command)
        return REAL(system)(NULL);
    run(&call);
    return call.status;
}

EXPORT FILE *popen(const char *command, const char *mode)
{
    struct shell_call call = {.command = command, .mode = mode};
    run(&call);
    return call.stream;
}
