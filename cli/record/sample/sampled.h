// A sampled thread in the trace. Its stacks become calls that open without counting, and each
// sample adds its weight to the innermost. The time between samples is a pause.
#pragma once

#include "record/code/code_map.h"
#include "trace/encoder.h"
#include "trace/registry.h"

struct sampled_thread {
    struct encoder encoder;
    id_vec open; // The runtime's ids, outermost first.
    uint64_t time_ns;
    uint64_t run_ns;
    uint64_t value;
    event_vec events;
};

void sampled_init(struct sampled_thread *thread, struct registry *registry,
                  struct thread_info *info);

struct sample_weight {
    uint64_t end_ns;
    uint64_t ns;
    uint64_t count;       // For the trace's counter, if it has one.
    enum event_kind wait; // The mark for a time off the CPU, or 0.
};

// `functions` are innermost first, and there is at least one.
void sampled_add(struct sampled_thread *thread, struct code_map *code_map, const id_vec *functions,
                 struct sample_weight weight);

// Writes it out, and frees what it holds.
void sampled_finish(struct sampled_thread *thread);
