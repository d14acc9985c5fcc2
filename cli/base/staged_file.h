// A file that is written under a temporary name, so that what has its path stays until it is whole.
#pragma once

#include "base/error.h"

struct staged_file {
    int fd;
    char *path;      // NULL if it is to have no name.
    char *temporary; // Its name until it is committed; else NULL.
    bool is_stream;  // A pipe or a device, which is written directly.
};

// Creates it beside `path`, with mode 0600. Close it even if this fails.
struct error *staged_file_create(struct staged_file *file, const char *path);

// Gives it its path, if it lacks that. False, with errno set, if it cannot.
bool staged_file_commit(struct staged_file *file);

// Removes it, unless it was committed.
void staged_file_close(struct staged_file *file);
