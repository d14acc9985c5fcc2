// Gives a program that is about to be started the environment that it needs.
//
// Only the recorder can tell that: a program for another libc must not get the runtime, one with an
// environment of its own must get it back, and some need more in their loader's variables. All this
// may run in a vfork child or a signal handler, so it keeps to the stack.
#pragma once

#include "base/runtime.h"

struct launch {
    const char *path;
    bool searches_path;
    bool replaces_process;
    bool takes_no_changes; // It can only get `environment` as it is, or without the runtime.
    char *const *environment;
    // Starts it, and gives an errno or 0. `is_traced` is false if the runtime was taken out.
    int (*start)(const struct launch *launch, char *const *environment, bool is_traced);
    const void *context;
};

// Returns what `start` does.
int launch_run(const struct launch *launch);

// Tells the recorder that a process which has joined is about to exit or exec.
void launch_announce_leaving(bool by_exec);
