// A process asks the recorder through one of a few mailboxes in the session:
//
//   FREE -(asker)-> CLAIMED -(asker)-> ASKED -(recorder)-> ANSWERED -(asker)-> FREE
//
// Signals are blocked meanwhile, or a handler that jumps out would keep the mailbox. Every wait is
// short and then looks whether the recorder has died. A fork is noticed by a page that it wipes.
#include "session/connection.h"

#include <linux/futex.h>
#include <signal.h>
#include <sys/mman.h>
#include <time.h>

#include "base/memory.h"
#include "base/sandbox.h"
#include "base/thread_state.h"
#include "session/join.h"

struct session_settings settings;
struct session session;
LASTING _Atomic bool connection_closed;

// What a forked child must not inherit, however it was forked.
struct process {
    _Atomic uint32_t pid;
    _Atomic uint32_t id;
    _Atomic uint64_t identity;
};

static struct process *_Atomic wiped_process;
static _Atomic bool is_mapped;
static uint32_t latest_process; // In a child that has not joined yet, its parent's.
typedef int clock_reader(clockid_t, struct timespec *);
static clock_reader *_Atomic vdso_clock;
static int64_t clock_lead_ns;

uint64_t signals_block(void)
{
    // A stack overflow is fatal while its signal is blocked, so provoke it first.
    volatile char probe[ARCH_SLOW_PATH_STACK_BYTES];
    probe[0] = 0;
    (void)probe;

    uint64_t all = UINT64_MAX;
    uint64_t old = 0;
    // While it is blocked, one that would be ignored is sent to another thread, and may end a wait
    // there.
    uintptr_t action[4] = {(uintptr_t)SIG_ERR};
    SYS(rt_sigaction, SIGCHLD, NULL, action, sizeof all);
    if (*action == (uintptr_t)SIG_DFL)
        all &= ~(1ULL << (SIGCHLD - 1));
    SYS(rt_sigprocmask, SIG_BLOCK, &all, &old, sizeof all);
    return old;
}

void signals_restore(uint64_t mask)
{
    SYS(rt_sigprocmask, SIG_SETMASK, &mask, 0, sizeof mask);
}

