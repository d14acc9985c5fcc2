// The contract between the recorder and the runtime. Both come from one build, so it may change
// freely; raise SESSION_VERSION when it does.
//
// A recording is one sparse memfd. It begins with `struct session`; the recorder hands out the rest
// as rings and function tables. A new process opens it through /proc, or else gets it over a Unix
// socket, maps the beginning and closes it. All else goes through that memory, so threads, forked
// children and sandboxes need no descriptor. The recorder trusts nothing that it reads from there.
#pragma once

#include <cpu.h>
#include <ftrace-c/format.h>
#include <ftrace-c/scope.h>
#include <linux/perf_event.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

enum { SESSION_VERSION = 13 };

// The size of a page is known only at run time: from this up to CPU_LARGEST_PAGE_BYTES.
enum { LEAST_PAGE_BYTES = 4096 };

// ---- Finding the recorder

#define RUNTIME_NAME "libftrace-c.so"
#define SESSION_VARIABLE "FTRACE_C_SESSION"
#define SESSION_FILE_NAME "ftrace-c " // The memfd's, before the socket's name.

// The variable's value. The first three are random hexadecimal digits.
struct session_key {
    char socket[32];      // The name of an abstract socket, which every user can see.
    char password[32];    // Proves the process to the recorder.
    char countersign[32]; // Proves the recorder to the process.
    char path[32];        // Of the memfd in /proc, after as many slashes as fill the room.
};

struct hello {
    char password[32];
    uint32_t version;
};

// Answers a hello, with the memfd attached.
struct welcome {
    char countersign[32];
};

// ---- Starting programs

// The runtime shows the recorder these variables before each exec, and sets what it answers.
#define LOADER_VARIABLES                                                                           \
    "LD_PRELOAD=", "LD_AUDIT=", "LD_LIBRARY_PATH=", "GLIBC_TUNABLES=", "ASAN_OPTIONS=",            \
        "FTRACE_C_SESSION="

// With this before a variable's name, the value is the entry that the program is to see for it, or
// empty for none. The runtime puts that back, so the change holds for one program's loader only.
#define ORIGINAL_PREFIX "FTRACE_C_WAS_"

// The recorder's number for a program that it expects. One that never shows it ran untraced.
#define TICKET_VARIABLE "FTRACE_C_TICKET"

// ---- Requests

enum request_kind {
    REQUEST_PROCESS = 1, // Announces a process. Repeating it gives the same id.
    REQUEST_RING,        // A first ring for a thread, or a larger one to follow `ring.full`.
    REQUEST_MODULE,      // The function table of the module mapped at `address`.
    REQUEST_FUNCTION,    // An id for code at `address` that the function table does not cover.
    REQUEST_RENAME,
    REQUEST_HOOKS,       // Switches hooks as is due, and as the enum hooks_wanted in `number` says.
    REQUEST_SWITCHES,    // Starts following the context switches of thread `number`.
    REQUEST_BREAKPOINT,  // The address of perf counter `number`'s variable, as `start`.
    REQUEST_ARC_TABLE,   // One more arc table for a thread.
    REQUEST_FETCH_LIST,  // The place of function `number`'s fetch list, as `id`, and its `action`.
    REQUEST_NAME,        // The function that stands for a span, a mark or a value.
    REQUEST_TRAMPOLINES, // Tells where some are, so that samples in them can be named.
    REQUEST_CHANGES,     // An attached runtime has listed some more.
    REQUEST_EXEC,        // The text is a program's path and its LOADER_VARIABLES. The answer is in
                  // the text too: the entries to set. `id` is 0 to run it without the runtime.
    REQUEST_TICKET,     // The program with ticket `number` has the session, or could not be run.
    REQUEST_DEEPBIND,   // The library in the text is about to be bound to libc's hooks,
    REQUEST_DLMOPEN,    // or loaded with a libc of its own.
    REQUEST_STOP,       // The process goes on untraced. Its text is empty.
    REQUEST_EXECUTABLE, // These two list the modules in the loader's order, each by an `address`.
    REQUEST_LIBRARY,
    REQUEST_PATCHES,      // Those of the module at `address`.
    REQUEST_NO_ROOM,      // The patch at `address` is a pun, and leads to memory that is in use.
    REQUEST_REDIRECTIONS, // Those of the module at `address`, once all are listed.
    REQUEST_BINDINGS,     // Those of the module at `address`, for a runtime that is attached.
    REQUEST_GENERATED,   // Whether the code at `address` was made by a language's runtime, as `id`.
    REQUEST_RETURN_SITE, // That of `address`, which is inside a call instruction.
    REQUEST_CALLSITE,    // An id for the calls of a function from one place.
};

