// Small jobs on files and paths.
#pragma once

#include <sys/resource.h>

#include "base/error.h"
#include "base/vec.h"

// Reads a whole file, or refuses one above `limit` bytes.
struct error *file_read(const char *path, size_t limit, byte_vec *contents);

// A short text file such as those in /proc, without its last newline. NULL if it cannot be read.
char *file_text(const char *path);

// Reads a file as people save it: UTF-8 or UTF-16, with or without a byte order mark.
struct error *file_read_typed(const char *path, size_t limit, char **text);

// The file that a shell would run for `name`, or failing that one that it would refuse to run.
// NULL if there is none.
char *path_search(const char *name);

// The sorted names in a directory, without those that begin with a dot. None if it cannot be read.
string_vec directory_entries(int from_fd, const char *path);

// Whether a file came with the system, going by where it is.
bool path_is_systems(const char *path);

// $TMPDIR, or /tmp.
const char *temporary_directory(void);

// Writes everything, through short writes and signals. False, with errno set, if it cannot.
bool write_all(int fd, const void *data, size_t size);

// Lets this process open as many files as it may. The library leaves that to its host.
static inline void files_raise_limit(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}
