// For --sample: follows the program's processes and threads, and stores their samples.
#pragma once

#include "perf/ring.h"
#include "record/code/code.h"
#include "trace/registry.h"

struct sampler;

// Fails, with the cause and the fix, if the event cannot be sampled.
struct error *sampler_new(const struct record_options *options, struct code *code,
                          struct registry *registry, struct sampler **out);
void sampler_free(struct sampler *sampler);
DEFINE_DROP(sampler, sampler_free)

// See sampling_follow().
struct error *sampler_follow(struct sampler *sampler, const id_vec *tids);

// Learns from /proc what the kernel's records would have told of a running process.
void sampler_adopt(struct sampler *sampler, pid_t pid);

// Their descriptors become readable when sampler_drain() is due.
const perf_ring_vec *sampler_rings(const struct sampler *sampler);

// Takes the records so far.
void sampler_drain(struct sampler *sampler);

// A live thread's id in the trace.
uint32_t sampler_register(struct sampler *sampler, uint32_t tid);

// The process must be waiting for an answer, so that the kernel has told all that it has done.
void sampler_add_trampolines(struct sampler *sampler, pid_t pid, struct trampoline_run run);

void sampler_flush(struct sampler *sampler, bool with_hits);
void sampler_finish(struct sampler *sampler);

// With --sched, it should be drained this often, to catch threads while they are blocked.
uint64_t sampler_period_ns(const struct sampler *sampler);
