// Counts over a whole run: every thread of every process, from the program's exec.
#pragma once

#include "perf/event.h"

struct run_total {
    const struct event_spec *event;
    id_vec fds;
    uint64_t count;
    double counted_share; // If it is under 1, `count` is scaled up, unless it is `on_some_cores`.
    uint64_t running_ns;
    bool is_optional; // Nobody has asked for it by name.
    bool is_per_call;
    bool supported;
    bool narrowed; // To user mode.
    bool known;
};

// A zeroed one is ready, and may be given a `detail`.
struct run_totals {
    int detail; // As in perf stat -d.
    event_spec_vec events;
    VEC(struct run_total) all;
    string_vec per_call; // The events to record for each call too.
    id_vec tried;        // Descriptors that keep the kernel set up.
    bool include_runtime;
    bool are_of_children;
    uint64_t start_ns;
    uint64_t elapsed_ns;
    uint64_t user_ns;
    uint64_t system_ns;
};

// With no `lists`, the events are perf stat's usual ones, as far as they open.
struct error *run_totals_choose(struct run_totals *totals, const string_vec *lists);

// Arms the counters for the next program that this process starts, or else starts them for running
// threads, in place of any given before. For those, the caller adds up the user and system times.
struct error *run_totals_arm(struct run_totals *totals, const id_vec *tids);

// Call it once the program has been waited for.
void run_totals_read(struct run_totals *totals);

void run_totals_fini(struct run_totals *totals);
