#include "record/target/launch.h"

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
        return with_status(error_new("'%s' is not found in PATH; write it as './%s'", name, name),
                           STATUS_NOT_FOUND);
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
    program->runs_bare = program->inspection.is_foreign; // Its loader would complain.
    return NULL;
}

void program_fini(struct program *program)
{
    free(program->path);
}

bool program_may_call_hooks(const struct program *program)
{
    const struct inspection *file = &program->inspection;
    if (!file->is_elf || file->hooks || file->starts_programs || file->loads_libraries)
        return true;
    AUTO(strings_fini) string_vec found = {0};
    AUTO(strings_fini) string_vec missing = {0};
    inspect_libraries(program->path, &found, &missing);
    VEC_EACH(library, &found) {
        struct inspection it = inspect_file(*library);
        if (it.hooks || it.loads_libraries)
            return true;
    }
    return false;
}

// Sets a variable to `value`, followed by what it held before if there is a `separator`.
static void put_first(string_vec *environment, const char *name, const char *value,
                      const char *separator)
{
    const char *old = separator ? getenv(name) : NULL;
    char *entry = old && *old ? string_format("%s=%s%s%s", name, value, separator, old)
                              : string_format("%s=%s", name, value);
    VEC_EACH(existing, environment) {
        if (strncmp(*existing, entry, strlen(name) + 1) == 0) {
            free(*existing);
            *existing = entry;
            return;
        }
    }
    VEC_PUSH(environment, entry);
}

// libunwind's own exception handling cannot pass a stub, so libgcc's must take its place.
static bool may_use_libunwind(const struct program *program)
{
    const struct inspection *file = &program->inspection;
    return file->needs_libunwind || file->starts_programs || !file->is_elf;
}

static string_vec make_environment(const struct program *program, const char *runtime,
                                   const struct session_key *key)
{
    string_vec environment = {0};
    for (char **entry = environ; *entry; entry++)
        VEC_PUSH(&environment, string_copy(*entry));
    if (!program->runs_bare) {
        AUTO_FREE char *libraries =
            string_format("%s%s", runtime, may_use_libunwind(program) ? ":libgcc_s.so.1" : "");
        AUTO_FREE char *key_text = string_slice((const char *)key, sizeof *key);
        put_first(&environment, "LD_PRELOAD", libraries, ":");
        put_first(&environment, SESSION_VARIABLE, key_text, NULL);
        if (program->auditor)
            put_first(&environment, "LD_AUDIT", program->auditor, ":");
        // gcc's AddressSanitizer refuses to start unless it is the first library.
        put_first(&environment, "ASAN_OPTIONS", "verify_asan_link_order=0", ":");
    }
    VEC_PUSH(&environment, NULL);
    return environment;
}

struct error *program_launch(const struct program *program, const char *runtime,
                             const struct session_key *key, const struct signals *signals,
                             pid_t *pid)
{
    AUTO(strings_fini) string_vec environment = make_environment(program, runtime, key);
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_errno("cannot start '%s'", program->path);
    AUTO(fd_close) int report = ends[0];
    *pid = fork();
    if (*pid == 0) {
        signals_restore(signals);
        execvpe(program->path, program->argv, environment.items); // Runs a bare script with sh.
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
    if (cause == ENOENT)
        return with_status(
            error_new("cannot run '%s': the interpreter or loader that it names is "
                      "not found%s",
                      program->path,
                      program->inspection.is_32_bit ? "; it is a 32-bit program" : ""),
            STATUS_NOT_FOUND);
    return with_status(error_errno("cannot run '%s'", program->path), STATUS_NOT_EXECUTABLE);
}