uint64_t connection_ticks(void)
{
    if (connection_closed) // The clock may be forbidden.
        return 0;
    if (settings.use_cpu_ticks)
        return cpu_ticks();
    // Not libc's clock_gettime, which the program may replace. The vDSO uses no vector register.
    struct timespec now = {0};
    clock_reader *read_clock = vdso_clock;
    if (!read_clock || read_clock(CLOCK_MONOTONIC, &now) != 0)
        SYS(clock_gettime, CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000ULL + now.tv_nsec - clock_lead_ns;
}

void connection_avoid_vdso(void)
{
    vdso_clock = NULL;
}

static uint32_t own_pid(void)
{
    long pid = SYS(getpid);
    return pid < 0 ? PID_UNKNOWN : pid;
}

static struct process *this_process(void)
{
    struct process *process = atomic_load(&wiped_process);
    if (!process) {
        struct process *fresh = memory_take_wiped(sizeof *fresh);
        if (atomic_compare_exchange_strong(&wiped_process, &process, fresh))
            process = fresh;
    }
    return process;
}

uint32_t connection_pid(void)
{
    struct process *process = this_process();
    if (process && !process->pid)
        process->pid = own_pid();
    return process ? process->pid : 0;
}

uint32_t connection_process(void)
{
    struct process *process = atomic_load(&wiped_process);
    return process && !connection_closed ? process->id : 0;
}

static void mark_ready(const struct ring_writer *writer)
{
    enum { PROBES = 4, HASH_SHIFT = 16 };
    uint32_t page = ring_number(writer->offset);
    for (uint32_t i = 0; i < PROBES; i++) {
        uint32_t held = 0;
        uint32_t place = ((page * SITE_HASH_FACTOR >> HASH_SHIFT) + i) % READY_RING_COUNT;
        if (atomic_compare_exchange_strong(&session.ready_rings[place], &held, page) ||
            held == page)
            return;
    }
    session.wants_scan = 1;
}

static void ring_doorbell(void)
{
    // Pairs with the exchange in shm_wait(): either it sees the 1, or this wakes it.
    if (!atomic_exchange(&session.doorbell, 1))
        SYS(futex, &session.doorbell, FUTEX_WAKE, 1);
}

static void mark_own_ring_ready(void)
{
    const struct ring_writer *writer = this_thread.writer;
    if (writer && writer->ring)
        mark_ready(writer);
}

void connection_wake(void)
{
    mark_own_ring_ready();
    ring_doorbell();
}

bool connection_wait(_Atomic uint32_t *word, uint32_t value)
{
    // With thousands of threads waiting, looking too often would take up the machine.
    enum { LEAST_PATIENCE_NS = 20000000, PATIENCE_EACH_NS = 400000, SECOND_NS = 1000000000 };
    static _Atomic uint32_t waiting_count;
    if (session.recorder & FUTEX_OWNER_DIED) {
        connection_closed = true;
        return false;
    }
    uint64_t patience_ns = LEAST_PATIENCE_NS + (uint64_t)waiting_count++ * PATIENCE_EACH_NS;
    struct timespec patience = {.tv_nsec =
                                    patience_ns < SECOND_NS ? (long)patience_ns : SECOND_NS - 1};
    SYS(futex, word, FUTEX_WAIT, value, &patience);
    waiting_count--;
    return !connection_closed;
}

static struct mailbox *try_mailboxes(bool has_text)
{
    for (size_t i = !has_text; i < (has_text ? 1 : MAILBOX_COUNT); i++)
        if (atomic_compare_exchange_strong(&session.mailboxes[i].state, &(uint32_t){MAILBOX_FREE},
                                           MAILBOX_CLAIMED))
            return &session.mailboxes[i];
    return NULL;
}

static struct mailbox *claim_mailbox(bool has_text)
{
    struct mailbox_queue *queue = &session.queues[has_text];
    struct mailbox *box = try_mailboxes(has_text);
    if (box)
        return box;
    queue->length++;
    for (uint32_t turn = queue->turn; !(box = try_mailboxes(has_text)); turn = queue->turn)
        if (!connection_wait(&queue->turn, turn))
            break;
    queue->length--;
    return box;
}

struct exchange {
    struct request request;
    const char *const *strings; // Or NULL.
    char *answer;
    struct reply reply;
};

// False if the mailbox was freed meanwhile, as happens when the process is stopped for long.
static bool ask_in(struct mailbox *box, struct exchange *exchange)
{
    uint64_t serial = ++session.last_serial;
    box->serial = serial;
    box->request = exchange->request;
    if (exchange->strings) {
        char *to = session.text;
        for (const char *const *string = exchange->strings; *string; string++)
            to = text_put(to, *string) + 1;
        *to = 0;
    }
    mark_own_ring_ready();      // What it has written comes before the answer.
    box->state = MAILBOX_ASKED; // Publishes the request to processes_serve().
    ring_doorbell();
    while (box->state == MAILBOX_ASKED && connection_wait(&box->state, MAILBOX_ASKED)) {
    }

    uint32_t answered = MAILBOX_ANSWERED;
    bool ready = box->state == answered;
    exchange->reply = box->reply;
    if (exchange->answer)
        copy_bytes(exchange->answer, session.text, exchange->request.room_bytes);
    // If the reply is another asker's, so is the serial: pairs with that one's store of it above.
    atomic_thread_fence(memory_order_acquire);
    return ready && box->serial == serial &&
           atomic_compare_exchange_strong(&box->state, &answered, MAILBOX_FREE);
}

static struct reply ask(struct exchange *exchange)
{
    uint64_t mask = signals_block();
    struct mailbox *box = NULL;
    do
        box = connection_closed ? NULL : claim_mailbox(exchange->strings);
    while (box && !ask_in(box, exchange));
    struct mailbox_queue *queue = &session.queues[exchange->strings != NULL];
    if (box && queue->length) {
        queue->turn++;
        SYS(futex, &queue->turn, FUTEX_WAKE, 1);
    }
    signals_restore(mask);
    return box ? exchange->reply : (struct reply){0};
}

struct reply connection_ask_unjoined(struct request request)
{
    return is_mapped ? ask(&(struct exchange){.request = request}) : (struct reply){0};
}

struct reply connection_ask_with_text(struct request request, const char *const *strings,
                                      char *answer) // NOLINT(readability-non-const-parameter)
{
    size_t size = 1;
    for (const char *const *string = strings; *string; string++)
        size += text_size(*string) + 1;
    if (size > sizeof session.text || !connection_reach())
        return (struct reply){0};
    volatile uint64_t identity = ++session.last_serial;
    request.asker =
        (struct asker){.pid = own_pid(), .address = (uintptr_t)&identity, .identity = identity};
    return ask(&(struct exchange){.request = request, .strings = strings, .answer = answer});
}

struct reply connection_ask(struct request request)
{
    request.process = connection_open();
    return request.process ? connection_ask_unjoined(request) : (struct reply){0};
}

void connection_use_settings(const struct session_settings *chosen)
{
    if (chosen->vdso_clock_offset && join_auxiliary(AT_SYSINFO_EHDR))
        vdso_clock = (clock_reader *)(join_auxiliary(AT_SYSINFO_EHDR) + chosen->vdso_clock_offset);
    settings = *chosen;
}

bool connection_map(long fd)
{
    join_read_key();
    is_mapped = SYS(mmap, &session, sizeof session, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
                    fd) >= 0;
    if (is_mapped)
        connection_use_settings(&session.settings);
    return is_mapped;
}

bool connection_reach(void)
{
    if (!is_mapped && !connection_closed && join_map(&session, 0, sizeof session)) {
        connection_use_settings(&session.settings);
        is_mapped = true;
        uint32_t ticket = join_take_ticket();
        if (ticket)
            connection_ask_unjoined((struct request){REQUEST_TICKET, .number = ticket});
    }
    return is_mapped && !connection_closed;
}

// Threads may race through this: they send the same identity and get the same answer.
static uint32_t announce(struct process *process)
{
    atomic_compare_exchange_strong(&process->identity, &(uint64_t){0}, ++session.last_serial);
    struct reply reply =
        connection_ask_unjoined((struct request){.kind = REQUEST_PROCESS,
                                                 .process = latest_process,
                                                 .asker = {.pid = connection_pid(),
                                                           .address = (uintptr_t)&process->identity,
                                                           .identity = process->identity}});
    clock_lead_ns = reply.clock_lead_ns;
    process->id = latest_process = reply.id;
    return reply.id;
}

void connection_close(enum stop_cause cause)
{
    connection_ask_with_text((struct request){.kind = REQUEST_STOP,
                                              .process = connection_process(),
                                              .stop_cause = cause},
                             (const char *[]){NULL}, NULL);
    connection_closed = true;
}

uint32_t connection_open(void)
{
    uint32_t id = connection_process();
    if (id || connection_closed)
        return id;
    uint64_t mask = signals_block();
    struct process *process = this_process();
    id = process && connection_reach() ? announce(process) : 0;
    if (!process)
        connection_close(STOP_NO_MEMORY);
    if (!id)
        connection_closed = true;
    signals_restore(mask);
    return id;
}

uint32_t connection_revision(void)
{
    return session.revision;
}

void connection_count_loss(enum runtime_loss cause, uint64_t calls)
{
    if (cause == RUNTIME_LOST_NO_MEMORY && sandbox_entry)
        cause = RUNTIME_LOST_SANDBOX;
    if (is_mapped && !connection_closed)
        atomic_fetch_add_explicit(&session.lost[cause], calls, memory_order_relaxed);
}
