// What a sample of cycles stands for. The kernel varies the period to keep up the rate, by wall
// time, so code that works in bursts gets many samples with short periods.
#pragma once

#include "perf/sampling.h"

struct weights {
    double least_ns; // For one event, as the recorder's own work shows it; or 0.
    double ns;
    uint64_t due_ns;
};

void weights_init(struct weights *weights, const struct event_spec *event);

// The time of so many events, at the mean pace so far.
uint64_t weights_time_ns(struct weights *weights, const struct sample_rings *rings,
                         uint64_t period);
