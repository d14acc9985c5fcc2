// Estimates of the tracer's share of the times, from the cost of a call that the recorder measured.
#pragma once

#include "trace/trace.h"

// Half of a call's cost lies between its two clock readings, and half in its caller's self time.
uint64_t overhead_in_self_ns(const struct trace *trace, uint64_t calls, uint64_t calls_made,
                             uint64_t self_ns);

// Of the whole run, whatever a view leaves out.
struct overhead {
    uint64_t tracer_ns;
    uint64_t run_ns;
};

struct overhead overhead_of_run(const struct trace *trace);
