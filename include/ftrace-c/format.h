// The trace file. docs/format.md is the full description. Numbers are little-endian.
#pragma once

#include <stdint.h>

#define FORMAT_MAGIC "\211ftrace-c\r\n\032"

enum { FORMAT_VERSION = 1 };

struct file_header {
    char magic[12];
    uint32_t version;
};
_Static_assert(sizeof(struct file_header) == 16, "file header");

enum chunk_kind {
    CHUNK_RECORDS = 1,
    CHUNK_EVENTS,
    CHUNK_SUMS,
    CHUNK_WAITS,
    CHUNK_OPEN_WAITS,
    CHUNK_HEAP
};

enum { CHUNK_MARK = 0x4b4e4843 }; // "CHNK", to find the next chunk after damage.

// Followed by the summary and then the body. A reader can list chunks without their bodies.
struct chunk_header {
    uint32_t mark;
    uint32_t header_sum; // XXH32 of the rest of this header and the summary.
    uint16_t kind;
    uint16_t summary_bytes;
    uint32_t body_bytes;
    uint64_t body_sum; // XXH3, 64 bits.
};
_Static_assert(sizeof(struct chunk_header) == 24, "chunk header");

enum format_limit {
    LIMIT_SUMMARY_BYTES = 232,
    LIMIT_BODY_BYTES = 1 << 24,
    LIMIT_STREAM_BYTES = 1 << 22,
    LIMIT_STRING_BYTES = 1 << 16,
    LIMIT_CHUNK_OPS = 1 << 16,
    LIMIT_ID = 1 << 24, // Of functions, modules, processes and threads.
    LIMIT_DEPTH = 1 << 27,
    LIMIT_COUNTERS = 24,
};

// ---- CHUNK_RECORDS: a series of (type, size, fields). A later record replaces one with its id.

enum record_type {
    RECORD_RUN = 1,
    RECORD_MODULE,
    RECORD_FUNCTION,
    RECORD_PROCESS,
    RECORD_THREAD,
    RECORD_NOTE,
    RECORD_CHECKPOINT,
    RECORD_END,
    RECORD_COUNTER,
    RECORD_CALLS, // These two add to earlier ones, and have no id.
    RECORD_HITS,
    RECORD_SAMPLING,
    RECORD_PARAMETER, // The rest have no id either.
    RECORD_LEAK,
    RECORD_UNPATCHED,
    RECORD_SUMMED,
    RECORD_HISTOGRAM,
    RECORD_PATH, // These two have ids.
    RECORD_OBJECT,
    RECORD_PATH_COUNTER, // As RECORD_COUNTER, for those that an older reader would show as 0.
    RECORD_HEAP,         // It has no id.
    RECORD_OFF_CPU,      // Its id is a thread's, and it adds to earlier ones.
};

// The module of the kernel's functions, and the function that they are all below.
#define KERNEL_MODULE "[kernel]"

enum function_kind {
    FUNCTION_CODE,
    FUNCTION_IMPORTED, // A call into a library, seen from its caller's side.
    FUNCTION_SPAN,     // These four come from ftrace.h.
    FUNCTION_MARK,
    FUNCTION_VALUE,
    FUNCTION_REAL,
    FUNCTION_PROBE, // A static probe. Each hit is a call of no length.
};

// How a value is stored and shown. Unless it says otherwise, it is one varint.
enum value_form {
    FORM_UNKNOWN, // Nothing is stored.
    FORM_SIGNED,  // Twice its size, less one if it is negative. So is FORM_ENUM.
    FORM_UNSIGNED,
    FORM_HEX,
    FORM_OCTAL,
    FORM_POINTER,
    FORM_BOOL,
    FORM_CHAR,
    FORM_FLOAT, // The bits of one.
    FORM_DOUBLE,
    FORM_ENUM,
    FORM_FLAGS,
    FORM_STRING,   // 1 + 2 * size + whether it is cut, and the bytes; or 0 and an address.
    FORM_FUNCTION, // A function; or 0 and an address.
    FORM_OMITTED,  // Nothing is stored, as it is too large.
    FORM_ADDRESS,  // A pointer, and a block with the name of the global there, or an empty one.
    FORM_ERRNO,    // 0 if the call did not fail.
    FORM_OPTIONAL = 64, // Added to another: 0 if the value could not be read, or else 1 and it.
};

// How a run was recorded. With none of these, every call is among the events.
enum run_mode {
    MODE_COUNTED = 1,  // No call is: all are in RECORD_CALLS.
    MODE_SAMPLED = 2,  // The events are sampled stacks.
    MODE_ADAPTIVE = 4, // Brief calls are in RECORD_CALLS, and the rest among the events.
    MODE_SUMMARY = 8,  // All calls are in CHUNK_SUMS.
    MODE_RING = 16,    // The oldest chunks may be gone.
};

