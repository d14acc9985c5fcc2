// The kernel's side of sampling: a perf event on each CPU, which the program and all that it starts
// inherit, and their records in time order.
#pragma once

#include "perf/event.h"
#include "perf/ring.h"
#include "symbols/unwind.h"

// A zeroed one is closed.
struct sample_rings {
    perf_ring_vec all;
    id_vec cpus;         // That of each.
    id_vec followed;     // The events of running threads, which write to those.
    size_t sample_bytes; // At least.
    bool has_overflowed;
};

// Samples begin at the exec of the next child. The event has passed perf_try_event().
struct error *sampling_open(struct sample_rings *rings, const struct event_spec *event,
                            uint64_t rate_hz);
void sampling_close(struct sample_rings *rings);

// Samples these running threads from now on, and what they start, in place of any given before.
struct error *sampling_follow(struct sample_rings *rings, const struct event_spec *event,
                              uint64_t rate_hz, const id_vec *tids);

// How many events there were, in how much CPU time.
struct event_pace {
    uint64_t count;
    uint64_t ns;
};

// That of the program so far. It interrupts each CPU that runs it.
struct event_pace sampling_pace(const struct sample_rings *rings);

// That of a millisecond of this thread's work in user mode.
struct event_pace sampling_own_pace(const struct event_spec *event);

// What every record has.
struct record_origin {
    uint32_t pid;
    uint32_t tid;
    uint64_t time_ns;
};

// Calls `take` for each record that is from before `until_ns`. Its fields follow its header.
void sampling_drain(struct sample_rings *rings, uint64_t until_ns,
                    void (*take)(void *context, const struct perf_event_header *record,
                                 struct record_origin origin),
                    void *context);

// Reads a PERF_RECORD_SAMPLE, and gives its period. 0 if it lacks this CPU's user registers.
uint64_t sampling_read_sample(const struct perf_event_header *record, struct stack_sample *sample);
