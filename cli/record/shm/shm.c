#include "record/shm/shm.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>

#include "base/text.h"

#define ARENA_BYTES (16ULL << 30)

static uint64_t limit_of(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
}

// When this thread dies, the kernel sets FUTEX_OWNER_DIED in the word. The list stays in private
// memory, unlike a robust pthread mutex's, so a traced program cannot redirect it.
static void hold_robustly(_Atomic uint32_t *word)
{
    static struct robust_list_head head;
    static struct robust_list entry;
    head.list.next = word ? &entry : &head.list;
    entry.next = &head.list;
    head.futex_offset = (long)((uintptr_t)word - (uintptr_t)&entry);
    syscall(SYS_set_robust_list, &head, sizeof head);
}

struct error *arena_init(struct arena *arena, const struct session_settings *settings)
{
    // The limit on file size applies to a memfd too.
    uint64_t size = MIN(ARENA_BYTES, MIN(limit_of(RLIMIT_FSIZE), limit_of(RLIMIT_AS) / 8));
    size -= size % SESSION_PAGE_BYTES;
    *arena = (struct arena){
        .fd = memfd_create("ftrace-c", MFD_CLOEXEC | MFD_ALLOW_SEALING),
        .settings = *settings,
        .size_bytes = size,
        .end = SESSION_PAGE_BYTES,
        .owner_word = gettid(),
    };
    if (!size)
        return error_new("the limit on file size is under %s; raise it with 'ulimit -f'",
                         text_size(SESSION_PAGE_BYTES).text);
    if (arena->fd < 0 || ftruncate(arena->fd, (off_t)size) != 0 ||
        fcntl(arena->fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0)
        return error_errno("cannot make shared memory");
    void *base = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, arena->fd, 0);
    if (base == MAP_FAILED)
        return error_errno("cannot map shared memory");
    madvise(base, size, MADV_DONTDUMP);
    arena->base = base;
    arena->session = base;
    arena_restore(arena);
    hold_robustly(&arena->session->recorder);
    return NULL;
}

void arena_fini(struct arena *arena)
{
    if (arena->base) {
        arena_abandon(arena);
        hold_robustly(NULL);
        munmap(arena->base, arena->size_bytes);
    }
    fd_close(&arena->fd);
    vec_fini(&arena->free);
}

struct extent arena_take(struct arena *arena, uint64_t size_bytes)
{
    size_bytes = (size_bytes + SESSION_PAGE_BYTES - 1) / SESSION_PAGE_BYTES * SESSION_PAGE_BYTES;
    struct extent extent = {arena->end, size_bytes};
    size_t i = arena->free.count;
    while (i > 0 && arena->free.items[i - 1].size_bytes != size_bytes)
        i--;
    if (i > 0) {
        extent = arena->free.items[i - 1];
        arena->free.items[i - 1] = arena->free.items[--arena->free.count];
    } else if (size_bytes <= arena->size_bytes - arena->end) {
        arena->end += size_bytes;
    } else {
        return (struct extent){0};
    }
    memset(arena->base + extent.offset, 0, size_bytes);
    arena->used_bytes += size_bytes;
    return extent;
}

struct extent arena_put_list(struct arena *arena, const void *items, uint64_t count,
                             size_t item_size)
{
    struct extent extent =
        count ? arena_take(arena, sizeof count + count * item_size) : (struct extent){0};
    if (extent.size_bytes)
        memcpy(mempcpy(arena->base + extent.offset, &count, sizeof count), items,
               count * item_size);
    return extent;
}

void arena_give_back(struct arena *arena, struct extent extent)
{
    arena->used_bytes -= extent.size_bytes;
    if (extent.size_bytes)
        VEC_PUSH(&arena->free, extent);
}

// A lock lasts as long as its open file, and a mapping keeps that open.
int arena_share(const struct arena *arena)
{
    AUTO(free_pointer) char *path = string_format("/proc/self/fd/%d", arena->fd);
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd >= 0)
        flock(fd, LOCK_SH | LOCK_NB);
    return fd;
}

bool arena_is_mapped(const struct arena *arena)
{
    if (flock(arena->fd, LOCK_EX | LOCK_NB) != 0)
        return true;
    flock(arena->fd, LOCK_UN);
    return false;
}

void futex_wake(_Atomic uint32_t *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE, INT32_MAX);
}

void arena_wait(struct arena *arena, uint64_t timeout_ns)
{
    struct timespec timeout = {.tv_nsec = (long)timeout_ns};
    if (!arena->session->doorbell)
        syscall(SYS_futex, &arena->session->doorbell, FUTEX_WAIT, 0, &timeout);
    // Pairs with link_wake(): work announced after this rings again.
    atomic_exchange(&arena->session->doorbell, 0);
}

void arena_ring_doorbell(struct arena *arena)
{
    arena->session->doorbell = 1;
    futex_wake(&arena->session->doorbell);
}

bool arena_restore(struct arena *arena)
{
    struct session *session = arena->session;
    if (session->recorder == arena->owner_word &&
        memcmp(&session->settings, &arena->settings, sizeof arena->settings) == 0)
        return true;
    session->settings = arena->settings;
    session->recorder = arena->owner_word;
    return false;
}

void arena_abandon(struct arena *arena)
{
    arena->session->is_asleep = 1;
    arena->session->recorder = arena->owner_word = FUTEX_OWNER_DIED;
}
