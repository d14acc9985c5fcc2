// For --sample: follows the program's processes and threads, and turns their samples into the
// trace.
#pragma once

#include "record/modes.h"
#include "record/shm/poller.h"
#include "record/thread.h"

// Fails, with the cause and the fix, if the event cannot be sampled.
struct error *sampler_new(struct pipeline *pipeline, struct poller *poller,
                          const struct mode_options *options, struct sampler **out);
void sampler_free(struct sampler *sampler);
DEFINE_DROP(sampler, sampler_free)

// Takes the records so far.
void sampler_drain(struct sampler *sampler);

// A live thread's id in the trace.
uint32_t sampler_register(struct sampler *sampler, uint32_t tid);

void sampler_flush(struct sampler *sampler, bool with_sums);
void sampler_finish(struct sampler *sampler);
uint64_t sampler_count(const struct sampler *sampler);