enum hooks_wanted { HOOKS_AS_DUE, HOOKS_ALL_OF_ASKER, HOOKS_OF_EXITS };

enum stop_cause { STOP_STRICT_MODE, STOP_NO_CLOCK, STOP_NO_MEMORY, STOP_CAUSE_COUNT };

enum { THREAD_NAME_BYTES = 16, PID_UNKNOWN = INT32_MAX };

// Its own id means nothing outside its pid namespace, so a process also shows a word of its memory.
struct asker {
    uint32_t pid; // Or PID_UNKNOWN, if its sandbox forbids asking.
    uint64_t address;
    uint64_t identity; // The word there. It also tells a process from the one that exec replaced.
};

// Those of a module's patches from `first` on, in order.
struct trampoline_run {
    uint64_t start;
    uint64_t origin; // An address in the module's code.
    uint32_t first;
    uint32_t count;
};

struct request {
    uint32_t kind;
    uint32_t process; // The asker. For REQUEST_PROCESS, the process it was forked from, or 0.
    union {
        struct {
            struct asker asker;
            uint32_t room_bytes; // For the text of the answer.
            uint32_t stop_cause;
            bool takes_no_changes; // The program can only get its environment as it is.
        };                         // For REQUEST_PROCESS, and those that have a text.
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
        } arc_table;
        struct {
            uint32_t kind; // An enum function_kind.
            char text[96];
        } named;
        struct {
            uint64_t address; // The same as the other. It is inside the call instruction.
            uint32_t function;
            bool is_inlined; // Then that is the call of its hook.
        } callsite;
        struct trampoline_run trampolines;
    };
};

// A place that a call returns to, and how to leave the frame there.
struct return_site {
    uint32_t id : 24;  // 0 if it is in no file.
    uint32_t base : 7; // SLOT_FROM_SP, SLOT_FROM_FP or SLOT_UNKNOWN.
    uint32_t is_outermost : 1;
    int32_t slot_offset;
    int32_t link_offset; // These two count from the word above the slot.
    int32_t fp_offset;   // 0 if the caller's is still in its register.
};

// All zero for a refusal.
struct reply {
    uint64_t offset; // Of a ring or a function table in the memfd.
    union {
        struct {
            uint64_t start; // The module's code in the asker's memory.
            uint64_t end;
        };
        struct return_site site;
    };
    uint32_t size_bytes;
    uint32_t id;     // Of a process or a function.
    uint32_t action; // Of that function.
    uint32_t ticket;
    int64_t clock_lead_ns; // By how much a process's time namespace is ahead of the recorder's.
};

// The asker moves a mailbox from FREE to ASKED and from ANSWERED back to FREE. The recorder frees
// one that stays held, as its asker may have been killed.
enum mailbox_state { MAILBOX_FREE, MAILBOX_CLAIMED, MAILBOX_ASKED, MAILBOX_ANSWERED };

struct mailbox {
    _Atomic uint32_t state;  // A futex.
    _Atomic uint64_t serial; // The asker's own number, to tell if its mailbox was taken away.
    struct request request;
    struct reply reply;
};

