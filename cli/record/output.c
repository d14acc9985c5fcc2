#include "record/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/text.h"
#include "trace/chunk.h"

// Refuses a path that holds anything but a trace or an empty file.
static struct error *check_replaceable(const char *path, bool *holds_trace)
{
    struct stat status;
    *holds_trace = false;
    if (lstat(path, &status) != 0)
        return errno == ENOENT ? NULL : error_errno("cannot write '%s'", path);
    if (S_ISREG(status.st_mode)) {
        AUTO(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC);
        if (fd < 0)
            return error_errno("cannot tell whether '%s' is a trace", path);
        *holds_trace = chunk_file_has_magic(fd);
        if (*holds_trace || status.st_size == 0)
            return NULL;
    }
    const char *what = S_ISLNK(status.st_mode) ? "a symbolic link, " : "";
    return error_new("'%s' exists and is %snot a trace; move it, or choose another file with -d",
                     path, S_ISDIR(status.st_mode) ? "a directory, " : what);
}

// Gives the name for the earlier trace, or NULL if there is none.
static struct error *plan_backup(const char *path, char **backup)
{
    bool holds_trace;
    TRY(check_replaceable(path, &holds_trace));
    *backup = holds_trace ? string_format("%s.old", path) : NULL;
    return *backup ? check_replaceable(*backup, &holds_trace) : NULL;
}

struct error *output_open(struct output *output, const char *path)
{
    *output = (struct output){.fd = -1};
    AUTO(free_pointer) char *backup = NULL;
    AUTO(free_pointer) char *name = NULL;
    if (path && !*path)
        return error_new("the name of the trace is empty; give one to -d");
    if (path) {
        TRY(plan_backup(path, &backup));
        output->path = string_copy(path);
        name = string_format("%.*s.ftrace-c-XXXXXX", (int)(path_base(path) - path), path);
    } else {
        name = string_format("%s/ftrace-c-XXXXXX", temporary_directory());
    }
    output->fd = mkostemp(name, O_CLOEXEC); // With mode 0600.
    if (output->fd < 0)
        return error_errno("cannot create '%s'", path ? path : name);
    if (path)
        output->temporary = TAKE(name);
    else
        unlink(name);
    return NULL;
}

struct error *output_commit(struct output *output)
{
    if (!output->path)
        return NULL;
    AUTO(free_pointer) char *kept_as = TAKE(output->temporary);
    AUTO(free_pointer) char *backup = NULL;
    struct error *error = plan_backup(output->path, &backup);
    if (!error &&
        ((backup && rename(output->path, backup) != 0) || rename(kept_as, output->path) != 0))
        error = error_errno("cannot replace '%s'", output->path);
    if (error) {
        free(output->path);
        output->path = TAKE(kept_as);
    }
    return error;
}

void output_close(struct output *output)
{
    if (output->temporary)
        unlink(output->temporary);
    free(output->temporary);
    free(output->path);
    fd_close(&output->fd);
}
