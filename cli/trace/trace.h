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
typedef VEC(struct function_record) function_vec;

struct trace_thread {
    struct thread_record record;
    chunk_vec chunks;       // In time order.
    chunk_vec summary_tree; // Those of kind CHUNK_SUMS.
    off_cpu_vec off_cpu;
    uint64_t call_count;
    size_t part;
};

// One of the files that a merged trace is made of.
struct trace_part {
    char *path;
    int fd;
    id_vec functions; // The merged ids, by its own.
    uint64_t open_until_ns;
    size_t first_thread; // What its ids have had added.
    size_t first_path;
    size_t first_object;
};

// What a trace can answer. Readers ask this, and only abilities.c looks at the recording's mode.
enum ability {
    HAS_TIMES,        // Measured or sampled.
    HAS_DURATIONS,    // Calls were timed one by one, though they may have been added up since.
    HAS_SINGLE_CALLS, // Such calls are there in their order.
    HAS_TIMELINE,     // Single calls, of one run.
    HAS_EVERY_CALL,   // The recorder set out to keep each call from the start, with its times.
    HAS_START,        // Its oldest events were never dropped, so it can be read while it grows.
    HAS_ONE_RUN,      // It is one file, and not several added up.
    HAS_PATHS,        // Every call has its path: there are no counted arcs.
    HAS_CALL_COUNTS,  // Samples alone have none.
    HAS_BRIEF_COUNTS, // Brief functions were counted in place of being timed.
    HAS_CALL_SITES,   // It tells which instructions were sampled, or made calls.
    HAS_SAMPLES,
    HAS_COARSE_CLOCK, // An event has the time of the latest tick; see trace_tick_ns().
    HAS_SUMMARY_TREE, // Some or all of its calls are stored as sums by path.
    HAS_COUNTERS,
    HAS_STATES,        // Among those: running, blocked and pre-empted.
    HAS_WAITS,         // With their objects and wakers.
    HAS_CALLING_LINES, // From --callsite.
    HAS_HEAP_PATHS,    // It tells which paths have allocated what is live.
};

enum counter_unit { IN_EVENTS, IN_NANOSECONDS, IN_BYTES };

// Tables are indexed by id. Entry 0, and any whose record was lost, is empty but valid.
struct trace {
    int fd;
    char *path;
    uint32_t version;
    uint64_t size_bytes;
    struct run_record run;
    VEC(struct module_record) modules;
    function_vec functions;
    VEC(struct process_record) processes;
    VEC(struct trace_thread) threads;
    VEC(struct note_record) notes;
    string_vec left_out; // Of merged traces: a sentence on each file that is not among them.
    struct counter_record counters[LIMIT_COUNTERS]; // From 0. Their records' ids count from 1.
    enum counter_unit units[LIMIT_COUNTERS];
    size_t counter_count;
    size_t first_state; // Running, then blocked and pre-empted. `counter_count` if there are none.
    VEC(struct calls_record) counted_arcs;
    VEC(struct hits_record) hits;
    VEC(struct trace_part) parts; // None, unless it is merged.
    VEC(struct summed_record) summed;
    VEC(struct histogram_record) histograms;
    VEC(struct unpatched_record) unpatched;
    parameter_table parameters;
    parameter_vec loose_parameters; // While it is being opened.
    VEC(struct leak_record) leaks;  // By thread, and then by time.
    heap_record_vec heap;
    chunk_vec heap_chunks;
    VEC(struct path_record) paths;
    VEC(struct object_record) objects;
    chunk_vec wait_chunks;     // The `thread` of each is its part.
    size_t closed_wait_chunks; // While it is being opened: the rest are of CHUNK_OPEN_WAITS.
    struct sampling_record sampling;
    struct end_record end; // The latest checkpoint, unless `ended`.
    bool ended;
    bool hides_callsites;   // Decoders give each call its plain function.
    bool is_live;           // A recorder is still writing it.
    unsigned abilities;     // A bit for each; use trace_has().
    uint64_t open_until_ns; // What is open at the end of a thread's chunks was so until then; or 0.
    uint64_t first_ns;      // Of all events. Elapsed times count from here.
    uint64_t last_ns;
    uint64_t call_count;
    uint64_t counted_calls;    // Those that are only in `counted_arcs`.
    uint64_t unreadable_bytes; // Skipped between chunks, or in damaged records.
};