enum runtime_loss {
    RUNTIME_LOST_NO_MEMORY, // Calls not recorded: no ring or no room for bookkeeping.
    RUNTIME_LOST_NO_MODULE, // Calls not recorded: their code is in no file that can be read.
    RUNTIME_LOST_EARLY,     // Calls not recorded: too many before the runtime was relocated.
    RUNTIME_LOST_SANDBOX,   // Calls not recorded: a seccomp filter left no way to get memory.
    RUNTIME_LOST_RETURN,    // Calls counted whose return could not be hooked.
    RUNTIME_LOST_LIBCALLS, // Not calls, but places that call a library and could not be redirected.
    RUNTIME_LOST_PATCHES,  // Likewise, functions or static probes that could not be patched.
    RUNTIME_LOST_VALUES,   // Likewise, values that could not be read, as the system call is denied.
    RUNTIME_LOSS_COUNT,
};

enum libcall_mode { LIBCALLS_NONE, LIBCALLS_OF_EXECUTABLE, LIBCALLS_ALL };
enum toggle { TOGGLE_NONE, TOGGLE_ON, TOGGLE_OFF, TOGGLE_FINISH, TOGGLE_SNAPSHOT };
enum { SIGNAL_LIMIT = 65 };

// Fixed before the program starts.
struct session_settings {
    uint32_t use_cpu_ticks;     // Else ticks are CLOCK_MONOTONIC nanoseconds.
    uint32_t vdso_clock_offset; // Of clock_gettime in the vDSO, or 0.
    uint32_t filtered;          // Whether `rules` or any action can leave a call out.
    struct scope_rules rules;
    uint16_t follows_switches;
    uint8_t follows_waits;
    uint8_t keeps_callsites;
    uint64_t
        perf_counters_offset; // Of a struct perf_counter_specs in the memfd, or 0 without counters.
    uint64_t fetch_lists_offset; // Of FETCH_LISTS_BYTES in the memfd, or 0 without values.
    uint8_t libcalls;            // An enum libcall_mode.
    uint8_t patches;
    uint8_t may_disable;   // While recording is off, as no function has to be watched for.
    uint8_t joins_at_once; // There is work before the first hook.
    uint8_t is_coarse;
    uint8_t reads_pmcs;    // As in struct session.
    uint8_t reading_count; // For each raw event. It is compared byte by byte, so it has no padding.
    uint8_t signal_toggles[SIGNAL_LIMIT]; // An enum toggle for each.
};

// The runtime's ftrace_c_calibrate(): the ticks that this many empty calls take, or 0.
enum { CALIBRATION_CALLS = 1000 };
typedef uint64_t session_calibrate(const struct session_settings *settings, bool instrumented);

// The first mailbox is for requests that have a text, and for no others.
enum { MAILBOX_COUNT = 18, READY_RING_COUNT = 64, REQUEST_TEXT_BYTES = 3 * LEAST_PAGE_BYTES };

// What a process checks before it maps a file as the session.
struct session_seal {
    struct session_key key;
    uint32_t version;
};

struct session {
    _Alignas(CPU_LARGEST_PAGE_BYTES) uint16_t reads_pmcs; // Then hooks begin by reading those.
    _Atomic uint16_t is_disabled;                         // Then they return at once.
    uint32_t counts_arcs;                                 // Then they first look for an arc table.
    _Atomic uint64_t tick; // While a coarse clock runs, its ticks as in a raw event; else 0.
    _Atomic uint32_t needs_resync;  // Hooks have been disabled, or the filters have changed.
    _Atomic uint32_t revision;      // Rises when actions in the function tables have changed.
    _Atomic uint32_t hooks_are_off; // The recorder has made them no-ops, as recording is off.
    // Hooks read the above all the time, and so they have a cache line of their own.
    _Alignas(64) _Atomic uint32_t
        recorder;              // A robust futex: FUTEX_OWNER_DIED once the recorder is gone.
    _Atomic uint32_t doorbell; // A futex, set to 1 by whoever has work for the recorder.
    struct mailbox_queue {
        _Atomic uint32_t length;
        _Atomic uint32_t turn;     // A futex. Each asker that frees a mailbox wakes one that waits.
    } queues[2];                   // For mailboxes without and with a text.
    _Atomic uint32_t is_switching; // The recorder may be writing to a library.
    _Atomic uint32_t unloading_count; // The threads that are in dlclose.
    _Atomic uint32_t wants_scan;      // There was no room in `ready_rings`.
    _Atomic uint32_t has_toggled;     // Set before the first RAW_TOGGLE is written.
    _Atomic uint64_t last_serial;     // Gives askers numbers that no other has.
    struct session_seal seal;
    struct session_settings settings;
    _Atomic uint64_t lost[RUNTIME_LOSS_COUNT];
    // The rings that should be drained now, by ring_number(), each near its hash; or 0.
    _Atomic uint32_t ready_rings[READY_RING_COUNT];
    struct mailbox mailboxes[MAILBOX_COUNT];
    _Alignas(LEAST_PAGE_BYTES) char text[REQUEST_TEXT_BYTES]; // Strings, up to an empty one.
};
_Static_assert(offsetof(struct session, text) == LEAST_PAGE_BYTES, "the rest is one page");

