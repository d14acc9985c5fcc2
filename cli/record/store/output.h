// The file that a recording goes to. Nothing is replaced until the program has started.
#pragma once

#include <sys/types.h>

#include "base/staged_file.h"

// With a NULL path, the file has no name and goes when it is closed.
struct error *output_open(struct staged_file *output, const char *path);

// The same for -d, where "-" is standard output, and %h and %r are the host and the rank.
struct error *output_open_named(struct staged_file *output, const char *name);

// Puts the program's pid in place of %p, and '%' in place of %%. Call it before output_commit().
void output_name_pid(struct staged_file *output, pid_t pid);

// An empty file to be written in place of this one. It may be the very same.
struct error *output_open_successor(const struct staged_file *output,
                                    struct staged_file *successor);

// False, with errno set, if it cannot.
bool output_replace(struct staged_file *output, struct staged_file *successor);

// Gives the file its name. An earlier trace there becomes PATH.old.
struct error *output_commit(struct staged_file *output);
