#include "console/destination.h"

#include <fcntl.h>
#include <signal.h>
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
    AUTO_FREE char *target = old >= 0 ? realpath(path, NULL) : NULL; // A link stays a link.
    struct staged_file *file = &destination->file;
    if (is_stream)
        *file = (struct staged_file){.fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC),
                                     .path = string_copy(path)};
    else
        error_free(staged_file_create(file, target ? target : path));
    if ((destination->out.fd = file->fd) < 0)
        return error_errno("cannot write '%s'", path);
    if (!is_stream) {
        fchmod(file->fd, exists ? status.st_mode & 0777 : mode_for_new_files());
        remove_on_signals(file->temporary);
    }
    *out = TAKE(destination);
    return NULL;
}

struct error *destination_commit(struct destination *destination)
{
    out_flush(&destination->out);
    errno = destination->out.failure;
    unfinished = NULL;
    if (errno || !staged_file_commit(&destination->file))
        return error_errno("cannot write '%s'", destination->file.path);
    return NULL;
}

void destination_close(struct destination *destination)
{
    unfinished = NULL;
    staged_file_close(&destination->file);
    free(destination);
}
