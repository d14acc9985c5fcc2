// Opening events, and saying why one cannot be opened.
#pragma once

#include <sys/types.h>

#include "perf/event.h"

// perf_event_open, for one thread on any CPU. `tid` is 0 for the caller.
int perf_open(const struct perf_event_attr *attr, pid_t tid, int leader);

// The same for the caller, on one CPU.
int perf_open_on(const struct perf_event_attr *attr, pid_t tid, int cpu);

// The same for a part of an event. One that `is_derived` only opens in a group with `slots`, whose
// descriptor is kept in `*leader`. That is -1 at first, and may be NULL.
int perf_open_led(const struct perf_event_attr *attr, const struct event_spec *event, pid_t tid,
                  int *leader);

// Tries an event on its own, and drops its parts for types of core that lack it. If this user may
// not count in the kernel and did not ask to, the event is narrowed to user mode and `narrowed` is
// set. Appends descriptors, which the caller closes: while one is open, the kernel need not set
// that kind of event up again.
struct error *perf_try_event(struct event_spec *event, bool *narrowed, id_vec *fds);

// The cause and the fix for EACCES and EPERM. `level` is the perf_event_paranoid that would do.
struct error *perf_denial(int level, const char *alternative, bool *is_paranoid);

void perf_close_all(id_vec *fds);

// By errno, why an event that opens for this process does not for that thread. NULL if it has only
// ended.
struct error *perf_explain_thread(pid_t tid);
