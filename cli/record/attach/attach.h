// Attaching the runtime to a running process, and leaving that as it was.
//
//     attach   borrow a thread: load the runtime, which joins and lists its changes
//              hold all threads: make the changes
//     detach   hold all threads: undo them
//              hold all threads, each outside the runtime: release it
#pragma once

#include "record/attach/tracee.h"
#include "record/code/code.h"

struct attacher {
    struct code *code;
    struct chore chore;
    char *runtime;       // Its path.
    uint64_t longest_ns; // For which a process, or one thread of it, has been held so far.
    pid_t preparing;     // Its changes must wait for a hold.
};

// Fails, with the cause and the fix, for a process that the runtime cannot be loaded into. It
// changes nothing.
struct error *attach_check(pid_t pid, const char *runtime);

struct error *attach(struct attacher *attacher, pid_t pid);

// Makes the changes to modules that the process has just loaded.
void attach_follow(struct attacher *attacher, pid_t pid);

// For any process of the recording, which must be over. One whose runtime was preloaded is left as
// it is.
struct error *detach(struct attacher *attacher, pid_t pid);
