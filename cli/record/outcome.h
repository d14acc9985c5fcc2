// What there is to say when a recording ends.
#pragma once

#include "record/setup.h"

// Notes in the trace what was lost, or why it is empty. Call it before the trace is ended.
void outcome_note(struct recorder *recorder, const char *filters);

// Call it once the trace is ended.
void outcome_sum_up(struct recorder *recorder, struct recording *result);
