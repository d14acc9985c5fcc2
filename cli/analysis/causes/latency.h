// The slowest calls of a function, and where their time went. Of a recursion, only the outermost
// call is looked at.
#pragma once

#include "analysis/causes/wait_chain.h"
#include "analysis/histogram.h"
#include "analysis/tree.h"
#include "query/query.h"

// Stands for the time of a call that no callee has.
#define PART_SELF UINT32_MAX

// The time that one call spent under one function, at any depth.
struct part {
    uint32_t function;
    uint64_t calls;
    uint64_t total_ns;
    uint64_t usual_calls; // Medians over all the calls looked at.
    uint64_t usual_ns;
};

struct slow_call {
    uint64_t start_ns;
    uint64_t end_ns;
    uint64_t total_ns;
    uint64_t others_paused_ns; // Of that, while the tracer held up another of the query's threads.
    uint64_t rank_key;
    uint32_t thread;
    uint32_t node;   // In `paths`, whose rows are functions.
    uint32_t opened; // Both are an enum event_kind.
    uint32_t closed;
    char *arguments; // Either may be NULL.
    char *result;
    uint64_t counts[LIMIT_COUNTERS]; // Totals, by metric.
    uint64_t self_counts[LIMIT_COUNTERS];
    // Those that took longer than usual, by how much longer. Of a function's only call: all, by
    // length.
    VEC(struct part) parts;
    link_vec chain;
};

struct latency {
    struct histogram histogram;
    uint64_t recursive_calls;
    uint64_t usual_counts[LIMIT_COUNTERS]; // Medians.
    struct tree paths;
    VEC(struct slow_call) slowest; // Slowest first.
};

// `focus` is by function. Calls are ranked by their total of `weight`.
void latency_init(struct latency *latency, const struct query *query, const bool *focus,
                  size_t most_calls, struct weight weight);
void latency_fini(struct latency *latency);
