// The contract between the recorder and the runtime. Both come from one build, so it may change
// freely; raise SESSION_VERSION when it does.
//
// A recording is one sparse memfd. Its first page is `struct session`; the recorder hands out the
// rest as rings and plans. A new process image gets the descriptor over a Unix socket, maps that
// page and closes it. All else goes through the page, so threads and forked children need no
// descriptor. The recorder trusts nothing that it reads from this memory.
#pragma once

#include <ftrace-c/format.h>
#include <ftrace-c/scope.h>
#include <linux/perf_event.h>
#include <stdatomic.h>
#include <stdint.h>

enum { SESSION_VERSION = 4, SESSION_PAGE_BYTES = 4096 };

// ---- Finding the recorder

#define RUNTIME_NAME "libftrace-c.so"
#define SESSION_VARIABLE "FTRACE_C_SESSION"

// The variable's value: random hexadecimal digits.
struct session_key {
    char socket[32];       // The name of an abstract socket, which every user can see.
    char password[32];     // Proves the process to the recorder.
    char countersign[32];  // Proves the recorder to the process.
    char joins_at_once[1]; // '1' if there is work before the first hook, else '0'.
};

enum hello_kind {
    HELLO_JOIN,
    HELLO_EXEC,                // `text` is about to be run.
    HELLO_ENVIRONMENT_CLEARED, // `text` is about to be run without the runtime.
    HELLO_DEEPBIND,            // `text` is about to be loaded, bound to libc's hooks.
    HELLO_NAMESPACE,           // `text` is about to be loaded by dlmopen, with a libc of its own.
    HELLO_UNMAPPED,            // The session could not be mapped.
};

struct hello {
    char password[32];
    uint32_t version;
    uint32_t kind;
    char text[256];
};

// Answers HELLO_JOIN, with the memfd attached.
struct welcome {
    char countersign[32];
    uint32_t pid; // As the recorder sees it.
};

// ---- Requests

enum request_kind {
    REQUEST_IMAGE = 1, // Announces a process image. Repeating it gives the same id.
    REQUEST_RING,      // A first ring for a thread, or a larger one to follow `ring.full`.
    REQUEST_MODULE,    // The plan of the module mapped at `address`.
    REQUEST_FUNCTION,  // An id for code at `address` that the plan does not cover.
    REQUEST_RENAME,
    REQUEST_SWITCHES,   // Starts following the context switches of thread `number`.
    REQUEST_WATCHED,    // Where the variable of meter `number` is in this image, as `start`.
    REQUEST_TALLY,      // One more tally for a thread.
    REQUEST_PROBE,      // The place of function `number`'s probe, as `id`.
    REQUEST_NAME,       // The function that stands for a span, a mark or a value.
    REQUEST_EXECUTABLE, // These two list the modules in the loader's order, each by an `address`.
    REQUEST_LIBRARY,
    REQUEST_PATCHES,      // Those of the module at `address`.
    REQUEST_REDIRECTIONS, // Those of the module at `address`, once all are listed.
};

enum { THREAD_NAME_BYTES = 16 };

struct request {
    uint32_t kind;
    uint32_t image; // The asker. For REQUEST_IMAGE, the image it was forked from, or 0.
    union {
        struct {
            uint32_t pid;
            uint64_t identity; // Tells an image from the one that exec replaced.
        } join;
        struct {
            uint64_t full; // Its offset, or 0.
        } ring;
        uint64_t address;
        uint32_t number;
        struct {
            uint32_t tid; // The same as `number`.
            char name[THREAD_NAME_BYTES];
        } rename;
        struct {
            uint32_t tid; // The same as `number`.
            uint32_t bits;
        } tally;
        struct {
            uint32_t kind; // An enum function_kind.
            char text[96];
        } named;
    };
};

// All zero for a refusal.
struct reply {
    uint64_t offset; // Of a ring or a plan in the memfd.
    uint64_t start;  // The module's code in the asker's memory.
    uint64_t end;
    uint32_t size_bytes;
    uint32_t id;     // Of an image or a function.
    uint32_t action; // Of that function.
};

// The asker moves a mailbox from FREE to ASKED and from ANSWERED back to FREE. The recorder frees
// one that stays held, as its asker may have been killed.
enum mailbox_state { MAILBOX_FREE, MAILBOX_CLAIMED, MAILBOX_ASKED, MAILBOX_ANSWERED };

