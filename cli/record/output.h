// The file that a recording goes to. Nothing is replaced until the program has started.
#pragma once

#include "base/error.h"

struct output {
    int fd;
    char *path;      // NULL for a file without a name.
    char *temporary; // Its name until output_commit().
};

// With a NULL path, the file has no name and goes when it is closed.
struct error *output_open(struct output *output, const char *path);

// Gives the file its name. An earlier trace there becomes PATH.old.
struct error *output_commit(struct output *output);

void output_close(struct output *output);
