#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "hooks/thread.h"

#include "base/memory.h"
#include "counters/counters.h"
#include "hooks/arc_counts.h"
#include "hooks/early.h"
#include "hooks/emit.h"
#include "hooks/frames.h"
#include "session/connection.h"

extern void *__libc_stack_end;

// A ring and a frame stack. They outlive their thread and pass to a later one, so a program that
// starts many short threads needs few of them.
struct seat {
    struct seat *next;
    struct lane *lane;
    struct frame *frames;
    struct counters *counters; // Those of its latest thread, or NULL.
    struct tallies tallies;    // Likewise.
    void *mapping;             // The lane's ring, which a forked child must still find.
    size_t mapping_size;
    uint32_t image;
    _Atomic uint32_t tid;
    _Atomic bool ending; // Its thread is gone, or soon will be.
};

__thread struct thread this_thread __attribute__((tls_model("initial-exec")));

static struct seat *_Atomic seats;
static pthread_key_t exit_key;
static bool have_exit_key;

void thread_identify(void)
{
    uint32_t pid = link_pid();
    if (this_thread.pid != pid) {
        this_thread.tid = SYS(gettid);
        this_thread.pid = pid;
    }
}

static bool seat_open_ring(struct seat *seat, uint64_t full_offset)
{
    struct reply reply = link_ask((struct request){REQUEST_RING, .ring = {full_offset}});
    struct ring *ring = link_map_part(&reply, PROT_READ | PROT_WRITE);
    struct lane *lane = ring ? memory_take_wiped(sizeof *lane) : NULL;
    if (!lane)
        return false;
    *lane = (struct lane){
        .ring = ring,
        .mask = ring_cell_count(reply.size_bytes) - 1,
        .watches = full_offset ? seat->lane->watches : NULL,
        .offset = reply.offset,
        .may_grow = !full_offset,
    };
    seat->lane = lane;
    seat->mapping = ring;
    seat->mapping_size = reply.size_bytes;
    return true;
}

static struct seat *seat_reuse(uint32_t image)
{
    for (struct seat *seat = seats; seat; seat = seat->next) {
        uint32_t tid = seat->tid;
        if (seat->image != image)
            continue;
        // The same id again: the loader clears thread-local storage after ifunc resolvers ran.
        bool vacant = tid == this_thread.tid ||
                      (seat->ending && SYS(tgkill, this_thread.pid, tid, 0) == -ESRCH);
        if (vacant && atomic_compare_exchange_strong(&seat->tid, &tid, this_thread.tid))
            return seat;
    }
    return NULL;
}

static struct seat *seat_new(uint32_t image)
{
    struct seat opened = {.image = image, .tid = this_thread.tid};
    struct seat *seat = seat_open_ring(&opened, 0) ? memory_take(sizeof *seat) : NULL;
    if (!seat)
        return NULL;
    *seat = opened;
    seat->next = seats;
    while (!atomic_compare_exchange_weak(&seats, &seat->next, seat)) {
    }
    return seat;
}

static void emit_name(void)
{
    uint64_t name[THREAD_NAME_BYTES / sizeof(uint64_t)] = {0};
    SYS(prctl, PR_GET_NAME, name);
    emit(CELL_NAME, name[0]);
    emit(CELL_NAME_TAIL, name[1]);
}

static void emit_identity(void)
{
    // glibc keeps a thread's descriptor at the top of its stack. The first thread's is elsewhere,
    // but a child forked from another thread is on that thread's stack.
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    uintptr_t descriptor = (uintptr_t)&this_thread;
    uintptr_t first = (uintptr_t)__libc_stack_end;
    emit(CELL_THREAD, this_thread.tid);
    emit(CELL_STACK, cell_place(first - here < descriptor - here ? first : descriptor, 0));
    emit_name();
}