enum counter_kind {
    COUNTER_EVENTS,
    COUNTER_NANOSECONDS,
    // A thread's states. These three come together, in this order.
    COUNTER_RUNNING, // Has no values: it is the time that the other two leave.
    COUNTER_BLOCKED, // These two have the waits' ops, and values for waits that were filtered
                     // out.
    COUNTER_PREEMPTED,
    COUNTER_LEAK,       // Has no values either: see RECORD_LEAK.
    COUNTER_CORRECTION, // What was taken off another as the hooks' own. These come last.
    // Before those, and from RECORD_HEAP: bytes that are live at a process's highest point, and at
    // the end.
    COUNTER_PEAK,
    COUNTER_LIVE,
};

// ---- CHUNK_EVENTS: a stretch of one thread, as a series of (kind, size, zstd frame) streams.
// CHUNK_SUMS is the same for a walk round a thread's call tree. Each call's values are its count.

struct chunk_info {
    uint64_t start_ns; // Where the thread's previous chunk ended, if it has one.
    uint64_t end_ns;
    uint32_t thread;
    uint32_t sequence; // Counts the thread's chunks from 0.
    uint32_t op_count;
    uint32_t call_count;
    uint32_t function_limit; // Above every function id in the chunk.
    uint32_t depth;          // Calls open at the start.
    uint32_t kept_depth;     // How many of them are as at the start of the previous chunk.
    uint32_t end_depth;
};
_Static_assert(sizeof(struct chunk_info) == 48, "events summary");

enum stream_kind {
    STREAM_STACK,    // A varint function for each open call above kept_depth.
    STREAM_OPS,      // 16 bits an op.
    STREAM_DELTAS,   // A byte an op: nanoseconds since the previous op.
    STREAM_OPERANDS, // Varints.
    STREAM_COUNTS,   // Two varints for each OP_COUNT.
    STREAM_VALUES,   // A block for each OP_VALUES.
    STREAM_KIND_COUNT,
};

enum { DELTA_ESCAPE = 255 }; // The delta is this plus the next operand.

enum op {
    OP_RETURN,
    OP_UNWIND,     // (stack) Left by a jump, an exception or a switch of stacks.
    OP_UNFINISHED, // Still open when its thread ended.
    OP_RESUME,     // (function, stack) Open again after a switch or a fork. Not a new call.
    OP_PAUSE,      // The delta was the tracer's time, not the program's.
    OP_ENTER_FAR,  // (function)
    OP_COUNT,      // A counter, from 0, and how much it has grown; or 0 if it is lost for good.
    OP_PASS,       // Only time passes.
    OP_BLOCKED,    // The thread spent the delta off the CPU, waiting for something.
    OP_PREEMPTED,  // Likewise, but ready to run.
    OP_VALUES,     // Those of the op before it.
    OP_CUT,        // Still open when recording was turned off.
    OP_CARRY,      // (function) Already open when it was turned on.
    // Ops from here to OP_ENTER are reserved, and skipped: they take no operands.
    OP_ENTER = 16, // Plus the function.
};

// ---- CHUNK_WAITS: laid out like events, with a block in STREAM_VALUES for each wait, or sum of
// them. CHUNK_OPEN_WAITS has those that were under way. Only those after the last CHUNK_WAITS
// count.

// The module of the functions that stand for followed calls.
#define WAITS_MODULE "[waits]"

enum wait_kind {
    WAIT_MUTEX,
    WAIT_RWLOCK,
    WAIT_CONDITION,
    WAIT_SEMAPHORE,
    WAIT_BARRIER,
    WAIT_JOIN,
    WAIT_FUTEX,
    WAIT_FILE,
    WAIT_PIPE,
    WAIT_SOCKET,
    WAIT_POLL,
    WAIT_SLEEP,
    WAIT_CHILD,
    WAIT_OTHER,
    WAIT_READY, // These two are no waits: a time of being pre-empted, and the whole of a thread's
                // life.
    WAIT_LIFE,
    WAIT_KIND_COUNT,
};

enum wait_flag {
    WAIT_MAY_BE_IDLE =
        1, // It is for something to happen, and not for something to be out of the way.
    WAIT_IS_UNFINISHED = 2,
    WAIT_HAS_DEADLINE = 4,
    WAIT_IS_SUM = 8,      // It has no place in time.
    WAIT_HAS_STATES = 16, // It is known how long the thread was blocked.
};
