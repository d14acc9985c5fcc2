#include "record/attach/release.h"

#include <ftrace-c/attach.h>
#include <sys/syscall.h>

#include "console/say.h"
#include "record/attach/borrow.h"
#include "record/attach/hold.h"

struct range {
    uint64_t start;
    uint64_t end;
};

typedef VEC(struct range) range_vec;

// Its code, its stubs, and the memory that has its trampolines.
static range_vec ranges_of(const struct image *image, const struct region *runtime,
                           const struct attachment *attachment)
{
    enum { MOST_RANGES = 1 << 20 };
    range_vec ranges = {0};
    VEC_PUSH(&ranges, {runtime->mapping.start, runtime->mapping.end});
    VEC_PUSH(&ranges, {attachment->stub_pool, attachment->stub_pool + attachment->stub_pool_bytes});
    struct kept_memory entry = {.next = attachment->kept};
    while (entry.next && ranges.count < MOST_RANGES &&
           image_read(image, (uintptr_t)entry.next, &entry, sizeof entry))
        VEC_PUSH(&ranges, {entry.start, entry.start + entry.size_bytes});
    return ranges;
}

static bool is_in_any(const void *ranges, struct unwound_frame frame)
{
    VEC_EACH(range, (const range_vec *)ranges)
        if (frame.address >= range->start && frame.address < range->end)
            return true;
    return false;
}

static bool add_if_shared(const struct mapping *mapping, void *opaque)
{
    range_vec *ranges = opaque;
    if (!mapping_is_session(mapping))
        return false;
    if (ranges->count && VEC_LAST(ranges).end == mapping->start)
        VEC_LAST(ranges).end = mapping->end;
    else
        VEC_PUSH(ranges, {mapping->start, mapping->end});
    return false;
}

// The runtime keeps no list of the parts of the session that it has mapped.
static void unmap_session(struct borrowed *thread)
{
    AUTO(vec_fini) range_vec ranges = {0};
    AUTO(fd_close) int maps_fd = proc_open_maps(thread->thread.tid);
    proc_search_maps(maps_fd, add_if_shared, &ranges, &(struct mapping){0});
    VEC_EACH(range, &ranges)
        BORROW_CALL(thread, thread->system_call, SYS_munmap, range->start,
                    range->end - range->start);
}

static struct tracee *choose_thread(const struct hold *hold)
{
    struct tracee *chosen = NULL;
    VEC_EACH(thread, &hold->threads)
        if (thread->state == TRACEE_STOPPED && image_has_stack_room(hold->image, thread) &&
            (!chosen || proc_has_children(chosen->pid, chosen->tid)))
            chosen = thread;
    return chosen;
}

struct error *release_runtime(struct image *image, uint64_t address, struct chore chore,
                              uint64_t *longest_ns, bool *is_done)
{
    enum { MOST_THREAD_BYTES = 512 };
    static const char zeros[MOST_THREAD_BYTES];
    AUTO(hold_end) struct hold hold = {0};
    TRY(hold_begin(&hold, image, chore, longest_ns));
    const struct region *runtime = image_find_module(image, RUNTIME_NAME);
    struct attachment attachment;
    *is_done =
        !runtime || !image_read(image, address, &attachment, sizeof attachment); // It has gone.
    if (*is_done)
        return NULL;
    AUTO(vec_fini) range_vec ranges = ranges_of(image, runtime, &attachment);
    AUTO(vec_fini) count_vec inside = {0};
    TRY(hold_clear(&hold, is_in_any, &ranges, &inside));
    struct tracee *chosen = choose_thread(&hold);
    if (inside.count || !chosen || proc_seccomp_level(chosen->tid) > attachment.seccomp_level)
        return NULL;

    VEC_EACH(thread, &hold.threads)
        if (thread->state == TRACEE_STOPPED)
            image_write(image, thread->registers.thread_pointer + attachment.thread_offset, zeros,
                        MIN(attachment.thread_bytes, sizeof zeros));
    log_at(2, "attach: the threads have forgotten their calls");
    AUTO(borrow_end) struct borrowed thread;
    TRY(borrow_begin(&thread, image, chore, chosen));
    BORROW_CALL(&thread, region_export(runtime, "ftrace_c_release"), 0);
    log_at(2, "attach: the runtime is released");
    hold_end(&hold);
    unmap_session(&thread);
    *is_done = true;
    return NULL;
}
