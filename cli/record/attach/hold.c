#include "record/attach/hold.h"

#include <time.h>

#include "base/monotonic.h"

// A thread may be waiting for the recorder meanwhile.
static void nap(const struct hold *hold, long length_ns)
{
    if (hold->chore.run)
        hold->chore.run(hold->chore.context);
    nanosleep(&(struct timespec){.tv_nsec = length_ns}, NULL);
}

// A child in the same memory may be about to ptrace the threads, as LeakSanitizer's does at exit.
// A thread has one tracer at a time, and the program fails if its own is refused.
static void await_own_tracer(const struct hold *hold, pid_t tid)
{
    enum { PATIENCE_NS = 1000000000, NAP_NS = 200000 };
    uint64_t deadline_ns = monotonic_ns() + PATIENCE_NS;
    while (proc_shares_memory_with_child(hold->image->pid, tid) && monotonic_ns() < deadline_ns)
        nap(hold, NAP_NS);
}

// Gives how many are new, or -1 if one may not be stopped.
static int seize_new(struct hold *hold)
{
    AUTO(map_fini) struct map known = {0};
    VEC_EACH(thread, &hold->threads)
        if (thread->state != TRACEE_GONE)
            map_put(&known, thread->tid, true);
    AUTO(vec_fini) id_vec tids = proc_threads(hold->image->pid);
    int count = 0;
    for (size_t i = 0, listed = tids.count; i < tids.count; i++) {
        struct tracee thread;
        pid_t tid = (pid_t)tids.items[i];
        if (map_get(&known, tid))
            continue;
        if (i < listed && proc_has_children(hold->image->pid, tid)) {
            VEC_PUSH(&tids, tid);
            continue;
        }
        if (i >= listed && !hold->threads.count)
            await_own_tracer(hold, tid);
        int cause = tracee_seize(&thread, hold->image->pid, tid);
        if (cause == EPERM && !proc_has_ended(tid))
            return -1;
        count += !cause;
        if (!cause)
            VEC_PUSH(&hold->threads, thread);
    }
    return count;
}

static bool await_all(struct hold *hold, uint64_t deadline_ns)
{
    enum { NAP_NS = 20000 };
    for (;;) {
        bool are_stopped = true;
        VEC_EACH(thread, &hold->threads)
            are_stopped &= tracee_poll(thread);
        if (are_stopped || monotonic_ns() > deadline_ns)
            return are_stopped;
        nap(hold, NAP_NS);
    }
}

// A thread in a call that cannot be interrupted, such as fsync, must not keep the others waiting.
// So they are let go, and all are stopped again after it.
static struct error *stop_all(struct hold *hold)
{
    enum { FIRST_PATIENCE_NS = 30000000 };
    for (uint64_t patience_ns = FIRST_PATIENCE_NS;;) {
        bool were_stopped = await_all(hold, monotonic_ns() + patience_ns);
        if (!were_stopped) {
            struct hold again = {hold->image, hold->chore, .longest_ns = hold->longest_ns};
            hold_end(hold);
            *hold = again;
            hold->start_ns = monotonic_ns();
            patience_ns += patience_ns / 2;
        }
        int count = seize_new(hold);
        if (count < 0)
            return error_new("a thread of it may not be stopped, perhaps as a debugger has it");

        if (!count)
            return NULL;
    }
}

struct error *hold_begin(struct hold *hold, struct image *image, struct chore chore,
                         uint64_t *longest_ns)
{
    *hold = (struct hold){.image = image, .chore = chore};
    AUTO(vec_fini) id_vec tids = proc_threads(image->pid);
    VEC_EACH(tid, &tids)
        await_own_tracer(hold, (pid_t)*tid);
    tracees_observe(image->pid);
    hold->start_ns = monotonic_ns();
    hold->longest_ns = longest_ns;
    return stop_all(hold);
}

struct error *hold_clear(struct hold *hold,
                         bool (*in_the_way)(const void *context, struct unwound_frame frame),
                         const void *context, count_vec *addresses)
{
    enum { PATIENCE_NS = 15000000 };
    AUTO(vec_fini) unwound_vec frames = {0};
    for (uint64_t start_ns = monotonic_ns();;) {
        bool has_time = monotonic_ns() - start_ns < PATIENCE_NS;
        bool has_moved = false;
        addresses->count = 0;
        VEC_EACH(thread, &hold->threads) {
            size_t count = addresses->count;
            if (thread->state != TRACEE_STOPPED || thread->is_clear)
                continue;
            image_unwind(hold->image, thread, &frames);
            VEC_EACH(frame, &frames)
                if (in_the_way(context, *frame))
                    VEC_PUSH(addresses, frame->address);
            thread->is_clear = addresses->count == count;
            if (!thread->is_clear && has_time && !thread->is_in_group_stop) {
                tracee_nudge(thread);
                has_moved = true;
            }
        }
        if (!has_moved)
            return NULL;
        TRY(stop_all(hold));
    }
}

void hold_end(struct hold *hold)
{
    if (!hold->image)
        return;
    VEC_EACH(thread, &hold->threads)
        if (tracee_poll(thread) && proc_has_children(thread->pid, thread->tid))
            tracee_let_go(thread, hold->chore);
    VEC_EACH(thread, &hold->threads)
        if (tracee_poll(thread))
            tracee_let_go(thread, hold->chore);
    *hold->longest_ns = MAX(*hold->longest_ns, monotonic_ns() - hold->start_ns);
    // A leader's end is not reported before the others'.
    for (size_t i = hold->threads.count; i--;)
        tracee_let_go(&hold->threads.items[i], hold->chore);
    vec_fini(&hold->threads);
    *hold = (struct hold){0};
}