static inline bool trace_has(const struct trace *trace, enum ability ability)
{
    return trace->abilities >> ability & 1;
}

// The longest time between two ticks of a coarse clock, or 0 if the clock is exact.
static inline uint64_t trace_tick_ns(const struct trace *trace)
{
    return trace->run.tick_ns;
}

// A duration is right to within a tick, so one that is shorter than this many says nothing.
enum { MEASURED_TICKS = 2 };

// A limit on a call's time that is under this many ticks is met too much by chance.
enum { SAFE_TICKS = 10 };

// Whether a view may show this as the duration of one call.
static inline bool trace_measures(const struct trace *trace, uint64_t ns)
{
    return ns >= MEASURED_TICKS * trace_tick_ns(trace);
}

// An error that says why the trace lacks an ability, and how to get it; or NULL. It knows of
// HAS_TIMES, HAS_TIMELINE, HAS_CALL_SITES, HAS_STATES and HAS_WAITS.
struct error *trace_require(const struct trace *trace, enum ability ability);
const char *trace_mode_name(const struct trace *trace);
// The setting that would record a missing counter of the tracer's own, such as "{heap}"; or NULL.
const char *trace_counter_setting(const struct trace *trace, const char *name);

// For the code that opens a trace: sets `abilities`, `units` and `first_state` from the records.
void trace_find_abilities(struct trace *trace);
// Likewise: gives `all` the mode that it has with one more part. False if they cannot be added up.
bool trace_join_modes(struct trace *all, const struct trace *part);

static inline struct trace_part trace_part_at(const struct trace *trace, size_t index)
{
    return trace->parts.count ? trace->parts.items[index]
                              : (struct trace_part){.path = trace->path,
                                                    .fd = trace->fd,
                                                    .open_until_ns = trace->open_until_ns};
}

// The file that a thread's chunks are in.
static inline struct trace_part trace_part_of(const struct trace *trace,
                                              const struct trace_thread *thread)
{
    return trace_part_at(trace, thread->part);
}

// Lets decoders tell call sites apart, or not. Once they are hidden, paths and histograms stay so.
void trace_show_callsites(struct trace *trace, bool shows);

static inline uint32_t trace_plain_function(const struct trace *trace, uint32_t id)
{
    return trace->functions.items[id].original ? trace->functions.items[id].original : id;
}

// A recorder holds a lock on its file.
bool trace_is_being_written(const char *path);

// Opens whatever is readable. Fails only if the file is not a trace that this version can read.
struct error *trace_open(const char *path, struct trace **out);

// The same for an open file, which it takes over. `name` is for messages.
struct error *trace_open_fd(int fd, const char *name, struct trace **out);

void trace_close(struct trace *trace);
DEFINE_DROP(trace, trace_close)

// Appends a sentence for each thing that the trace lacks. Damage to events is known once they have
// been read, so call this after reading.
void trace_losses(const struct trace *trace, string_vec *sentences);

// The same without the one that says that the trace has no end.
void trace_losses_so_far(const struct trace *trace, string_vec *sentences);

// The first of those that makes it incomplete, or else the first of all; or NULL.
char *trace_chief_loss(const struct trace *trace);

// Appends one short line in place of trace_losses(), which says where the detail is; or nothing.
void trace_losses_briefly(const struct trace *trace, string_vec *sentences);

// The sum of the tracer's pauses. Release 0.1 kept only a part of it.
static inline uint64_t trace_paused_ns(const struct trace *trace)
{
    return MAX(trace->end.paused_ns, trace->end.all_paused_ns);
}

// A pause is taken out of the thread that it holds up, but not of one that waits for that thread.
// Appends a sentence if that could matter.
void trace_warn_of_pauses(const struct trace *trace, string_vec *sentences);

// Whether no call, process, thread or stretch is known to be missing. Call it after reading.
bool trace_is_whole(const struct trace *trace);

// Reads every chunk, only to find those that are damaged.
void trace_verify(struct trace *trace);
