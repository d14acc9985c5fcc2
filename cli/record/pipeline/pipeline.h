// Takes a thread's events through the shutter and the filter, to the encoder or the summary.
#pragma once

#include "record/thread.h"

// Empties the stack's events.
void conveyor_pass_on(struct task *task);

// Call it before making more events. ftrace_stop() may come without warning, and until then a
// shutter would only cost time.
void conveyor_fit_shutter(struct task *task);
