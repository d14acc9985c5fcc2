#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "hooks/thread.h"

#include "base/memory.h"
#include "counters/counters.h"
#include "hooks/emit.h"
#include "hooks/frame_array.h"
#include "hooks/sites.h"
#include "session/connection.h"
#include "session/join.h"
#include "session/own_calls.h"
#include "session/parts.h"

extern void *__libc_stack_end;

// A ring and a frame stack. They outlive their thread and pass to a later one, so a program that
// starts many short threads needs few of them.
struct thread_buffers {
    struct thread_buffers *next;
    struct ring_writer *writer;
    struct frame *frames;
    struct counters *counters;    // Those of its latest thread, or NULL.
    struct arc_counts arc_counts; // Likewise.
    void *mapping;                // The writer's ring, which a forked child must still find.
    size_t mapping_size;
    uint32_t process;
    _Atomic uint32_t tid;
    _Atomic bool ending; // Its thread is gone, or soon will be.
};

static struct thread_buffers *_Atomic all_buffers;
static _Atomic size_t ending_count; // At least as many as are `ending`.
LASTING static pthread_key_t exit_key;
LASTING static bool have_exit_key;

uint32_t thread_id_of(pthread_t thread)
{
    // The kernel's id for a thread's CPU clock holds the thread's id, inverted, above three bits.
    clockid_t clock = 0;
    OWN_CALLS;
    return (int)arch_call_libc(pthread_getcpuclockid, (long)thread, (long)&clock) ? 0
                                                                                  : ~(clock >> 3);
}

// glibc's copy is out of date after a raw fork, so it only serves in a sandbox.
static uint32_t own_tid(void)
{
    long tid = SYS(gettid);
    if (tid > 0)
        return tid;
    OWN_CALLS;
    return thread_id_of(arch_call_libc(pthread_self, 0, 0));
}

void thread_identify(void)
{
    uint32_t pid = connection_pid();
    if (this_thread.pid != pid) {
        this_thread.tid = own_tid();
        this_thread.pid = pid;
    }
}

static bool buffers_open_ring(struct thread_buffers *buffers, uint64_t full_offset)
{
    struct reply reply = connection_ask((struct request){REQUEST_RING, .ring = {full_offset}});
    struct ring *ring = part_map(&reply, PROT_READ | PROT_WRITE);
    struct ring_writer *writer = ring ? memory_take_wiped(sizeof *writer) : NULL;
    if (!writer)
        return false;
    uint64_t capacity = ring_capacity(reply.size_bytes, &settings);
    if (full_offset)
        *writer = *buffers->writer; // With its guards, its tick mask and its counters.
    writer->limit = 0;
    writer->arc_table = 0;
    writer->offset = reply.offset;
    writer->may_grow = !full_offset;
    writer_use_ring(writer, ring, capacity, settings.reading_count);
    buffers->writer = writer;
    buffers->mapping = ring;
    buffers->mapping_size = reply.size_bytes;
    return true;
}

static void set_ending(struct thread_buffers *buffers, bool ending)
{
    ending_count += ending - atomic_exchange(&buffers->ending, ending);
}

static struct thread_buffers *buffers_reuse(uint32_t process)
{
    if (!ending_count && this_thread.tid != this_thread.pid)
        return NULL;
    for (struct thread_buffers *buffers = all_buffers; buffers; buffers = buffers->next) {
        uint32_t tid = buffers->tid;
        if (buffers->process != process)
            continue;
        // The same id again: the loader clears thread-local storage after ifunc resolvers ran.
        bool vacant = tid == this_thread.tid ||
                      (buffers->ending && SYS(tgkill, this_thread.pid, tid, 0) == -ESRCH);
        if (vacant && atomic_compare_exchange_strong(&buffers->tid, &tid, this_thread.tid))
            return buffers;
    }
    return NULL;
}

