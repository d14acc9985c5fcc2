// The ways of recording that give something up for a lower cost.
#pragma once

#include <ftrace-c/format.h>

#include "console/options.h"

struct mode_options {
    bool counts;
    bool profiles;
    uint64_t sample_hz; // 0 unless --sample was given.
    char *sample_event;
    uint64_t brief_ns; // 0 unless --adaptive was given.
};

enum { DEFAULT_SAMPLE_HZ = 997, DEFAULT_BRIEF_NS = 200 };

extern const struct option_group mode_option_group;

// A set of enum run_mode. Counting is the least that a hook can do, so sampling implies it.
unsigned modes_of(const struct mode_options *options);

// Refuses what cannot go together.
struct error *modes_check(unsigned mode, bool has_filters, bool has_counters);
