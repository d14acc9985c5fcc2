#include "record/store/output.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "console/say.h"
#include "trace/trace.h"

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
        if (trace_is_being_written(path))
            return error_new(
                "'%s' is still being recorded; choose another file with -d, such as -d trace.%%p",
                path);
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

static struct error *create(struct staged_file *output, const char *path)
{
    TRY(staged_file_create(output, path));
    fcntl(output->fd, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}); // Readers ask about it.
    return NULL;
}

struct error *output_open(struct staged_file *output, const char *path)
{
    *output = (struct staged_file){.fd = -1};
    AUTO_FREE char *backup = NULL;
    if (path && !*path)
        return error_new("the name of the trace is empty; give one to -d");
    if (path)
        TRY(plan_backup(path, &backup));
    return create(output, path);
}

// Other pairs stay as they are.
static char *expand(const char *name, char letter, const char *value)
{
    byte_vec text = {0};
    for (; *name; name++) {
        bool is_pair = *name == '%' && name[1];
        if (is_pair && name[1] == letter)
            bytes_append(&text, value, strlen(value));
        else
            bytes_append(&text, name, 1 + is_pair);
        name += is_pair;
    }
    return bytes_take_string(&text);
}

static const char *find_rank(void)
{
    static const char *const variables[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK",
                                            "SLURM_PROCID"};
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        if (getenv(variables[i]))
            return getenv(variables[i]);
    return "0";
}

struct error *output_open_named(struct staged_file *output, const char *name)
{
    if (strcmp(name, "-") == 0) {
        *output = (struct staged_file){fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1),
                                       .is_stream = true};
        if (isatty(output->fd))
            return error_new(
                "-d - writes the trace to standard output, which is a terminal; redirect it");
        return dup2(STDERR_FILENO, STDOUT_FILENO) < 0 ? error_errno("cannot use standard output")
                                                      : NULL;
    }
    struct utsname system = {0};
    uname(&system);
    AUTO_FREE char *with_host = expand(name, 'h', system.nodename);
    AUTO_FREE char *path = expand(with_host, 'r', find_rank());
    return output_open(output, path);
}

void output_name_pid(struct staged_file *output, pid_t pid)
{
    AUTO_FREE char *old = output->path;
    AUTO_FREE char *digits = string_format("%d", pid);
    AUTO_FREE char *with_pid = old ? expand(old, 'p', digits) : NULL;
    output->path = with_pid ? expand(with_pid, '%', "%") : NULL;
}

struct error *output_open_successor(const struct staged_file *output, struct staged_file *successor)
{
    if (output->path && !output->temporary)
        return create(successor, output->path);
    *successor = (struct staged_file){.fd = fcntl(output->fd, F_DUPFD_CLOEXEC, 0)};
    if (!output->is_stream &&
        (ftruncate(output->fd, 0) != 0 || lseek(output->fd, 0, SEEK_SET) != 0))
        return error_errno("cannot write the trace anew");
    return NULL;
}

bool output_replace(struct staged_file *output, struct staged_file *successor)
{
    struct stat own;
    struct stat named;
    if (successor->temporary && fstat(output->fd, &own) == 0 && lstat(output->path, &named) == 0 &&
        own.st_ino != named.st_ino) {
        say("warning: another file has taken the name '%s', so the trace goes on in '%s'",
            output->path, successor->temporary);
        free(output->path);
        output->path = TAKE(successor->temporary);
    }
    return staged_file_commit(successor) && dup3(successor->fd, output->fd, O_CLOEXEC) >= 0;
}

struct error *output_commit(struct staged_file *output)
{
    if (!output->path)
        return NULL;
    AUTO_FREE char *backup = NULL;
    struct error *error = plan_backup(output->path, &backup);
    if (!error && ((backup && rename(output->path, backup) != 0) || !staged_file_commit(output)))
        error = error_errno("cannot replace '%s'", output->path);
    if (error) {
        free(output->path);
        output->path = TAKE(output->temporary);
    }
    return error;
}