// ---- Function tables

// A frame is known by its slot: the address of the word below its canonical frame address (CFA).
// These say how to find it.
enum return_slot_base {
    SLOT_UNKNOWN,
    SLOT_FROM_SP,    // The stack pointer at the call, plus the offset.
    SLOT_FROM_FP,    // The frame pointer plus the offset.
    SLOT_THROUGH_FP, // One word below the address stored there (a realigned frame).
};

// A frame's link is the word that holds its return address. Where a call pushes that, it is the
// slot. Where a call leaves it in a register, each function chooses a place, and may sign it.
struct slot_rule {
    int32_t offset;
    uint8_t base; // An enum return_slot_base.
    uint32_t is_signed : 1;
    uint32_t uses_key_b : 1;
    uint32_t saves_fp : 1;    // The caller's frame pointer is in the word below the link.
    uint32_t link_words : 21; // From the slot down to the link.
};

// For a frame whose frame pointer points to the caller's, right below the slot.
#define SLOT_BY_FRAME_RECORD ((struct slot_rule){sizeof(uint64_t), SLOT_FROM_FP, .saves_fp = true})

// A range of code, counted from the start of the module's code.
struct table_row {
    uint32_t start;
    uint32_t size;
    union {
        struct {
            uint32_t id;
            uint8_t action;
            uint8_t imported : 1;     // A PLT entry that stands for another module's function.
            uint8_t is_unhooked : 1;  // Its hook is to do nothing.
            uint8_t omits_record : 1; // It makes calls without having saved the frame pointer.
            uint8_t is_unpatched : 1; // Others in its module are patched.
            uint16_t fetch_list;      // Its place, once it has been asked for; else 0.
        } function;
        struct slot_rule slot;
    };
};
_Static_assert(sizeof(struct table_row) == 16, "rows are packed");

struct function_table {
    uint32_t function_count;
    uint32_t slot_rule_count;
    uint64_t has_exit_hooks; // It is built with -finstrument-functions.
    struct table_row rows[]; // The functions, then the slot rules, each sorted by start.
};

// ---- Library calls

// An instruction that takes its target from a word which the loader fills in. Addresses are the
// file's.
struct redirection {
    uint64_t operand; // The four bytes of it that name that word.
    uint64_t got_slot;
    uint32_t function;
    uint32_t action;
};

struct redirections {
    uint64_t count;
    struct redirection items[]; // Those of one word are together.
};

// ---- Patches

enum { PATCH_CODE_BYTES = 80, PATCH_MOST_PROBES = 4 };

// A branch to a trampoline takes the place of `old`.
struct patch {
    uint64_t address; // As in the file.
    uint8_t old[CPU_PATCH_BYTES];
    uint8_t form;      // An enum cpu_patch_form.
    int8_t hop;        // If not 0, the branch is this far away, and `old` gets a short jump to it.
    uint8_t fixups[9]; // Where `code` refers to the module, as if that were at 0. 0 ends them.
    uint8_t code[PATCH_CODE_BYTES];
    bool is_of_function;                   // Else it is only there for static probes.
    int32_t semaphores[PATCH_MOST_PROBES]; // Of those, from `address`. 0 ends them.
};

struct patches {
    uint64_t count;
    struct patch items[];
};

