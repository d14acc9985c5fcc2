// Starts the program.
#pragma once

#include <ftrace-c/session.h>

#include "record/target/signals.h"
#include "symbols/inspect.h"

enum { STATUS_NOT_EXECUTABLE = 126, STATUS_NOT_FOUND = 127 };

struct program {
    char *path;
    char *const *argv; // Borrowed.
    struct inspection inspection;
    const char *auditor; // For LD_AUDIT, or NULL.
    bool runs_bare;      // Without the runtime.
};

// Finds argv[0] as a shell would. The error has a shell's status.
struct error *program_find(struct program *program, char *const *argv);
void program_fini(struct program *program);

// Whether it has hooks, links a library that has, or may load another or start a program.
bool program_may_call_hooks(const struct program *program);

// Returns once the exec has succeeded.
struct error *program_launch(const struct program *program, const char *runtime,
                             const struct session_key *key, const struct signals *signals,
                             pid_t *pid);
