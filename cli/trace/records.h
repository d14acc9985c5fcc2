// Everything in a trace other than events. Ids start at 1; 0 stands for "unknown".
// In records that were read, no string is NULL and none can be trusted to be printable.
#pragma once

#include <ftrace-c/format.h>

#include "trace/wire.h"

struct run_record {
    char *command; // As a shell would take it.
    char *directory;
    char *host;
    char *kernel;
    char *clock;
    char *filters; // The options that left calls out while recording.
    uint64_t start_ns;
    uint64_t start_unix_s;
    char *count_in;        // The patterns of --count-in, or "".
    uint64_t call_cost_ps; // The tracer's own time for one call, or 0.
    uint64_t mode;         // A set of enum run_mode.
    char *control;         // The name of the recorder's socket.
    uint64_t tick_ns;      // With a coarse clock, the time from one tick to the next; else 0.
    uint64_t follows_waits;
};

struct module_record {
    char *path;
    char *build_id; // Hexadecimal.
};

struct function_record {
    uint64_t module;
    uint64_t address; // As in the ELF file.
    uint64_t size_bytes;
    uint64_t line;
    uint64_t counted; // It matches --count-in.
    char *symbol;     // Mangled. Empty if the module is stripped.
    char *file;
    uint64_t kind;            // An enum function_kind.
    char *aliases;            // If it has several symbols: all of them, one a line.
    uint64_t wants_arguments; // An option named it to have them stored, so it is no fix for a lack.
    uint64_t untimed;         // Its calls are closed at once, as their returns are not hooked.
    uint64_t is_followed;     // By --waits. Its values are an object, and a struct wait_result.
    char *source_name;        // In Fortran and Rust, if it says more than the symbol.
    uint64_t namespaces;      // In C++, one more than the number of those that it is in; or 0.
    // If it stands for the calls of another from one place: that one, which has a lower id, and the
    // line in the caller. The text also has the functions that are inlined there.
    uint64_t original;
    char *site_file;
    uint64_t site_line;
    char *site_text;
};

// Whether it stands for the values of ftrace_value().
static inline bool function_is_number(const struct function_record *function)
{
    return function->kind == FUNCTION_VALUE || function->kind == FUNCTION_REAL;
}

// Whether its calls are moments, which have no length.
static inline bool function_is_event(const struct function_record *function)
{
    return function->kind >= FUNCTION_MARK;
}

// A call path, as its caller's and one more function.
struct path_record {
    uint64_t parent; // Always a lower id.
    uint64_t function;
};

// Something that is waited for.
struct object_record {
    char *name;
    uint64_t kind;        // An enum wait_kind.
    uint64_t uncontended; // How often a lock was taken with no wait.
};

// One value among a function's arguments or in its result. A struct has one for each field.
struct parameter_record {
    uint64_t function;
    uint64_t is_result;
    uint64_t form; // An enum value_form.
    char *name;    // Such as "point.x"; may be "".
    char *alias;   // Such as "arg2"; likewise.
    char *before;  // These two join the values into one text.
    char *after;
    char *words; // For FORM_ENUM and FORM_FLAGS; see named_number_next().
};

// A function that -P asked for and had to leave alone.
struct unpatched_record {
    char *symbol;
    char *module; // Its path.
    char *reason;
};

// How many calls a thread's CHUNK_SUMS add.
struct summed_record {
    uint64_t thread;
    uint64_t calls;
};

// The durations of such calls, as histogram_text() gives them.
struct histogram_record {
    uint64_t function;
    char *total;
    char *self;
};

// A block that was still allocated when its process ended.
struct leak_record {
    uint64_t thread;
    uint64_t time_ns; // Of its allocation.
    uint64_t size_bytes;
    uint64_t path;
};

// What one thread's allocations on one path have come to. Several add up.
struct heap_record {
    uint64_t thread;
    uint64_t path; // 0 outside every traced call.
    uint64_t peak_bytes;
    uint64_t live_bytes;
    uint64_t leaked_bytes; // Those that no leak_record has.
    uint64_t time_ns;      // Not stored: when those were allocated, or 0 if that is not known.
};

typedef VEC(struct heap_record) heap_record_vec;

// The time that a thread has spent off the CPU since its last event. It is for a trace that is
// read before the next event, which has those waits in front of it.
struct off_cpu_record {
    uint64_t after_ns;     // The time of that last event.
    uint64_t waited_ns[2]; // Blocked and pre-empted, from then to `time_ns`.
    uint64_t time_ns;
    uint64_t state;    // From `time_ns` on: 0 running, 1 blocked, 2 pre-empted.
    uint64_t until_ns; // Not stored: the last checkpoint before the thread's next such record.
};

typedef VEC(struct off_cpu_record) off_cpu_vec;

// One for each image: exec makes a new one with the same pid.
struct process_record {
    uint64_t pid;
    uint64_t parent; // The image that it was forked from or replaced, or 0.
    char *command;
    uint64_t parent_pid; // Also where that process is not traced.
};

struct thread_record {
    uint64_t process;
    uint64_t tid;
    char *name;
};

struct counter_record {
    char *name;
    char *role;        // The generic event that it is, with any modifiers; or "".
    char *remark;      // What it does not count, or "".
    uint64_t kind;     // An enum counter_kind.
    uint64_t corrects; // For COUNTER_CORRECTION, the other's id.
    uint64_t scale;    // What one count stands for in a ratio, or 0 for 1.
};

// Calls that were counted and not timed.
struct calls_record {
    uint64_t thread;
    uint64_t caller; // May be a function without hooks.
    uint64_t callee;
    uint64_t calls;
    uint64_t holder; // The function with the call instruction, or 0. It differs after a tail call.
    uint64_t offset; // Of that instruction's end.
};

// Samples of one instruction.
struct hits_record {
    uint64_t function;
    uint64_t offset;
    uint64_t samples;
};

struct sampling_record {
    char *event;
    uint64_t rate_hz;
    uint64_t is_time; // Else the event is the trace's one counter, and times mean nothing.
    uint64_t sees_kernel;
    uint64_t samples; // Those in the trace.
    uint64_t tracer_samples;
    uint64_t cut_samples; // Those of `samples` that lack their outer frames.
};

// Something that was lost, estimated or left out.
struct note_record {
    char *text;
    uint64_t lost_calls;
    uint64_t is_gap; // A process, a thread or a stretch that was asked for is missing.
};

// As a checkpoint: all events up to this time are in the file. As the end: all of them are.
struct end_record {
    uint64_t time_ns;
    uint64_t paused_ns;     // The sum of the tracer's pauses among the events of all threads.
    uint64_t wait_status;   // As waitpid gives it.
    uint64_t pid;           // Whose status that is.
    uint64_t is_snapshot;   // The program was still running.
    uint64_t whole_from_ns; // These two are about what a ring has dropped.
    uint64_t dropped_calls;
    uint64_t all_paused_ns; // With those before a thread's first event, and those in a summary.
    uint64_t lacks_status;  // The program was no child of the recorder.
};

// Appends a record. `record` is the struct for its type.
void record_put(byte_vec *bytes, enum record_type type, uint64_t id, const void *record);

// Fills a struct from a record's fields. Those that are missing become zero or "".
void record_get(struct cursor *fields, enum record_type type, void *record);

// Gives a record strings of its own. NULL becomes "".
void record_unshare(enum record_type type, void *record);

void record_fini(enum record_type type, void *record);