struct trampoline {
    uintptr_t origin;
    uintptr_t hook;
    uintptr_t probe_hook;
    uint8_t code[PATCH_CODE_BYTES];
};

// ---- Values

// A fetch list is a program for a machine that holds one word. Each fetch but the last two gives a
// new word, and writes it unless it is silent. Those two write the size of a text, times two, plus
// one if it is cut, and then its words; or only TEXT_UNREADABLE. If any word could not be had, it
// is taken for 0, and a last word has a bit for each such fetch.
enum fetch_kind {
    FETCH_REGISTER, // `number` is as in cpu.h.
    FETCH_FLOAT,    // Likewise.
    FETCH_FRAME,    // `number` bytes below the CFA, where a prologue has put an argument.
    FETCH_STACK,    // `number` bytes above it.
    FETCH_RESULT,   // The address of a result that is returned in memory.
    FETCH_GLOBAL,   // The function's own address, plus `number`.
    FETCH_CONSTANT, // `number`, which is signed.
    FETCH_ERRNO,
    FETCH_ADD,      // The word plus `number`.
    FETCH_INDEX,    // At a static probe: the word plus DWARF's register `number`, shifted left by
                    // `size`.
    FETCH_LOW_HALF, // The word, shifted left to make room for `number`.
    FETCH_BITS,     // `size` bits of the word, from bit `number` up.
    FETCH_LOAD,     // `size` bytes, from `number` past where the word points.
    FETCH_BESIDE,   // The same, from the word that the latest FETCH_LOAD had.
    FETCH_STRING,   // The word points to a C string, of at most `number` bytes unless that is 0.
    FETCH_STRING_VIEW, // The word is the size of a text.
};

#define TEXT_UNREADABLE UINT64_MAX

enum {
    TEXT_LIMIT_BYTES = 128,
    FETCH_LIMIT = 64,
    FETCH_LIST_UNIT_BYTES = 32,
    FETCH_LISTS_BYTES = FETCH_LIST_UNIT_BYTES << 16
};

struct fetch {
    uint8_t kind;
    uint8_t size;
    bool is_silent : 1;
    bool is_text : 1; // Its word is where the text of a FETCH_STRING_VIEW begins.
    bool is_kept : 1; // It is for the return, but its word is taken at the entry.
    uint32_t number;  // For FETCH_GLOBAL it is signed.
};

struct fetch_list {
    uint8_t counts[2];           // For the arguments, and then for the result.
    struct fetch result_address; // At the entry, for FETCH_RESULT: see CPU_RETURNS_ADDRESS.
    int32_t constants_start;     // Read-only data, from the function's address. It cannot fault.
    uint32_t constants_bytes;
    struct fetch fetches[];
};

// What a RAW_VALUE has in place of a time.
static inline uint64_t value_label(uint32_t function, bool of_result, bool is_first)
{
    return (uint64_t)function << 2 | of_result << 1 | is_first;
}

// ---- Counters

// A counter is what the user asked for. It is the sum of its perf counters, which are perf events:
// one, or on a hybrid CPU one for each type of core.
enum { COUNTER_LIMIT = 8, PERF_COUNTER_LIMIT = 16 };

enum perf_counter_method {
    PERF_COUNTER_RING, // Each event adds an empty sample to a mapped ring, whose head is then the
                       // count.
    PERF_COUNTER_PMC,  // The CPU's register, under the protocol of the mapped page.
    PERF_COUNTER_READ, // A system call, which is one for a whole group.
};

struct perf_counter_spec {
    struct perf_event_attr attr;
    uint8_t counter;
    uint8_t method;
    uint8_t leader;     // The perf counter that leads its group: itself, or an earlier one.
    bool on_some_cores; // Its counter stands still on the others, and is not lost.
    bool has_variable;  // A breakpoint whose address differs from one process to the next.
};

// Where in a call the counters are read.
enum reading_point { AT_MCOUNT, AT_FENTRY, AT_ENTER, AT_RETURN, AT_EXIT, READING_POINT_COUNT };

