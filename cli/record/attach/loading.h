// Getting the runtime and the session into a process that may see none of the recorder's files.
//
// The process makes a pair of sockets, and the recorder takes one end from it and sends both as
// descriptors.
#pragma once

#include "record/attach/borrow.h"

enum { SESSION_FD, RUNTIME_FD, SENT_FD_COUNT };

// A copy of the runtime in memory, which anyone may load and nobody may change.
struct error *loading_copy_runtime(const char *path, int *fd);

// `theirs` gets the process's numbers for them.
struct error *loading_send(struct borrowed *thread, const int ours[SENT_FD_COUNT],
                           int theirs[SENT_FD_COUNT]);

// Has the process load the runtime from its descriptor `fd`, or without a /proc, from `path`.
struct error *loading_open(struct borrowed *thread, int fd, const char *path);

// Whether the process's seccomp filters allow all of that. `filters` gets them, as for
// ftrace_c_attach().
struct error *loading_rehearse(pid_t pid, const char *runtime, count_vec *filters);
