#include "console/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/text.h"

static const char *volatile unfinished;

static void remove_and_die(int number)
{
    if (unfinished)
        unlink(unfinished);
    signal(number, SIG_DFL);
    raise(number);
}

static void remove_on_signals(const char *path)
{
    static const int numbers[] = {SIGHUP, SIGINT, SIGTERM};
    unfinished = path;
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (signal(numbers[i], remove_and_die) == SIG_IGN)
            signal(numbers[i], SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

static mode_t mode_for_new_files(void)
{
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

static int create_beside(struct destination *destination, mode_t mode)
{
    const char *path = destination->path;
    AUTO(free_pointer)
    char *name = string_format("%.*s.ftrace-c-XXXXXX", (int)(path_base(path) - path), path);
    int fd = mkostemp(name, O_CLOEXEC);
    if (fd >= 0) {
        fchmod(fd, mode);
        remove_on_signals(destination->temporary = TAKE(name));
    }
    return fd;
}

struct error *destination_open(const char *path, bool (*is_trace)(int fd), struct destination **out)
{
    if (!*path)
        return error_new("the name of the output is empty; give one to -o");
    struct stat status;
    bool exists = stat(path, &status) == 0;
    // /dev/stdout may lead to a file that the shell has open.
    bool is_stream =
        exists && (!S_ISREG(status.st_mode) ||
                   text_prefix_size(path, (const char *const[]){"/dev/std", "/dev/fd/", NULL}));
    AUTO(fd_close) int old = exists && !is_stream ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (exists && !is_stream && old < 0)
        return error_errno("cannot write '%s'", path);
    if (old >= 0 && is_trace(old))
        return error_new("'%s' is a trace; choose another file with -o", path);

    AUTO(destination_drop) struct destination *destination = NEW(struct destination);
    destination->path = old >= 0 ? realpath(path, NULL) : NULL; // A link to it stays a link.
    if (!destination->path)
        destination->path = string_copy(path);
    destination->out.fd = is_stream ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC)
                                    : create_beside(destination, exists ? status.st_mode & 0777
                                                                        : mode_for_new_files());
    if (destination->out.fd < 0)
        return error_errno("cannot write '%s'", path);
    *out = TAKE(destination);
    return NULL;
}

struct error *destination_commit(struct destination *destination)
{
    out_flush(&destination->out);
    errno = destination->out.failure;
    if (errno || (destination->temporary && rename(destination->temporary, destination->path) != 0))
        return error_errno("cannot write '%s'", destination->path);
    unfinished = NULL;
    return NULL;
}

void destination_close(struct destination *destination)
{
    if (unfinished)
        unlink(TAKE(unfinished));
    fd_close(&destination->out.fd);
    free(destination->temporary);
    free(destination->path);
    free(destination);
}