// The hooks' own code and tables are touched first, or their faults would be the program's.
static void start_counting(struct seat *seat)
{
    extern const char __ehdr_start[] __attribute__((visibility("hidden")));
    extern const char __bss_start[] __attribute__((visibility("hidden")));
    memory_touch(__ehdr_start, __bss_start - __ehdr_start, false);
    memory_touch(site_buckets, sizeof site_buckets, false);
    frames_touch();
    seat->lane->watches = counters_open(&seat->counters);
    this_thread.counters = seat->counters;
    for (uint32_t counter = 0; !seat->counters && counter < COUNTER_LIMIT; counter++)
        emit(CELL_COUNTER_LOST, (uint64_t)counter << CELL_READING_BITS | ENOMEM);
}

// A forked child has its parent's descriptors for counters, of no use to it.
static void close_inherited(uint32_t image)
{
    for (struct seat *seat = seats; seat; seat = seat->next)
        if (seat->image != image && seat->counters)
            counters_close(seat->counters);
}

static bool take_seat(uint32_t image)
{
    struct seat *parents = this_thread.seat;
    if (parents) {
        // If a signal handler forked, the hook it interrupted still points into the parent's ring.
        SYS(mmap, parents->mapping, parents->mapping_size, PROT_READ | PROT_WRITE,
            MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1);
        close_inherited(image);
    }
    this_thread.counters = NULL;
    struct seat *seat = seat_reuse(image);
    if (!seat)
        seat = seat_new(image);
    if (!seat)
        return false;
    if (!seat->frames)
        seat->frames = frames_new();
    if (!seat->frames)
        return false;

    seat->ending = !have_exit_key;
    seat->lane->tally = 0;
    tallies_close(&seat->tallies);
    this_thread.tallies = &seat->tallies;
    this_thread.seat = seat;
    this_thread.rseq_offset = __rseq_offset;
    this_thread.lane = seat->lane;
    if (!this_thread.top)
        this_thread.top = seat->frames;
    emit_identity();
    frames_emit_inherited();
    if (have_exit_key)
        arch_call_libc(pthread_setspecific, exit_key, (long)seat);
    return true;
}

static bool attached(void)
{
    return this_thread.top && this_thread.lane->ring;
}

bool thread_attach(void)
{
    if (attached() || link_closed)
        return !link_closed;
    uint64_t mask = signals_block();
    thread_identify();
    uint32_t image = link_open();
    uint64_t start = link_ticks();
    if (image && !attached() && take_seat(image)) {
        early_calls_emit();
        if (settings.follows_switches)
            link_ask((struct request){REQUEST_SWITCHES, .number = this_thread.tid});
        if (settings.meters_offset)
            start_counting(this_thread.seat);
        emit_pause(start);
    }
    signals_restore(mask);
    counters_restart();
    return attached();
}

// The old ring stays mapped: an interrupted hook may still look at it.
bool thread_grow_ring(void)
{
    uint64_t mask = signals_block();
    struct lane *full = this_thread.lane;
    if (full->may_grow && !this_thread.shared) {
        full->may_grow = false;
        if (seat_open_ring(this_thread.seat, full->offset)) {
            full->limit = 0;
            this_thread.lane = this_thread.seat->lane;
        }
    }
    signals_restore(mask);
    return this_thread.lane != full;
}

static void thread_ends(void *unused)
{
    (void)unused;
    if (!attached())
        return;
    emit_readings();
    UNCOUNTED;
    emit_name();
    emit(CELL_THREAD_END, 0);
    this_thread.top = this_thread.seat->frames = frames_bottom(this_thread.top);
    this_thread.seat->ending = true;
}

void thread_watch_exits(void)
{
    // glibc has room for this many keys in the thread itself; for later ones it would allocate.
    enum { INLINE_KEYS = 32 };
    have_exit_key = pthread_key_create(&exit_key, thread_ends) == 0 && exit_key < INLINE_KEYS;
    if (have_exit_key && attached())
        pthread_setspecific(exit_key, this_thread.seat);
}

void threads_withdraw_tallies(void)
{
    for (struct seat *seat = seats; seat; seat = seat->next)
        seat->lane->tally = 0;
}
