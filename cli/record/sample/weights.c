#include "record/sample/weights.h"

#include "base/monotonic.h"

static double ns_for_one(struct event_pace pace)
{
    return pace.count ? (double)pace.ns / (double)pace.count : 0;
}

// Cycles in user mode alone would be spread over the time in the kernel too.
void weights_init(struct weights *weights, const struct event_spec *event)
{
    *weights = (struct weights){0};
    if (event->attrs.items->exclude_kernel)
        weights->least_ns = ns_for_one(sampling_own_pace(event));
}

uint64_t weights_time_ns(struct weights *weights, const struct sample_rings *rings, uint64_t period)
{
    enum { LONGEST_WAIT_NS = 1000000000, WAIT_SHARE = 4 };
    if (monotonic_ns() >= weights->due_ns) {
        struct event_pace pace = sampling_pace(rings);
        weights->ns = ns_for_one(pace);
        if (weights->least_ns && (!weights->ns || weights->least_ns < weights->ns))
            weights->ns = weights->least_ns;
        weights->due_ns = monotonic_ns() + MIN(pace.ns / WAIT_SHARE, LONGEST_WAIT_NS);
    }
    return (uint64_t)((double)period * weights->ns);
}
