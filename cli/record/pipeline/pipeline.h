// The stages between a thread's decoder and the store. One that has nothing to do is skipped.
//
//   decoder -> toggle filter -> snapshot trigger -> filter -> throttle -> trace ids -> sink
#pragma once

#include "record/decode/state.h"
#include "record/pipeline/control_state.h"
#include "record/store/store.h"

// What all threads' pipelines share.
struct pipeline_context {
    struct drain_context *drain;
    struct control_state *control;
    struct store *store;
};

struct thread_pipeline {
    struct thread_decoder *decoder;
    struct control_state *control;
    bool has_toggle_filter;
    struct toggle_filter toggle_filter;
    count_vec slow_from_ns; // For each open call, if any function has a snapshot trigger.
    struct filter filter;
    struct stopwatches stopwatches;
    struct sink sink;
    event_vec passed; // What comes out of the toggle filter, and of the filter.
    event_vec kept;
};

void pipeline_init(struct thread_pipeline *pipeline, struct thread_decoder *decoder,
                   struct pipeline_context context);

// Writes out what is left.
void pipeline_fini(struct thread_pipeline *pipeline);

// Gives back the memory that an idle thread does not need.
void pipeline_trim(struct thread_pipeline *pipeline);

// Call it before the decoder makes more events.
void pipeline_prepare(struct thread_pipeline *pipeline);

// Takes the decoder's events through to the sink.
void pipeline_run(struct thread_pipeline *pipeline);
