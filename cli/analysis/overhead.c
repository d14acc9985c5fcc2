#include "analysis/overhead.h"

#include <math.h>

static uint64_t cost_of_halves(const struct trace *trace, uint64_t halves, uint64_t most_ns)
{
    unsigned __int128 ns = (unsigned __int128)halves * trace->run.call_cost_ps / 2000;
    return MIN(ns, most_ns);
}

uint64_t overhead_in_self_ns(const struct trace *trace, uint64_t calls, uint64_t calls_made,
                             uint64_t self_ns)
{
    return trace_has(trace, HAS_PATHS) ? cost_of_halves(trace, calls + calls_made, self_ns) : 0;
}

struct overhead overhead_of_run(const struct trace *trace)
{
    uint64_t run_ns = 0;
    VEC_EACH(thread, &trace->threads)
        for (int is_summary = 0; is_summary < 2; is_summary++)
            VEC_EACH(chunk, is_summary ? &thread->summary_tree : &thread->chunks)
                run_ns += chunk->info.end_ns - chunk->info.start_ns;
    run_ns -= MIN(trace->end.paused_ns, run_ns);
    return (struct overhead){
        cost_of_halves(trace, 2 * (trace->call_count - trace->counted_calls), run_ns), run_ns};
}

uint64_t overhead_call_ns(const struct trace *trace)
{
    return trace->run.call_cost_ps / 1000 + (trace->run.call_cost_ps % 1000 >= 500);
}

uint64_t sampling_period_ns(const struct trace *trace)
{
    return trace_has(trace, HAS_SAMPLES) && trace->sampling.is_time
               ? 1000000000 / MAX(trace->sampling.rate_hz, 1)
               : trace_tick_ns(trace);
}

// Samples fall as rare events do: N of them vary by the root of N, and none may hide three.
uint64_t sampling_error_ns(uint64_t period_ns, uint64_t ns)
{
    return ns ? (uint64_t)(1.96 * sqrt((double)ns * (double)period_ns)) : 3 * period_ns;
}
