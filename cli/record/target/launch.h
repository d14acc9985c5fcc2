// Starts the program.
#pragma once

#include "record/target/signals.h"
#include "symbols/inspect.h"

enum { STATUS_NOT_EXECUTABLE = 126, STATUS_NOT_FOUND = 127 };

struct program {
    char *path;
    char *const *argv; // Borrowed.
    struct inspection inspection;
};

// Finds argv[0] as a shell would. The error has a shell's status.
struct error *program_find(struct program *program, char *const *argv);
void program_fini(struct program *program);

// Returns once the exec has succeeded.
struct error *program_launch(const struct program *program, char *const *environment,
                             const struct signals *signals, pid_t *pid);
