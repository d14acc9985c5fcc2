// What there is to say when a recording ends.
#pragma once

#include "base/vec.h"

struct recording {
    int status; // The program's, as a shell gives it.
    bool was_killed;
    bool was_interrupted; // A signal has ended a recording of running processes. // By a signal.
    bool is_sampled;
    uint64_t call_count;
    uint64_t sample_count;
    uint64_t thread_count;
    uint64_t size_bytes;
    string_vec notes;    // Those in the trace.
    string_vec warnings; // Those that are not.
};

void recording_fini(struct recording *recording);

struct recorder;

// Notes in the trace what was lost, or why it is empty. Call it before the trace is ended.
void outcome_note(struct recorder *recorder, const char *filters);

// Call it once the trace is ended.
void outcome_sum_up(struct recorder *recorder, struct recording *result);
