// Finds the runtime, and gives it a path that LD_PRELOAD can hold and the program can read.
#pragma once

#include <ftrace-c/session.h>

#include "base/error.h"

// These builds also define the allocation functions, those that wait, and both.
#define HEAP_RUNTIME_NAME "heap/" RUNTIME_NAME
#define WAITS_RUNTIME_NAME "waits/" RUNTIME_NAME
#define WHOLE_RUNTIME_NAME "whole/" RUNTIME_NAME
#define AUDITOR_NAME "libftrace-c-audit.so"
#define NEW_COMPANION_NAME "libftrace-c-new.so"
#define UNWIND_COMPANION_NAME "libftrace-c-unwind.so"

struct preload {
    char *path;
    char *directory; // A temporary one that holds `path`, or NULL.
};

// The runtime's own path: beside the executable, or where it is installed relative to it.
struct error *preload_locate(const char *name, char **path);

struct error *preload_init(struct preload *preload, const char *name);
void preload_fini(struct preload *preload);
