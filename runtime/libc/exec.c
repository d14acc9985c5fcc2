// The exec and posix_spawn functions. See launch.h.
#include <errno.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <spawn.h>
#include <stdarg.h>
#include <unistd.h>

#include "libc/launch.h"
#include "libc/real.h"

static int start_by_path(const struct launch *launch, char *const *environment, bool is_traced)
{
    (void)is_traced;
    (launch->searches_path ? REAL(execvpe) : REAL(execve))(launch->path, launch->context,
                                                           environment);
    return errno;
}

static int exec(const char *path, bool searches_path, char *const *argv, char *const *environment)
{
    errno = launch_run(&(struct launch){.path = path,
                                        .searches_path = searches_path,
                                        .replaces_process = true,
                                        .environment = environment,
                                        .start = start_by_path,
                                        .context = argv});
    return -1;
}

EXPORT int execve(const char *path, char *const argv[], char *const environment[])
{
    return exec(path, false, argv, environment);
}

EXPORT int execvpe(const char *name, char *const argv[], char *const environment[])
{
    return exec(name, true, argv, environment);
}

EXPORT int execv(const char *path, char *const argv[])
{
    return exec(path, false, argv, environ);
}

EXPORT int execvp(const char *name, char *const argv[])
{
    return exec(name, true, argv, environ);
}

static int exec_list(const char *path, bool searches_path, bool has_environment, const char *first,
                     va_list list)
{
    va_list counting;
    va_copy(counting, list);
    size_t count = 1;
    while (va_arg(counting, char *))
        count++;
    va_end(counting);
    char *argv[count + 1];
    argv[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        argv[i] = va_arg(list, char *);
    return exec(path, searches_path, argv, has_environment ? va_arg(list, char **) : environ);
}

#define EXEC_LIST(name, searches_path, has_environment)                                            \
    EXPORT int name(const char *path, const char *first, ...)                                      \
    {                                                                                              \
        va_list list;                                                                              \
        va_start(list, first);                                                                     \
        int result = exec_list(path, searches_path, has_environment, first, list);                 \
        va_end(list);                                                                              \
        return result;                                                                             \
    }

EXEC_LIST(execl, false, false)
EXEC_LIST(execlp, true, false)
EXEC_LIST(execle, false, true)

struct at_call {
    int fd;
    const char *name; // NULL for fexecve().
    char *const *argv;
    int flags;
};

static int start_at(const struct launch *launch, char *const *environment, bool is_traced)
{
    (void)is_traced;
    const struct at_call *call = launch->context;
    if (call->name)
        REAL(execveat)(call->fd, call->name, call->argv, environment, call->flags);
    else
        REAL(fexecve)(call->fd, call->argv, environment);
    return errno;
}

static int exec_at(const struct at_call *call, char *const *environment)
{
    static const char directory[] = "/proc/self/fd/";
    const char *name = call->name ? call->name : "";
    char path[sizeof directory + sizeof "4294967295/" + text_size(name)];
    text_put(text_put(text_put_number(text_put(path, directory), call->fd), *name ? "/" : ""),
             name);
    errno = launch_run(&(struct launch){.path = *name == '/' || call->fd == AT_FDCWD ? name : path,
                                        .replaces_process = true,
                                        .environment = environment,
                                        .start = start_at,
                                        .context = call});
    return -1;
}

EXPORT int fexecve(int fd, char *const argv[], char *const environment[])
{
    return exec_at(&(struct at_call){.fd = fd, .argv = argv}, environment);
}

EXPORT int execveat(int fd, const char *name, char *const argv[], char *const environment[],
                    int flags)
{
    return exec_at(&(struct at_call){.fd = fd, .name = name, .argv = argv, .flags = flags},
                   environment);
}

struct spawn_call {
    pid_t *pid;
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
    char *const *argv;
};

static int start_spawned(const struct launch *launch, char *const *environment, bool is_traced)
{
    (void)is_traced;
    const struct spawn_call *call = launch->context;
    return (launch->searches_path ? REAL(posix_spawnp) : REAL(posix_spawn))(
        call->pid, launch->path, call->actions, call->attributes, call->argv, environment);
}

#define SPAWN(name, searches)                                                                      \
    EXPORT int name(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,       \
                    const posix_spawnattr_t *attributes, char *const argv[],                       \
                    char *const environment[])                                                     \
    {                                                                                              \
        struct spawn_call call = {                                                                 \
            .pid = pid, .actions = actions, .attributes = attributes, .argv = argv};               \
        return launch_run(&(struct launch){.path = path,                                           \
                                           .searches_path = (searches),                            \
                                           .environment = environment,                             \
                                           .start = start_spawned,                                 \
                                           .context = &call});                                     \
    }

SPAWN(posix_spawn, false)
SPAWN(posix_spawnp, true)
