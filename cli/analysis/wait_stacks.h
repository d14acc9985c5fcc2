// The tree of a flame graph of waits. A node's `self_ns` is its weight, though that may be bytes.
#pragma once

#include "analysis/rows.h"
#include "analysis/tree.h"
#include "base/intern.h"
#include "query/waits.h"

struct wait_stack_options {
    enum wait_weight weight;
    const uint32_t *rows; // By function, or NULL if they are the functions.
    size_t first_label;   // The row of the first frame that is no function.
    bool chain;           // The waker's stack stands on the waiter's, innermost first.
    bool collapse;
    enum { WITHOUT_THREADS, BY_THREAD, BY_THREAD_NAME } threads;
};

// Adds to `labels` the names of the frames that are no functions: threads and objects.
void wait_stacks_collect(struct query *query, struct wait_stack_options options, struct tree *tree,
                         struct intern *labels);

// As weight_parse(), but --chain makes "wait" the default, and goes only with weights of waits.
struct error *wait_stacks_parse_weight(const struct query *query, const char *text, bool chain,
                                       struct weight *weight);
