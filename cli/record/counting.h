// What -e, --heap and --sched add to the start and the end of a recording.
#pragma once

#include "record/decode/state.h"

// Tells the runtime, the trace and the filter rules about the counters.
struct error *counting_begin(struct record_config *config, struct drain_context *context);

void counting_note_losses(const struct drain_context *context, struct notes *notes);

// Whether every hook must stop to read a counter, at a cost that cost_measure() does not see.
bool counting_slows_hooks(const struct record_config *config);
