// What a recording is to do. It is settled before the program starts, and only read after that.
#pragma once

#include "filter/rules.h"
#include "perf/sched_points.h"
#include "perf/totals.h"
#include "record/code/patcher.h"
#include "record/code/perf_counters.h"
#include "record/values/argspecs.h"

enum { DEFAULT_SAMPLE_HZ = 997, DEFAULT_BRIEF_NS = 200, DEFAULT_TICK_NS = 250000 };

// As the user gave them. What was not given is 0.
struct record_options {
    struct clock_options {
        bool is_monotonic; // Even where CPU ticks could be used.
        uint64_t tick_ns;  // For a coarse clock.
    } clock;
    id_vec pids;
    uint64_t duration_ns;
    uint64_t jobs;
    int verbosity;
    string_vec debug_directories;
    bool downloads;
    string_vec events;
    string_vec metrics;
    string_vec count_in;
    bool follows_switches;
    bool follows_waits;
    struct value_options values;
    struct patch_options patches;

    bool libcalls;
    bool nested_libcalls;
    bool heap;
    bool starts_off;
    uint8_t signal_toggles[SIGNAL_LIMIT]; // An enum toggle for each.

    bool counts;
    bool profiles;
    uint64_t sample_hz;
    char *sample_event;
    uint64_t brief_ns;

    bool summary;
    uint64_t ring_bytes;
    uint64_t limit_bytes;

    struct run_totals *totals; // If it is set, the whole run is counted there too.
};

struct record_config {
    struct record_options options;
    struct filter_options filters; // Those that it starts with.
    unsigned mode;                 // A set of enum run_mode.
    bool needs_hooks;
    bool counts_only;         // No call is timed.
    bool allows_toggles;      // And filters. The other modes promise to count every call.
    bool starts_with_toggles; // An option may turn recording on or off.
    bool catches_signals;
    bool changes_code; // It has something to record in a program without hooks.
    bool has_values;
    char *sampling_denial; // If it is set, --profile is a summary by the coarse clock instead.
    char *switches_denial; // If it is set, --waits goes without context switches.
    struct sched_points *sched_points;  // NULL unless --waits may have them.
    struct perf_counters perf_counters; // The trace's first counters. The heap's come next.
};

// Borrows what the options point to.
void config_init(struct record_config *config, const struct record_options *options,
                 const struct filter_options *filters);
void config_fini(struct record_config *config);

// Settles the rest. Fails, with the cause and the fix, for options that cannot go together and for
// events that cannot be counted.
struct error *config_check(struct record_config *config, const struct filter_rules *rules,
                           const struct argspecs *argspecs, const char *program);
