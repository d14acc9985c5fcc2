// One recording, from starting the program to the last byte of the trace.
#pragma once

#include "filter/selector.h"
#include "perf/totals.h"
#include "record/code/argspecs.h"
#include "record/code/patcher.h"
#include "record/extras.h"
#include "record/modes.h"
#include "record/store/output.h"
#include "record/store/retention.h"

struct record_options {
    int clock; // 1 for CLOCK_MONOTONIC even where CPU ticks could be used.
    string_vec debug_directories;
    string_vec events;
    string_vec count_in;
    bool follows_switches;
    struct mode_options modes;
    struct value_options values;
    struct extra_options extras;
    struct patch_options patches;
    struct keep_options keep;
    struct run_totals *totals; // If it is set, the whole run is counted there too.
};

extern const struct option_group record_option_group;

// The option uses, all but the modes, for a `type` that has a struct record_options as `record`.
// clang-format off
#define RECORDING_OPTION_USES(type)                                                                \
    {&record_option_group, offsetof(type, record)},                                                \
    {&patch_option_group, offsetof(type, record.patches)},                                         \
    {&value_option_group, offsetof(type, record.values)},                                          \
    {&extra_option_group, offsetof(type, record.extras)}
// clang-format on

struct recording {
    int status;      // The program's, as a shell gives it.
    bool was_killed; // By a signal.
    uint64_t call_count;
    uint64_t sample_count;
    uint64_t thread_count;
    uint64_t size_bytes;
    string_vec notes;    // Those in the trace.
    string_vec warnings; // Those that are not.
};

// Runs `argv` and writes its trace. Fails only if the program could not be started. With
// `keeps_streams`, the recorder holds on to its standard input and output.
struct error *record_program(char *const *argv, const struct record_options *options,
                             const struct filter_options *filters, struct output *output,
                             bool keeps_streams, struct recording *result);

void recording_fini(struct recording *recording);
