// The whole pipeline as one loop, for the usual case: nothing is filtered, and raw events are plain
// calls and returns. It turns them into ops where they lie in the ring, with no events between.
#pragma once

#include "record/pipeline/pipeline.h"

// Does what thread_decoder_take() and pipeline_run() would, and returns how many it took.
size_t fused_take(struct thread_pipeline *pipeline, const volatile struct raw_event *raw_events,
                  size_t count);
