// How much of the next program's CPU time is on the cores that count an event. It takes no
// register.
#pragma once

#include "perf/sources.h"

// A zeroed one measures nothing.
struct coverage {
    id_vec fds; // A clock for all CPUs, then one for each of those.
};

// Gives a remark that names the cores.
char *coverage_init(struct coverage *coverage, const struct event_spec *event);
void coverage_fini(struct coverage *coverage);

// The share so far, as the end of that remark. NULL if it is not known.
char *coverage_describe(const struct coverage *coverage);
