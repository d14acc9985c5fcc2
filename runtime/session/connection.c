// A process asks the recorder through one of a few mailboxes in the session's page:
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
#include "session/join.h"

struct session_settings settings;
union connection_page connection_page;
_Atomic bool connection_closed;

// What a forked child must not inherit, however it was forked.
struct process {
    _Atomic uint32_t pid;
    _Atomic uint32_t id;
    _Atomic uint64_t identity;
};

static struct process *_Atomic wiped_process;
static struct session *_Atomic session;
static uint32_t latest_process; // In a child that has not joined yet, its parent's.
static int (*vdso_clock)(clockid_t, struct timespec *);

uint64_t signals_block(void)
{
    // A stack overflow is fatal while its signal is blocked, so provoke it first.
    enum { SLOW_PATH_STACK_BYTES = 1280 };
    volatile char probe[SLOW_PATH_STACK_BYTES];
    probe[0] = 0;
    (void)probe;

    uint64_t all = UINT64_MAX;
    uint64_t old = 0;
    SYS(rt_sigprocmask, SIG_SETMASK, &all, &old, sizeof all);
    return old;
}

void signals_restore(uint64_t mask)
{
    SYS(rt_sigprocmask, SIG_SETMASK, &mask, 0, sizeof mask);
}

uint64_t connection_ticks(void)
{
    if (settings.use_cpu_ticks)
        return cpu_ticks();
    // Not libc's clock_gettime, which the program may replace. The vDSO uses no vector register.
    struct timespec now = {0};
    if (!vdso_clock || vdso_clock(CLOCK_MONOTONIC, &now) != 0)
        SYS(clock_gettime, CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000ULL + now.tv_nsec;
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
        process->pid = SYS(getpid);
    return process ? process->pid : 0;
}

uint32_t connection_process(void)
{
    struct process *process = atomic_load(&wiped_process);
    return process && !connection_closed ? process->id : 0;
}

void connection_wake(void)
{
    // Pairs with the exchange in shm_wait(): either it sees the 1, or this wakes it.
    if (!atomic_exchange(&session->doorbell, 1))
        SYS(futex, &session->doorbell, FUTEX_WAKE, 1);
}

bool connection_wait(_Atomic uint32_t *word, uint32_t value)
{
    struct timespec patience = {.tv_nsec = 20000000};
    if (session->recorder & FUTEX_OWNER_DIED)
        connection_closed = true;
    else
        SYS(futex, word, FUTEX_WAIT, value, &patience);
    return !connection_closed;
}

static struct mailbox *claim_mailbox(void)
{
    for (;;) {
        uint32_t state = MAILBOX_FREE;
        struct mailbox *box = NULL;
        for (size_t i = 0; i < MAILBOX_COUNT; i++) {
            box = &session->mailboxes[i];
            state = MAILBOX_FREE;
            if (atomic_compare_exchange_strong(&box->state, &state, MAILBOX_CLAIMED))
                return box;
        }
        if (!connection_wait(&box->state, state))
            return NULL;
    }
}

// False if the mailbox was freed meanwhile, as happens when the process is stopped for long.
static bool ask_in(struct mailbox *box, const struct request *request, struct reply *reply)
{
    uint64_t ticket = connection_ticks() ^ (uint64_t)SYS(gettid) << 40;
    box->ticket = ticket;
    box->request = *request;
    box->state = MAILBOX_ASKED; // Publishes the request to processes_serve().
    connection_wake();
    while (box->state == MAILBOX_ASKED && connection_wait(&box->state, MAILBOX_ASKED)) {
    }
    uint32_t answered = MAILBOX_ANSWERED;
    bool ready = box->state == answered;
    *reply = box->reply;
    return ready && box->ticket == ticket &&
           atomic_compare_exchange_strong(&box->state, &answered, MAILBOX_FREE);
}

static struct reply ask(const struct request *request)
{
    struct reply reply = {0};
    uint64_t mask = signals_block();
    struct mailbox *box = NULL;
    do
        box = connection_closed ? NULL : claim_mailbox();
    while (box && !ask_in(box, request, &reply));
    signals_restore(mask);
    return box ? reply : (struct reply){0};
}

struct reply connection_ask(struct request request)
{
    request.process = connection_open();
    return request.process ? ask(&request) : (struct reply){0};
}

void connection_use_settings(const struct session_settings *chosen)
{
    if (chosen->vdso_clock_offset && join_auxiliary(AT_SYSINFO_EHDR))
        vdso_clock =
            (__typeof__(vdso_clock))(join_auxiliary(AT_SYSINFO_EHDR) + chosen->vdso_clock_offset);
    settings = *chosen;
}

static void map_session(uint32_t *pid)
{
    struct session *mapped = join_session(pid);
    if (!mapped)
        return;
    connection_use_settings(&mapped->settings);
    if (SYS(mremap, mapped, sizeof connection_page, sizeof connection_page,
            MREMAP_MAYMOVE | MREMAP_FIXED, &connection_page) > 0)
        session = &connection_page.session;
}

// Threads may race through this: they send the same identity and get the same answer.
static uint32_t announce(struct process *process)
{
    uint32_t pid = connection_pid();
    if (!session)
        map_session(&pid);
    if (!session)
        return 0;

    uint64_t unset = 0;
    atomic_compare_exchange_strong(&process->identity, &unset, connection_ticks());
    struct request request = {
        .kind = REQUEST_PROCESS, .process = latest_process, .join = {pid, process->identity}};
    latest_process = ask(&request).id;
    process->id = latest_process;
    return latest_process;
}

uint32_t connection_open(void)
{
    uint32_t id = connection_process();
    if (id || connection_closed)
        return id;
    uint64_t mask = signals_block();
    struct process *process = this_process();
    id = process ? announce(process) : 0;
    if (!id)
        connection_closed = true;
    signals_restore(mask);
    return id;
}

void *connection_map_part(const struct reply *reply, int protection)
{
    if (!reply->size_bytes)
        return NULL;
    // With no descriptor at hand: copy the mapping of the first page, then move it along the file.
    long address = SYS(mremap, session, 0, reply->size_bytes, MREMAP_MAYMOVE);
    if (address < 0)
        return NULL;
    uint64_t page = reply->offset / SESSION_PAGE_BYTES;
    if (SYS(remap_file_pages, address, reply->size_bytes, 0, page) < 0) {
        SYS(munmap, address, reply->size_bytes);
        return NULL;
    }
    SYS(mprotect, address, reply->size_bytes, protection);
    return (void *)address;
}

uint32_t connection_revision(void)
{
    return session ? session->revision : 0;
}

void connection_count_loss(enum runtime_loss cause, uint64_t calls)
{
    if (session && !connection_closed)
        atomic_fetch_add_explicit(&session->lost[cause], calls, memory_order_relaxed);
}
