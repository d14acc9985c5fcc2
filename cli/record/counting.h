// What -e, --count-in and --sched add to the start and the end of a recording.
#pragma once

#include "record/recorder.h"
#include "record/thread.h"

// Fails, with the cause and the fix, unless all that was asked for can be counted.
struct error *counting_check(struct pipeline *pipeline, const struct record_options *options,
                             const char *program);

// Tells the runtime and the trace about the counters.
struct error *counting_begin(struct pipeline *pipeline, const struct record_options *options,
                             struct shm *shm);

void counting_note_losses(const struct pipeline *pipeline, struct notes *notes);

// Whether every hook must stop to read a counter, at a cost that cost_measure() does not see.
bool counting_slows_hooks(const struct pipeline *pipeline);
