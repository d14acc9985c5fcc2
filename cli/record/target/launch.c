#include "record/target/launch.h"

#include <cpu.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/files.h"

static struct error *with_status(struct error *error, int status)
{
    error->status = status;
    return error;
}

struct error *program_find(struct program *program, char *const *argv)
{
    const char *name = argv[0];
    *program = (struct program){.path = path_search(name), .argv = argv};
    if (!program->path && !strchr(name, '/') && *name && access(name, F_OK) == 0)
        program->path = string_format("./%s", name);
    if (!program->path)
        return with_status(error_new("'%s' is not found; check its name%s", name,
                                     strchr(name, '/') ? "" : " and PATH"),
                           STATUS_NOT_FOUND);
    struct stat status;
    if (stat(program->path, &status) == 0 && S_ISDIR(status.st_mode))
        return with_status(error_new("'%s' is a directory, not a program", program->path),
                           STATUS_NOT_EXECUTABLE);
    if (access(program->path, X_OK) != 0)
        return with_status(error_new("'%s' is not executable (%s); try 'chmod +x'", program->path,
                                     strerror(errno)),
                           STATUS_NOT_EXECUTABLE);
    program->inspection = inspect_file(program->path);

    return NULL;
}

void program_fini(struct program *program)
{
    free(program->path);
}

struct error *program_launch(const struct program *program, char *const *environment,
                             const struct signals *signals, pid_t *pid)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_errno("cannot start '%s'", program->path);
    AUTO(fd_close) int report = ends[0];
    *pid = fork();
    if (*pid == 0) {
        signals_restore(signals);
        // The second runs what the kernel refuses with sh, as a bare script.
        (program->inspection.is_elf ? execve : execvpe)(program->path, program->argv, environment);
        write_all(ends[1], &errno, sizeof errno);
        _exit(STATUS_NOT_FOUND);
    }
    int cause = errno;
    close(ends[1]);
    if (*pid > 0 && read(report, &cause, sizeof cause) != sizeof cause)
        return NULL;
    if (*pid > 0)
        waitpid(*pid, NULL, 0);
    errno = cause;
    if (program->inspection.is_foreign && !program->inspection.is_32_bit)
        return with_status(
            error_new("cannot run '%s': it is for another CPU, and this is " CPU_NAME,
                      program->path),
            STATUS_NOT_EXECUTABLE);
    if (cause == ENOENT)
        return with_status(
            error_new("cannot run '%s': the interpreter or loader that it names is "
                      "not found%s",
                      program->path,
                      program->inspection.is_32_bit ? "; it is a 32-bit program" : ""),
            STATUS_NOT_FOUND);
    return with_status(error_errno("cannot run '%s'", program->path), STATUS_NOT_EXECUTABLE);
}