// What each kind of hook adds to each counter, before and after its reading. Only the sum of one
// hook's `after` and the next one's `before` is measured, so either may be negative.
struct hook_costs {
    int32_t before[READING_POINT_COUNT][COUNTER_LIMIT];
    int32_t after[READING_POINT_COUNT][COUNTER_LIMIT];
    int32_t after_slow_path[READING_POINT_COUNT][COUNTER_LIMIT]; // From its last reading on.
};

enum { COSTS_UNKNOWN, COSTS_CLAIMED, COSTS_KNOWN };

struct perf_counter_specs {
    uint32_t count;
    uint32_t counter_count;
    bool everywhere;      // Else only calls with ACTION_COUNT are sure to read them.
    uint8_t corrected;    // A bit for each counter that counts the hooks' own instructions' work.
    uint8_t reading_bits; // A reading is right in this many of its low bits.
    struct perf_counter_spec items[PERF_COUNTER_LIMIT];
    _Atomic uint32_t costs_state; // The first process that has measured them fills them in.
    struct hook_costs costs;
};

// How much a counter has grown between two readings. Negative if it seems to have fallen.
static inline int64_t reading_growth(uint64_t from, uint64_t to, unsigned reading_bits)
{
    unsigned unused_bits = (64 - reading_bits) % 64;
    return (int64_t)((to - from) << unused_bits) >> unused_bits;
}
_Static_assert(sizeof(struct perf_counter_specs) <= LEAST_PAGE_BYTES, "the specs are one page");

// ---- Arc tables

// Calls with ACTION_COUNT_ARC are only counted, in hash tables of the thread's own. An entry lies
// at most ARC_TABLE_PROBES places from its hash. When it cannot, the thread goes on in a larger
// table. The recorder adds them all up, so an arc may have several entries.
struct arc_entry {
    _Atomic uint64_t pc; // With `returns_to`, the runtime's key. 0 while the entry is free.
    uint64_t returns_to;
    _Atomic uint64_t calls; // It is 0 until the rest is filled in.
    uint32_t function;
    uint32_t caller; // 0 if only the return address is known.
    uint32_t holder; // The function that the return address is in, or 0.
    uint32_t offset; // Of the return address in that.
};

enum { ARC_TABLE_PROBES = 6, ARC_TABLE_LEAST_BITS = 6, ARC_TABLE_MOST_BITS = 24 };

static inline uint64_t arc_entry_count(uint32_t bits)
{
    return (1ULL << bits) + ARC_TABLE_PROBES;
}

// ---- Rings

enum raw_kind {
    // These carry a slot and a function.
    RAW_CALL,   // A call. Any frame that had this slot is dead.
    RAW_NEST,   // A tail call or an inlined call: it shares its caller's slot.
    RAW_SIGNAL, // The first call on the signal stack.
    RAW_RETURN, // Every frame with this slot returns.
    RAW_EXIT,   // One frame of this function returns.
    RAW_PARENT, // The next call comes from the frame with this slot, whatever was on top.
    RAW_OPEN,   // A call that began earlier, unheard of.
    RAW_SPAN,   // These three come from ftrace.h. The slot is that of its call into the runtime.
    RAW_SPAN_END,
    RAW_MARK,
    RAW_DEAD,    // The frames with this slot are dead: from this function up, if it is not 0.
    RAW_UNTIMED, // RAW_EXIT for a call whose return is not hooked. No time passes.
    RAW_INHERIT, // A frame that was open when the process forked.
    // These carry one number.
    RAW_PAUSE,      // The tracer has just taken this many ticks.
    RAW_THREAD,     // The ring belongs to this thread id from here on.
    RAW_STACK,      // The top of that thread's own stack, as raw_place() gives it.
    RAW_NAME,       // The first half of its name.
    RAW_NAME_TAIL,  // The second half.
    RAW_THREAD_END, // Its start function is over. Destructors may still make calls.
    RAW_LEAVING,    // The process is about to exec (1) or exit (0).
    RAW_TOGGLE,     // An enum toggle.
    RAW_VALUE,      // A word for the call, return or block that follows.
    RAW_ALLOCATED,  // These carry an address. All but RAW_FREED come after a size.
    RAW_FREED,
    RAW_NOT_FREED, // The last RAW_FREED was for a realloc that failed.
    RAW_MAPPED,
    RAW_UNMAPPED,
    RAW_REMAPPED, // It takes the place of what the last RAW_UNMAPPED took away.
    RAW_WAIT,     // See followed.h.
    // These carry a counter, above RAW_COUNTER_BITS of a number.
    RAW_COUNTER,      // What it has counted in this thread so far, without the tracer's part.
    RAW_COUNTER_LOST, // An errno. There will be no more values.
    RAW_KIND_COUNT,
};

