#include "record/attach/borrow.h"

#include <signal.h>
#include <sys/param.h>

#include "base/monotonic.h"
#include "base/text.h"

static bool is_in(const struct code_module *module, const char *prefix)
{
    return module && strncmp(path_base(module->path), prefix, strlen(prefix)) == 0;
}

// Outside the program's own frames there may be libc's start-up code, and inside them a call that
// waits. An executable with its own malloc can be trusted only while it waits.
static bool is_safe(struct image *image, const struct tracee *thread)
{
    AUTO(vec_fini) unwound_vec frames = {0};
    image_unwind(image, thread, &frames);
    bool is_waiting = tracee_is_waiting(thread);
    enum { INNER, OWN, OUTER } place = INNER;
    VEC_EACH(frame, &frames) {
        const struct code_module *module =
            image_module_at(image, frame->address - frame->is_return);
        bool is_libcs = is_in(module, "libc.so");
        bool is_start = frame + 1 == frames.items + frames.count && place == OUTER;
        if ((frame > frames.items && !frame->is_return) || is_in(module, "ld-linux") ||
            is_in(module, RUNTIME_NAME) || (place == INNER && is_libcs && !is_waiting) ||
            (place == OUTER && !is_libcs && !is_start) ||
            (!is_libcs && !is_waiting &&
             ((module && module->defines_malloc) || is_in(module, "[vdso]"))))
            return false;
        place = !is_libcs ? OWN : place == INNER ? INNER : OUTER;
    }
    return image_has_stack_room(image, thread) &&
           proc_seccomp_level(thread->tid) <= image->seccomp_level;
}

struct error *borrow_find_thread(struct image *image, struct chore chore, struct tracee *thread)
{
    enum { NUDGES = 16 };
    const uint64_t patience_ns = 5000000000;
    tracees_observe(image->pid);
    bool is_choosy = true;
    for (uint64_t start_ns = monotonic_ns(); monotonic_ns() - start_ns < patience_ns;
         is_choosy = false) {
        AUTO(vec_fini) id_vec tids = proc_threads(image->pid);
        if (!tids.count)
            return error_new("it has exited");
        VEC_EACH(tid, &tids) {
            if ((is_choosy && proc_has_children(image->pid, (pid_t)*tid)) ||
                tracee_seize(thread, image->pid, (pid_t)*tid))
                continue;
            for (int i = 0; i < NUDGES && tracee_await(thread, chore); i++) {

                if (is_safe(image, thread))
                    return NULL;
                if (thread->interruption.number >= 0)
                    break;
                tracee_nudge(thread);
            }
            tracee_let_go(thread, chore);
        }
        image_refresh(image);
    }
    return error_new("for %s, every thread was inside libc, its allocator, a signal handler or a "
                     "coroutine, where the runtime cannot be loaded; try again",
                     text_duration(patience_ns).text);
}

// The rest of a page after a module's code is mapped, and never run.
static uint64_t find_room(const struct image *image)
{
    enum { ALIGNMENT = 16 };
    for (size_t i = image->code.regions.count; i--;) {
        const struct region *region = &image->code.regions.items[i];
        if (!region->module->binary ||
            (!is_in(region->module, "libc.so") && !is_in(region->module, "ld-linux")))
            continue;
        uint64_t end = roundup(region_bias(region) + region->module->binary->code_end, ALIGNMENT);
        if (end > region->mapping.start && end + call_stub.size_bytes <= region->mapping.end)
            return end;
    }
    return 0;
}

struct error *borrow_begin(struct borrowed *it, struct image *image, struct chore chore,
                           struct tracee *thread)
{
    *it = (struct borrowed){image, chore, *thread, .original = *thread};
    thread->state = TRACEE_GONE;
    const struct region *libc = image_find_module(image, "libc.so");
    uint64_t stub = find_room(image);
    if (!stub || !libc || !registers_read_vectors(thread->tid, &it->vectors))
        return error_new("no function can be called in it, as it has a shadow stack, or libc has "
                         "no room for that");
    ptrace(PTRACE_GETSIGMASK, thread->tid, sizeof it->mask, &it->mask);

    AUTO(vec_fini)
    byte_vec frame = registers_signal_frame(&thread->registers, &it->vectors, it->mask,
                                            SCRATCH_BYTES, &it->frame);
    it->scratch = it->frame + frame.count;
    VEC_RESIZE(&it->covered, call_stub.size_bytes);
    if (!image_write(image, it->frame, frame.items, frame.count) ||
        !image_read(image, stub, it->covered.items, it->covered.count) ||
        !image_write(image, stub, call_stub.code, call_stub.size_bytes))
        return error_errno("cannot write to its memory");
    it->stub = stub;
    it->system_call = region_export(libc, "syscall");
    it->errno_place = BORROW_CALL(it, region_export(libc, "__errno_location"), 0);
    image_read(image, it->errno_place, &it->saved_errno, sizeof it->saved_errno);
    return NULL;
}

int64_t borrow_call(struct borrowed *it, uint64_t function,
                    const uint64_t arguments[CALL_ARGUMENTS])
{
    // setuid() waits for every thread to take this one, and holds a lock that the loader needs.
    const int setxid_signal = __SIGRTMIN + 1;
    uint64_t mask = it->mask | ~(1ULL << (setxid_signal - 1));
    struct registers registers = it->original.registers;
    registers_prepare_call(&registers, it->stub, it->frame, function, arguments);
    uint64_t result = -1;
    if (it->thread.state == TRACEE_STOPPED && function &&
        registers_write(it->thread.tid, &registers)) {
        ptrace(PTRACE_SETSIGMASK, it->thread.tid, sizeof mask, &mask);
        tracee_run_to(&it->thread, it->stub + call_stub.marker_bytes, it->chore, &result);
    }
    return (int64_t)result;
}

// Until the general registers are back, the stub would do all of this.
void borrow_end(struct borrowed *it)
{
    pid_t tid = it->thread.tid;
    if (it->stub && it->thread.state == TRACEE_STOPPED) {
        image_write(it->image, it->errno_place, &it->saved_errno, sizeof it->saved_errno);
        register_set(PTRACE_SETREGSET, tid, it->vectors.set, it->vectors.bytes.items,
                     it->vectors.bytes.count);
        ptrace(PTRACE_SETSIGMASK, tid, sizeof it->mask, &it->mask);
        registers_write(tid, &it->original.registers);
        it->thread.registers = it->original.registers;
        it->thread.interruption = it->original.interruption;
    }
    if (it->stub)
        image_write(it->image, it->stub, it->covered.items, it->covered.count);
    tracee_let_go(&it->thread, it->chore);
    vec_fini(&it->vectors.bytes);
    vec_fini(&it->covered);
    *it = (struct borrowed){0};
}
