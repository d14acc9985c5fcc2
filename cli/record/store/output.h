// The file that a recording goes to. Nothing is replaced until the program has started.
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct output {
    int fd;
    char *path;      // NULL for a file without a name.
    bool is_stream;  // It was standard output.
    char *temporary; // Its name until output_commit().
};

// With a NULL path, the file has no name and goes when it is closed.
struct error *output_open(struct output *output, const char *path);

// The same for -d, where "-" is standard output, and %h and %r are the host and the rank.
struct error *output_open_named(struct output *output, const char *name);

// Puts the program's pid in place of %p, and '%' in place of %%. Call it before output_commit().
void output_name_pid(struct output *output, pid_t pid);

// An empty file to be written in place of this one. It may be the very same.
struct error *output_open_successor(const struct output *output, struct output *successor);

// False, with errno set, if it cannot.
bool output_replace(struct output *output, struct output *successor);

// Gives the file its name. An earlier trace there becomes PATH.old.
struct error *output_commit(struct output *output);

void output_close(struct output *output);
