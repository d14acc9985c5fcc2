#include "analysis/overhead.h"

static uint64_t cost_of_halves(const struct trace *trace, uint64_t halves, uint64_t most_ns)
{
    unsigned __int128 ns = (unsigned __int128)halves * trace->run.call_cost_ps / 2000;
    return MIN(ns, most_ns);
}

uint64_t overhead_in_self_ns(const struct trace *trace, uint64_t calls, uint64_t calls_made,
                             uint64_t self_ns)
{
    return cost_of_halves(trace, calls + calls_made, self_ns);
}

struct overhead overhead_of_run(const struct trace *trace)
{
    uint64_t run_ns = 0;
    VEC_EACH(thread, &trace->threads)
        VEC_EACH(chunk, &thread->chunks)
            run_ns += chunk->summary.end_ns - chunk->summary.start_ns;
    run_ns -= MIN(trace->end.paused_ns, run_ns);
    return (struct overhead){cost_of_halves(trace, 2 * trace->call_count, run_ns), run_ns};
}