struct mailbox {
    _Atomic uint32_t state;  // A futex.
    _Atomic uint64_t ticket; // The asker's own number, to tell if its mailbox was taken away.
    struct request request;
    struct reply reply;
};

enum runtime_loss {
    RUNTIME_LOST_NO_MEMORY, // Calls not recorded: no ring or no room for bookkeeping.
    RUNTIME_LOST_NO_MODULE, // Calls not recorded: their code is in no file that can be read.
    RUNTIME_LOST_EARLY,     // Calls not recorded: too many before the runtime was relocated.
    RUNTIME_LOST_RETURN,    // Calls counted whose return could not be hooked.
    RUNTIME_LOST_LIBCALLS, // Not calls, but places that call a library and could not be redirected.
    RUNTIME_LOST_PATCHES,  // Likewise, functions that could not be patched.
    RUNTIME_LOSS_COUNT,
};

enum libcall_mode { LIBCALLS_NONE, LIBCALLS_OF_EXECUTABLE, LIBCALLS_ALL };
enum turn { TURN_NONE, TURN_ON, TURN_OFF, TURN_FINISH, TURN_SNAPSHOT };
enum { SIGNAL_LIMIT = 65 };

// Fixed before the program starts.
struct session_settings {
    uint32_t use_cpu_ticks;     // Else ticks are CLOCK_MONOTONIC nanoseconds.
    uint32_t vdso_clock_offset; // Of clock_gettime in the vDSO, or 0.
    uint32_t filtered;          // Whether `rules` or any action can leave a call out.
    struct scope_rules rules;
    uint32_t follows_switches;
    uint64_t meters_offset; // Of a struct meter_plans in the memfd, or 0 without counters.
    uint64_t probes_offset; // Of PROBES_BYTES in the memfd, or 0 without values.
    uint8_t libcalls;       // An enum libcall_mode.
    uint8_t patches;
    uint8_t may_sleep; // While recording is off, as no function has to be watched for.
    uint8_t unused[4]; // It is compared byte by byte, so it has no padding.
    uint8_t signal_turns[SIGNAL_LIMIT]; // An enum turn for each.
};

// The runtime's ftrace_c_calibrate(): the ticks that this many empty calls take, or 0.
enum { CALIBRATION_CALLS = 1000 };
typedef uint64_t session_calibrate(const struct session_settings *settings, bool instrumented);

enum { MAILBOX_COUNT = 22 };

struct session {
    _Atomic uint32_t is_asleep; // Then hooks return at once.
    _Atomic uint32_t
        is_disturbed; // They have slept, or the filters have changed, so frames may be missing.
    _Atomic uint32_t recorder;   // A robust futex: FUTEX_OWNER_DIED once the recorder is gone.
    _Atomic uint32_t doorbell;   // A futex, set to 1 by whoever has work for the recorder.
    _Atomic uint32_t revision;   // Rises when actions in the plans have changed.
    _Atomic uint32_t has_turned; // Set before the first CELL_TURN is written.
    struct session_settings settings;
    _Atomic uint64_t lost[RUNTIME_LOSS_COUNT];
    struct mailbox mailboxes[MAILBOX_COUNT];
};
_Static_assert(sizeof(struct session) <= SESSION_PAGE_BYTES, "the session is one page");

// ---- Plans

// A frame's slot is the address of its return address. These say how to find it.
enum slot_base {
    SLOT_UNKNOWN,
    SLOT_FROM_SP,    // The stack pointer at the call, plus the offset.
    SLOT_FROM_FP,    // The frame pointer plus the offset.
    SLOT_THROUGH_FP, // One word below the address stored there (a realigned frame).
};

// A range of code, counted from the start of the module's code.
struct plan_row {
    uint32_t start;
    uint32_t size;
    union {
        struct {
            uint32_t id;
            uint8_t action;
            uint8_t imported; // A PLT entry that stands for another module's function.
            uint16_t probe;   // Its place, once it has been asked for; else 0.
        } function;
        struct {
            int32_t offset;
            uint8_t base;
        } slot;
    };
};
_Static_assert(sizeof(struct plan_row) == 16, "plan rows are packed");

struct plan {
    uint32_t function_count;
    uint32_t slot_rule_count;
    uint64_t has_exit_hooks; // It is built with -finstrument-functions.
    struct plan_row rows[];  // The functions, then the slot rules, each sorted by start.
};

// ---- Library calls

