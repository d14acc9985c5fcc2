// Takes a thread's events through the toggle filter and the filter, to the encoder or the summary.
#pragma once

#include "record/thread.h"

// Empties the stack's events.
void conveyor_pass_on(struct thread *thread);

// Call it before making more events. ftrace_stop() may come without warning, and until then a
// toggle filter would only cost time.
void conveyor_fit_toggle_filter(struct thread *thread);
