// An open trace: its records, and where each thread's chunks lie. Events are read by the decoder.
#pragma once

#include <stdatomic.h>

#include "base/error.h"
#include "trace/chunk.h"
#include "trace/datum.h"

struct chunk {
    struct chunk_info info;
    struct chunk_body body;
    _Atomic bool damaged; // Found out when it is first read.
};

typedef VEC(struct chunk) chunk_vec;

struct trace_thread {
    struct thread_record record;
    chunk_vec chunks; // In time order.
    chunk_vec sums;   // Those of kind CHUNK_SUMS.
    uint64_t call_count;
    size_t part;
};

// One of the files that a merged trace is made of.
struct trace_part {
    char *path;
    int fd;
    id_vec functions; // The merged ids, by its own.
    uint64_t open_until_ns;
};

// Tables are indexed by id. Entry 0, and any whose record was lost, is empty but valid.
struct trace {
    int fd;
    char *path;
    uint32_t version;
    uint64_t size_bytes;
    struct run_record run;
    VEC(struct module_record) modules;
    VEC(struct function_record) functions;
    VEC(struct process_record) processes;
    VEC(struct trace_thread) threads;
    VEC(struct note_record) notes;
    struct counter_record counters[LIMIT_COUNTERS]; // From 0. Their records' ids count from 1.
    size_t counter_count;
    VEC(struct calls_record) counted_arcs;
    VEC(struct hits_record) hits;
    VEC(struct trace_part) parts; // None, unless it is merged.
    VEC(struct summed_record) summed;
    VEC(struct histogram_record) histograms;
    VEC(struct unpatched_record) unpatched;
    parameter_table parameters;
    parameter_vec loose_parameters; // While it is being opened.
    VEC(struct leak_record) leaks;  // By thread, and then by time.
    struct sampling_record sampling;
    struct end_record end; // The latest checkpoint, unless `ended`.
    bool ended;
    bool is_live; // A recorder is still writing it.
    bool has_sums;
    uint64_t open_until_ns; // What is open at the end of a thread's chunks was so until then; or 0.
    uint64_t first_ns;      // Of all events. Elapsed times count from here.
    uint64_t last_ns;
    uint64_t call_count;
    uint64_t untimed_count;    // Of those.
    uint64_t unreadable_bytes; // Skipped between chunks, or in damaged records.
};

// Whether its calls are timed. Unless they are in a summary, they also have their true order.
static inline bool trace_has_timeline(const struct trace *trace)
{
    return !(trace->run.mode & MODE_COUNTED);
}

static inline bool trace_is_sampled(const struct trace *trace)
{
    return trace->run.mode & MODE_SAMPLED;
}

static inline bool trace_has_times(const struct trace *trace)
{
    return trace_has_timeline(trace) || (trace_is_sampled(trace) && trace->sampling.is_time);
}

static inline const char *trace_mode_name(const struct trace *trace)
{
    if (trace_has_timeline(trace))
        return trace->run.mode & MODE_SUMMARY ? "summary"
               : trace->run.mode & MODE_RING  ? "ring"
               : trace->run.mode              ? "adaptive"
                                              : "full";
    return trace_is_sampled(trace) ? "sample" : "count";
}

// The file that a thread's chunks are in.
static inline struct trace_part trace_part_of(const struct trace *trace,
                                              const struct trace_thread *thread)
{
    return trace->parts.count
               ? trace->parts.items[thread->part]
               : (struct trace_part){trace->path, trace->fd, .open_until_ns = trace->open_until_ns};
}

// A recorder holds a lock on its file.
bool trace_is_being_written(const char *path);

// Opens whatever is readable. Fails only if the file is not a trace that this version can read.
struct error *trace_open(const char *path, struct trace **out);

// The same for an open file, which it takes over. `name` is for messages.
struct error *trace_open_fd(int fd, const char *name, struct trace **out);

void trace_close(struct trace *trace);
DEFINE_DROP(trace, trace_close)

// Adds a function that is like another, and gives its id.
uint32_t trace_copy_function(struct trace *trace, uint32_t id);

// Appends a sentence for each thing that the trace lacks. Damage to events is known once they have
// been read, so call this after reading.
void trace_losses(const struct trace *trace, string_vec *sentences);

// Whether no call is known to be missing. Likewise, call it after reading.
bool trace_is_whole(const struct trace *trace);

// Reads every chunk, only to find those that are damaged.
void trace_verify(struct trace *trace);