// An instruction that calls or jumps through a word which the loader fills in. Addresses are the
// file's.
struct redirection {
    uint64_t operand; // Its last four bytes, which hold the distance to that word.
    uint64_t slot;
    uint32_t function;
    uint32_t action;
};

struct redirections {
    uint64_t count;
    struct redirection items[]; // Those of one slot are together.
};

// ---- Patches

enum { PATCH_CODE_BYTES = 80 };

// A branch to a trampoline takes the place of `old`.
struct patch {
    uint64_t address; // As in the file.
    uint8_t old[5];
    uint8_t is_call;
    uint8_t fixups[10]; // Where `code` has distances, as if it lay at the file's address 0. 0 ends
                        // them.
    uint8_t code[PATCH_CODE_BYTES];
};

struct patches {
    uint64_t count;
    struct patch items[];
};

struct trampoline {
    uintptr_t origin;
    uintptr_t hook;
    uint8_t code[PATCH_CODE_BYTES];
};

// ---- Values

// Each of the first four gives a word. Each of the rest gives the size of a text, times two, plus
// one if it is cut, and then its words; or only TEXT_UNREADABLE.
enum fetch_kind {
    FETCH_REGISTER,      // `number` is as in cpu.h.
    FETCH_FLOAT,         // Likewise.
    FETCH_STACK,         // `number` bytes above the return address.
    FETCH_RESULT,        // `number` bytes into what the result register points to.
    FETCH_STRING,        // The last word points to a C string.
    FETCH_STRING_VIEW,   // The last two are a pointer and a size.
    FETCH_STRING_OBJECT, // The last word points to those two.
};

#define TEXT_UNREADABLE UINT64_MAX

enum {
    TEXT_LIMIT_BYTES = 128,
    FETCH_LIMIT = 64,
    PROBE_UNIT_BYTES = 32,
    PROBES_BYTES = PROBE_UNIT_BYTES << 16
};

struct probe {
    uint8_t counts[2]; // For the arguments, and then for the result.
    struct fetch {
        uint16_t kind;
        uint16_t number;
    } fetches[];
};

// What a CELL_VALUE has in place of a time.
static inline uint64_t value_label(uint32_t function, bool of_result, bool is_first)
{
    return (uint64_t)function << 2 | of_result << 1 | is_first;
}

// ---- Counters

// A counter is what the user asked for. It is the sum of its meters, which are perf events: one, or
// on a hybrid CPU one for each type of core.
enum { COUNTER_LIMIT = 8, METER_LIMIT = 16 };

enum meter_method {
    METER_RING, // Each event adds an empty sample to a mapped ring, whose head is then the count.
    METER_PMC,  // The CPU's register, under the protocol of the mapped page.
    METER_READ, // A system call.
};

struct meter_plan {
    struct perf_event_attr attr;
    uint8_t counter;
    uint8_t method;
    uint8_t leader;     // The meter that leads its group: itself, or an earlier one.
    bool on_some_cores; // Its counter stands still on the others, and is not lost.
    bool has_variable;  // A breakpoint whose address differs from one image to the next.
};

struct meter_plans {
    uint32_t count;
    uint32_t counter_count;
    bool everywhere; // Else only calls with ACTION_COUNT are sure to read them.
    struct meter_plan items[METER_LIMIT];
};
_Static_assert(sizeof(struct meter_plans) <= SESSION_PAGE_BYTES, "the meters' plans are one page");

// ---- Tallies

// Calls with ACTION_TALLY are only counted, in hash tables of the thread's own. An entry lies at
// most TALLY_PROBES places from its hash. When it cannot, the thread goes on in a larger table. The
// recorder adds them all up, so an arc may have several entries.
struct tally_entry {
    _Atomic uint64_t pc; // With `returns_to`, the runtime's key. 0 while the entry is free.
    uint64_t returns_to;
    _Atomic uint64_t calls; // It is 0 until the rest is filled in.
    uint32_t function;
    uint32_t caller; // 0 if only the return address is known.
    uint32_t holder; // The function that the return address is in, or 0.
    uint32_t offset; // Of the return address in that.
};

enum { TALLY_PROBES = 6, TALLY_LEAST_BITS = 6, TALLY_MOST_BITS = 24 };

static inline uint64_t tally_entry_count(uint32_t bits)
{
    return (1ULL << bits) + TALLY_PROBES;
}

// ---- Rings

