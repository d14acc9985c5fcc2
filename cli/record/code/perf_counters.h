// The counters of a recording: checked before the program starts, and planned for the runtime.
#pragma once

#include <ftrace-c/session.h>

#include "perf/coverage.h"
#include "perf/event.h"
#include "trace/records.h"

// Where a watched symbol lies.
struct variable {
    uint64_t inode;      // Of its file.
    uint64_t from_start; // Its address, less that of the file's first byte.
};

struct perf_counters {
    event_spec_vec events;
    string_vec remarks; // By event: what is not counted, or "".
    struct perf_counter_specs specs;
    struct variable variables[PERF_COUNTER_LIMIT];
    struct coverage coverages[COUNTER_LIMIT];
    size_t corrections[COUNTER_LIMIT]; // By event: the trace's counter for that, if it has one.
    char *slowness; // Why hardware events take a system call, and the fix; or NULL.
    id_vec fds;
};

// `lists` are those of -e. Fails, with the cause and the fix, unless all can be counted together.
// Zero `counters` first.
struct error *perf_counters_init(struct perf_counters *counters, const string_vec *lists,
                                 const char *program);
void perf_counters_fini(struct perf_counters *counters);

// The address of a perf counter's variable in a process, or 0.
uint64_t perf_counters_locate(const struct perf_counters *counters, uint32_t index, int maps_fd);
