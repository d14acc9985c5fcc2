#include "record/target/preload.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/text.h"

struct error *preload_locate(const char *name, char **path)
{
    static const char *const places[] = {".", "../lib/ftrace-c", "../lib"};
    AUTO_FREE char *directory = realpath("/proc/self/exe", NULL);
    if (!directory)
        return error_errno("cannot find " RUNTIME_NAME " without /proc");
    *strrchr(directory, '/') = 0;
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        AUTO_FREE char *candidate = string_format("%s/%s/%s", directory, places[i], name);
        if ((*path = realpath(candidate, NULL)))
            return NULL;
    }
    return error_new("cannot find %s; it belongs beside ftrace-c, in '%s'", name, directory);
}

// The loader splits the list at these, expands '$', and has no quoting.
static bool fits_in_list(const char *path)
{
    return !strpbrk(path, " :$");
}

static bool anyone_can_read(const char *path)
{
    AUTO_FREE char *part = string_copy(path);
    struct stat status;
    for (mode_t needed = S_IROTH; *part; needed = S_IXOTH) {
        if (stat(part, &status) != 0 || !(status.st_mode & needed))
            return false;
        *strrchr(part, '/') = 0;
    }
    return true;
}

static struct error *copy_for_anyone(const char *from, const char *to)
{
    enum { LARGEST_BYTES = 1 << 26 };
    AUTO(vec_fini) byte_vec contents = {0};
    TRY(file_read(from, LARGEST_BYTES, &contents));
    AUTO(fd_close) int fd = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    if (fd < 0 || fchmod(fd, 0644) != 0 || !write_all(fd, contents.items, contents.count))
        return error_errno("cannot write '%s'", to);
    // Fails where the file system forbids running code.
    return fchmod(fd, 0755) == 0 && access(to, X_OK) == 0 ? NULL
                                                          : error_errno("cannot use '%s'", to);
}

static struct error *make_stand_in(struct preload *preload, const char *runtime, bool copy)
{
    const char *parent = temporary_directory();
    bool usable = parent[0] == '/' && fits_in_list(parent) && !copy;
    AUTO_FREE char *directory = string_format("%s/ftrace-c-XXXXXX", usable ? parent : "/tmp");
    if (!mkdtemp(directory))
        return error_errno("cannot make '%s' for a link to the runtime", directory);
    chmod(directory, 0755);
    preload->path = string_format("%s/%s", directory, path_base(runtime));
    preload->directory = TAKE(directory);
    AUTO(error_drop) struct error *no_copy = copy ? copy_for_anyone(runtime, preload->path) : NULL;
    if (copy && !no_copy)
        return NULL;
    unlink(preload->path);
    return symlink(runtime, preload->path) == 0 ? NULL
                                                : error_errno("cannot make '%s'", preload->path);
}

struct error *preload_init(struct preload *preload, const char *name)
{
    AUTO_FREE char *runtime = NULL;
    struct error *error = preload_locate(name, &runtime);
    if (!runtime)
        return error;
    // Root's program may become another user and then exec.
    bool copy = geteuid() == 0 && !anyone_can_read(runtime);
    if (!copy && fits_in_list(runtime)) {
        preload->path = TAKE(runtime);
        return NULL;
    }
    error = make_stand_in(preload, runtime, copy);
    if (!error || !fits_in_list(runtime))
        return error;
    error_free(error);
    preload_fini(preload);
    preload->path = TAKE(runtime);
    return NULL;
}

void preload_fini(struct preload *preload)
{
    if (preload->directory) {
        unlink(preload->path);
        rmdir(preload->directory);
    }
    free(TAKE(preload->directory));
    free(TAKE(preload->path));
}