static struct thread_buffers *buffers_new(uint32_t process)
{
    struct thread_buffers opened = {.process = process, .tid = this_thread.tid};
    struct thread_buffers *buffers =
        buffers_open_ring(&opened, 0) ? memory_take(sizeof *buffers) : NULL;
    if (!buffers)
        return NULL;
    *buffers = opened;
    buffers->next = all_buffers;
    while (!atomic_compare_exchange_weak(&all_buffers, &buffers->next, buffers)) {
    }
    return buffers;
}

static void emit_name(void)
{
    uint64_t name[THREAD_NAME_BYTES / sizeof(uint64_t)] = {0};
    SYS(prctl, PR_GET_NAME, name);
    emit(RAW_NAME, name[0]);
    emit(RAW_NAME_TAIL, name[1]);
}

static void emit_identity(void)
{
    // glibc keeps a thread's descriptor at the top of its stack. The first thread's is elsewhere,
    // but a child forked from another thread is on that thread's stack.
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    uintptr_t descriptor = (uintptr_t)&this_thread;
    uintptr_t first = (uintptr_t)__libc_stack_end;
    this_thread.stack_top = first - here < descriptor - here ? first : descriptor;
    stack_t signal_stack = {0};
    if (attachment.is_attached && SYS(sigaltstack, NULL, &signal_stack) == 0) {
        this_thread.signal_stack = (uintptr_t)signal_stack.ss_sp;
        this_thread.signal_stack_size = signal_stack.ss_size;
    }
    emit(RAW_THREAD, this_thread.tid);
    emit(RAW_STACK, raw_place(this_thread.stack_top, 0));
    emit_name();
}

// The hooks' own code and tables are touched first, or their faults would be the program's.
static void start_counting(struct thread_buffers *buffers)
{
    extern const char __ehdr_start[] INTERNAL;
    extern const char __bss_start[] INTERNAL;
    memory_touch(__ehdr_start, __bss_start - __ehdr_start, false);
    memory_touch(__bss_start, memory_bss_end() - __bss_start, false);
    frames_touch(this_thread.top);
    counters_open(&buffers->counters, buffers->writer);
    this_thread.counters = buffers->counters;
    for (uint32_t counter = 0; !buffers->counters && counter < COUNTER_LIMIT; counter++)
        emit(RAW_COUNTER_LOST, (uint64_t)counter << RAW_COUNTER_BITS | ENOMEM);
}

// A forked child has its parent's descriptors for counters, of no use to it.
static void close_inherited(uint32_t process)
{
    for (struct thread_buffers *buffers = all_buffers; buffers; buffers = buffers->next)
        if (buffers->process != process && buffers->counters)
            counters_close(buffers->counters);
}

void threads_close_counters(void)
{
    close_inherited(0);
}

static void close_arc_tables(struct arc_counts *arc_counts)
{
    for (size_t i = 0; i < ARC_TABLE_LIMIT && arc_counts->tables[i]; i++)
        part_unmap(arc_counts->tables[i],
                   arc_entry_count(arc_table_bits(i)) * sizeof(struct arc_entry));
    *arc_counts = (struct arc_counts){.epoch = 0};
}

// Tells the recorder which calls a forked child was born in.
static void emit_inherited(void)
{
    for (struct frame *frame = frames_bottom(this_thread.top); frame++ < this_thread.top;)
        if (!frame->unrecorded)
            emit(RAW_INHERIT, raw_place(frame->slot, frame->site->function));
}