enum cell_kind {
    // These carry a slot and a function.
    CELL_CALL,   // A call. Any frame that had this slot is dead.
    CELL_NEST,   // A tail call or an inlined call: it shares its caller's slot.
    CELL_SIGNAL, // The first call on the signal stack.
    CELL_RETURN, // Every frame with this slot returns.
    CELL_EXIT,   // One frame of this function returns.
    CELL_PARENT, // The next call comes from the frame with this slot, whatever was on top.
    CELL_OPEN,   // A call that began earlier, unheard of.
    CELL_SPAN,   // These three come from ftrace.h. The slot is that of its call into the runtime.
    CELL_SPAN_END,
    CELL_MARK,
    CELL_DEAD,    // The frames with this slot are dead: from this function up, if it is not 0.
    CELL_INHERIT, // A frame that was open when the process forked.
    // These carry one number.
    CELL_PAUSE,      // The tracer has just taken this many ticks.
    CELL_THREAD,     // The ring belongs to this thread id from here on.
    CELL_STACK,      // The top of that thread's own stack, as cell_place() gives it.
    CELL_NAME,       // The first half of its name.
    CELL_NAME_TAIL,  // The second half.
    CELL_THREAD_END, // Its start function is over. Destructors may still make calls.
    CELL_LEAVING,    // The image is about to exec (1) or exit (0).
    CELL_TURN,       // An enum turn.
    CELL_VALUE,      // A word for the call, return or block that follows.
    CELL_ALLOCATED,  // These carry an address. All but CELL_FREED come after a size.
    CELL_FREED,
    CELL_NOT_FREED, // The last CELL_FREED was for a realloc that failed.
    CELL_MAPPED,
    CELL_UNMAPPED,
    CELL_REMAPPED, // It takes the place of what the last CELL_UNMAPPED took away.
    // These carry a counter, above CELL_READING_BITS of a number.
    CELL_READING,      // What it has counted in this thread so far, without the tracer's part.
    CELL_COUNTER_LOST, // An errno. There will be no more readings.
    CELL_KIND_COUNT,
};

// head = ticks:48 kind:5 stamp:11, body = slot / 8:40 function:24, from the high bits down.
struct cell {
    _Alignas(16) uint64_t head;
    uint64_t body;
};

enum {
    CELL_STAMP_BITS = 11,
    CELL_TICKS_SHIFT = 16,
    CELL_FUNCTION_BITS = 24,
    CELL_READING_BITS = 56,
    CELL_STAMP_MASK = (1 << CELL_STAMP_BITS) - 1,
    CELL_FUNCTION_MASK = (1 << CELL_FUNCTION_BITS) - 1,
    CELL_STAMP = 0x5a4,
    CELL_LAP_MASK = 3,
    RING_MIN_CELLS = 1 << 10,
    // A call this close below the top frame needs no CELL_PARENT: no other stack fits between.
    SLOT_NEAR_BYTES = 2048,
    // Slots further apart than this, with no other evidence, are on different stacks.
    SLOT_FAR_BYTES = 16384,
    // Tail calls nest this deep, then become siblings, so that a dispatch loop stays bounded.
    SLOT_CHAIN_LIMIT = 1024,
};

#define CELL_TAG(kind) ((kind) << CELL_STAMP_BITS | CELL_STAMP)

// Every cell has CELL_STAMP, which garbage seldom does. The slow way of writing adds a bit that
// changes from one lap of the ring to the next.
static inline uint64_t cell_lap_stamp(uint64_t index, uint64_t cell_count)
{
    return CELL_STAMP + (index & cell_count ? 2 : 1);
}

static inline uint64_t cell_place(uintptr_t slot, uint32_t function)
{
    return (uint64_t)slot / 8 << CELL_FUNCTION_BITS | function;
}

// One thread writes and the recorder reads. Indexes only grow; cell i is at i % the cell count.
struct ring {
    _Alignas(64) _Atomic uint64_t head;     // The next cell to write.
    _Alignas(64) _Atomic uint64_t consumed; // Written by the recorder.
    _Atomic uint32_t waiting;               // A futex: 1 while the thread waits for room.
    _Alignas(64) struct cell cells[];
};

// A ring takes one page more than its cells.
static inline uint64_t ring_cell_count(uint64_t size_bytes)
{
    return (size_bytes - SESSION_PAGE_BYTES) / sizeof(struct cell);
}
