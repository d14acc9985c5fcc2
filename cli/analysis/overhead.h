// How far times can be trusted: the tracer's share, from the cost of a call that the recorder
// measured, and the error of sampling.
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
uint64_t overhead_call_ns(const struct trace *trace);

// What one sample, or one tick of a coarse clock, stands for. 0 unless summed times are estimates.
uint64_t sampling_period_ns(const struct trace *trace);

// Half the width of a sampled time's 95% interval.
uint64_t sampling_error_ns(uint64_t period_ns, uint64_t ns);
