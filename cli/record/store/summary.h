// What is kept in place of events: each thread's call tree, and each function's histograms.
//
// A tree is written as the events of one walk round it, each call standing for all of its path. So
// the readers' filters and aggregate views treat it as they do any other events.
#pragma once

#include "analysis/profile.h"
#include "analysis/tree.h"
#include "record/code/code_map.h"
#include "trace/encoder.h"
#include "trace/registry.h"

// One thread's.
struct summary_tree {
    uint32_t thread;
    struct tree tree; // Its rows are the trace's functions.
    VEC(struct summed_call {
        uint64_t start_run_ns;
        uint64_t callees_ns;
        uint32_t node;
        uint32_t function; // 0 unless it began with a call.
    }) open;               // The first stands for the thread.
    struct event latest;
    uint64_t counter_values[LIMIT_COUNTERS];
    struct off_cpu_record off_cpu; // Since the last event.
    uint64_t lent_ns[2];           // What the innermost call has been given of that.
};

struct summary {
    struct code_map *code_map;
    VEC(struct summary_tree *) threads;
    struct summary_tree *others; // Of the threads that end after many have.
    size_t ended_count;
    VEC(struct histograms) histograms; // By function.
    uint32_t folded_function;
};

void summary_init(struct summary *summary, struct code_map *code_map);

// Takes over from an encoder, and cuts the calls that are open there.
struct summary_tree *summary_add_thread(struct summary *summary, struct encoder *encoder);

void summary_take(struct summary *summary, struct summary_tree *sums, const event_vec *events);

void summary_end_thread(struct summary *summary, struct summary_tree *sums,
                        struct registry *registry);

// Adds the functions that summary_write() will need.
void summary_prepare(struct summary *summary);

// Open calls count up to `now_ns`. With `starts_afresh`, the next writing has only what is new.
void summary_write(struct summary *summary, struct writer *writer, uint64_t now_ns,
                   bool starts_afresh);

// `now_ns`, or the time of the latest event if that is later.
uint64_t summary_end_ns(const struct summary *summary, uint64_t now_ns);

void summary_fini(struct summary *summary);
