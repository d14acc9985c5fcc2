// The counters of a recording: checked before the program starts, and planned for the runtime.
#pragma once

#include <ftrace-c/session.h>

#include "perf/event.h"
#include "trace/records.h"

// Where a watched symbol lies.
struct variable {
    uint64_t inode;      // Of its file.
    uint64_t from_start; // Its address, less that of the file's first byte.
};

struct meters {
    event_spec_vec events;
    string_vec remarks; // By event: what is not counted, or "".
    struct meter_plans plans;
    struct variable variables[METER_LIMIT];
    id_vec fds;
};

// `lists` are those of -e. Fails, with the cause and the fix, unless all can be counted together.
// Zero `meters` first.
struct error *meters_init(struct meters *meters, const string_vec *lists, const char *program);
void meters_fini(struct meters *meters);

// The address of a meter's variable in a process, or 0.
uint64_t meters_locate(const struct meters *meters, uint32_t index, int maps_fd);
