// A process that was running before the recorder, as /proc shows it.
#pragma once

#include "record/target/launch.h"

// Fails unless there is such a process, and this user may look at it.
struct error *running_find(struct program *program, pid_t pid);

// Each fails with the cause and the fix. The first is about ptrace, and the second about loading
// `runtime`.
struct error *running_check_access(pid_t pid);
struct error *running_check_program(pid_t pid, const char *runtime);

// Whether its program or a library of it calls any hook.
bool running_has_hooks(pid_t pid);