// head = ticks:48 kind:5 stamp:11, body = slot / 8:40 function:24, from the high bits down.
struct raw_event {
    _Alignas(16) uint64_t head;
    uint64_t body;
};

enum {
    RAW_STAMP_BITS = 11,
    RAW_TICKS_SHIFT = 16,
    RAW_FUNCTION_BITS = 24,
    RAW_COUNTER_BITS = 56,
    RAW_STAMP_MASK = (1 << RAW_STAMP_BITS) - 1,
    RAW_FUNCTION_MASK = (1 << RAW_FUNCTION_BITS) - 1,
    RAW_STAMP = 0x5a4,
    RAW_READING_STAMP =
        0x5c0, // In its place, plus four times an enum reading_point, if it has readings.
    RAW_LAP_MASK = 3,
    RAW_TAG_MASK = UINT16_MAX & ~RAW_LAP_MASK, // Leaves what RAW_TAG() gives.
    RING_MIN_EVENTS = 1 << 10,
    // A call this close below the top frame needs no RAW_PARENT: no other stack fits between.
    SLOT_NEAR_BYTES = 2048,
    // Slots further apart than this, with no other evidence, are on different stacks.
    SLOT_FAR_BYTES = 16384,
    // Untraced frames between two traced ones on a thread's own stack take less than this.
    SLOT_OWN_GAP_BYTES = 1 << 20,
    // Tail calls nest this deep, then become siblings, so that a dispatch loop stays bounded.
    SLOT_CHAIN_LIMIT = 1024,
};

#define RAW_TAG(kind) ((kind) << RAW_STAMP_BITS | RAW_STAMP)

// Every raw event has RAW_STAMP, which garbage seldom does. The slow path of writing adds a bit
// that changes from one lap of the ring to the next.
static inline uint64_t raw_lap_stamp(uint64_t index, uint64_t capacity)
{
    return RAW_STAMP + (index & capacity ? 2 : 1);
}

static inline uint64_t raw_place(uintptr_t slot, uint32_t function)
{
    return (uint64_t)slot / 8 << RAW_FUNCTION_BITS | function;
}

// One thread writes and the recorder reads. Indexes only grow, and wrap by the capacity.
//
// After the raw events come their readings: for each, a word for every PERF_COUNTER_PMC. A hook
// writes them before it knows that there is room, so one place is always left free.
struct ring {
    _Alignas(64) _Atomic uint64_t head;     // The next raw event to write.
    _Alignas(64) _Atomic uint64_t consumed; // Written by the recorder.
    _Atomic uint32_t waiting;               // A futex: 1 while the thread waits for room.
    _Alignas(64) struct raw_event raw_events[];
};

static inline uint32_t ring_number(uint64_t offset)
{
    return offset / LEAST_PAGE_BYTES;
}

static inline size_t ring_event_bytes(const struct session_settings *settings)
{
    return sizeof(struct raw_event) + settings->reading_count * sizeof(uint64_t);
}

// The largest power of two that fits.
static inline uint64_t ring_capacity(uint64_t size_bytes, const struct session_settings *settings)
{
    return 1ULL << (63 - __builtin_clzll((size_bytes - sizeof(struct ring)) /
                                         ring_event_bytes(settings)));
}

static inline uint64_t *ring_readings(struct ring *ring, uint64_t capacity)
{
    return (uint64_t *)&ring->raw_events[capacity];
}