static bool take_buffers(uint32_t process)
{
    struct thread_buffers *parents = this_thread.buffers;
    if (parents) {
        // If a signal handler forked, the hook it interrupted still points into the parent's ring.
        part_disown(parents->mapping, parents->mapping_size);
        close_inherited(process);
    }
    this_thread.counters = NULL;
    struct thread_buffers *buffers = buffers_reuse(process);
    if (!buffers)
        buffers = buffers_new(process);
    if (!buffers)
        return false;
    if (!buffers->frames)
        buffers->frames = frames_new();
    if (!buffers->frames)
        return false;

    set_ending(buffers, !have_exit_key);
    buffers->writer->arc_table = 0;
    buffers->writer->tick_mask = UINT64_MAX;
    close_arc_tables(&buffers->arc_counts);
    this_thread.arc_counts = &buffers->arc_counts;
    this_thread.buffers = buffers;
    this_thread.rseq_cs = &rseq_area()->rseq_cs;
    this_thread.is_watchful = settings.perf_counters_offset || settings.is_coarse;
    this_thread.writer = buffers->writer;
    if (!this_thread.top)
        this_thread.top = buffers->frames;
    emit_identity();
    emit_inherited();
    OWN_CALLS;
    if (have_exit_key)
        arch_call_libc(pthread_setspecific, exit_key, (long)buffers);
    return true;
}

static bool attached(void)
{
    return this_thread.top && this_thread.writer->ring;
}

bool thread_attach(void)
{
    if (attached() || connection_closed)
        return !connection_closed;
    if (this_thread.is_in_own_calls)
        return false;
    // A try is dear, so after a failure they come ever more seldom.
    if (this_thread.failed_attaches & (this_thread.failed_attaches - 1)) {
        this_thread.failed_attaches++;
        return false;
    }
    join_read_key();
    uint64_t mask = signals_block();
    thread_identify();
    uint32_t process = connection_open();
    uint64_t start = connection_ticks();
    if (process && !attached() && take_buffers(process)) {
        if (settings.follows_switches)
            connection_ask((struct request){REQUEST_SWITCHES, .number = this_thread.tid});
        if (settings.perf_counters_offset)
            start_counting(this_thread.buffers);
        emit_pause(start);
    }
    this_thread.failed_attaches = attached() ? 0 : this_thread.failed_attaches + 1;
    signals_restore(mask);
    counters_restart();
    return attached();
}

// The old ring stays mapped: an interrupted hook may still look at it.
bool thread_grow_ring(void)
{
    uint64_t mask = signals_block();
    struct ring_writer *full = this_thread.writer;
    if (full->may_grow && !this_thread.shared) {
        full->may_grow = false;
        if (buffers_open_ring(this_thread.buffers, full->offset)) {
            full->limit = 0;
            this_thread.writer = this_thread.buffers->writer;
        }
    }
    signals_restore(mask);
    return this_thread.writer != full;
}

static void thread_ends(void *unused)
{
    (void)unused;
    if (!attached())
        return;
    emit_counter_values();
    UNCOUNTED;
    emit_name();
    emit(RAW_THREAD_END, 0);
    this_thread.top = this_thread.buffers->frames = frames_bottom(this_thread.top);
    set_ending(this_thread.buffers, true);
}

void thread_watch_exits(void)
{
    // glibc has room for this many keys in the thread itself; for later ones it would allocate.
    enum { INLINE_KEYS = 32 };
    struct thread_buffers *buffers = attached() ? this_thread.buffers : NULL;
    OWN_CALLS;
    have_exit_key = pthread_key_create(&exit_key, thread_ends) == 0 && exit_key < INLINE_KEYS;
    if (have_exit_key && buffers)
        pthread_setspecific(exit_key, buffers);
}

void threads_withdraw_arc_counts(void)
{
    for (struct thread_buffers *buffers = all_buffers; buffers; buffers = buffers->next)
        buffers->writer->arc_table = 0;
}

void threads_stop(enum stop_cause cause)
{
    emit_counter_values();
    if (connection_process())
        emit(RAW_LEAVING, 0);
    connection_close(cause);
    threads_withdraw_arc_counts();
    for (struct thread_buffers *buffers = all_buffers; buffers; buffers = buffers->next)
        buffers->writer->limit = 0;
    this_thread.counters = NULL;
}
