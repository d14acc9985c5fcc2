#include "record/shm/shm.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/text.h"
#include "record/target/proc.h"

#define SHM_BYTES (16ULL << 30)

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

struct error *shm_init(struct shm *shm, const struct session_settings *settings,
                       const struct session_key *key)
{
    AUTO_FREE char *name =
        string_format(SESSION_FILE_NAME "%.*s", (int)sizeof key->socket, key->socket);
    // The limit on file size applies to a memfd too.
    uint64_t size = MIN(SHM_BYTES, MIN(limit_of(RLIMIT_FSIZE), limit_of(RLIMIT_AS) / 8));
    size -= size % getpagesize();
    // The struct is padded to the largest size of a page.
    uint64_t first_offset =
        roundup(offsetof(struct session, text) + REQUEST_TEXT_BYTES, getpagesize());
    *shm = (struct shm){
        .fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING),
        .settings = *settings,
        .size_bytes = size,
        .seal = {*key, SESSION_VERSION},
        .end = first_offset,
        .owner_word = gettid(),
    };
    if (size < first_offset)
        return error_new("the limit on file size is under %s; raise it with 'ulimit -f'",
                         text_size(first_offset).text);
    if (shm->fd < 0 || ftruncate(shm->fd, (off_t)size) != 0 ||
        fcntl(shm->fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0)
        return error_errno("cannot make shared memory");
    void *base = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, shm->fd, 0);
    if (base == MAP_FAILED)
        return error_errno("cannot map shared memory");
    madvise(base, size, MADV_DONTDUMP);
    struct stat status;
    shm->inode = fstat(shm->fd, &status) == 0 ? status.st_ino : 0;
    AUTO_FREE char *path = string_format("/proc/%d/fd/%d", getpid(), shm->fd);
    size_t padding = sizeof key->path - strlen(path);
    for (size_t i = 0; i < sizeof key->path; i++)
        shm->seal.key.path[i] = path[i < padding ? 0 : i - padding]; // It begins with a slash.
    shm->base = base;
    shm->session = base;
    shm_restore(shm);
    hold_robustly(&shm->session->recorder);
    return NULL;
}

void shm_fini(struct shm *shm)
{
    if (shm->base) {
        shm_abandon(shm);
        hold_robustly(NULL);
        munmap(shm->base, shm->size_bytes);
    }
    fd_close(&shm->fd);
    vec_fini(&shm->free);
}

struct extent shm_take(struct shm *shm, uint64_t size_bytes)
{
    size_bytes = roundup(size_bytes, getpagesize());
    struct extent extent = {shm->end, size_bytes};
    size_t i = shm->free.count;
    while (i > 0 && shm->free.items[i - 1].size_bytes != size_bytes)
        i--;
    if (i > 0) {
        extent = shm->free.items[i - 1];
        shm->free.items[i - 1] = shm->free.items[--shm->free.count];
    } else if (size_bytes <= shm->size_bytes - shm->end) {
        shm->end += size_bytes;
    } else {
        return (struct extent){0};
    }
    memset(shm->base + extent.offset, 0, size_bytes);
    shm->used_bytes += size_bytes;
    return extent;
}

struct extent shm_put_list(struct shm *shm, const void *items, uint64_t count, size_t item_size)
{
    struct extent extent =
        count ? shm_take(shm, sizeof count + count * item_size) : (struct extent){0};
    if (extent.size_bytes)
        memcpy(mempcpy(shm->base + extent.offset, &count, sizeof count), items, count * item_size);
    return extent;
}

void shm_give_back(struct shm *shm, struct extent extent)
{
    shm->used_bytes -= extent.size_bytes;
    if (extent.size_bytes)
        VEC_PUSH(&shm->free, extent);
}

// Every process that has the runtime maps the session's beginning. One that has joined maps a part.
static bool is_of_traced_process(const struct mapping *mapping, void *opaque)
{
    const struct shm *shm = opaque;
    return mapping->inode == shm->inode && strstr(mapping->path, SESSION_FILE_NAME) &&
           (shm->settings.joins_at_once || mapping->file_offset ||
            mapping->end - mapping->start > sizeof *shm->session);
}

bool shm_is_used_by(const struct shm *shm, int maps_fd)
{
    struct mapping mapping;
    if (!proc_search_maps(maps_fd, is_of_traced_process, (void *)shm, &mapping))
        return false;
    free(mapping.path);
    return true;
}

void futex_wake(_Atomic uint32_t *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE, INT32_MAX);
}

void shm_wait(struct shm *shm, uint64_t timeout_ns)
{
    struct timespec timeout = {.tv_nsec = (long)timeout_ns};
    if (!shm->session->doorbell)
        syscall(SYS_futex, &shm->session->doorbell, FUTEX_WAIT, 0, &timeout);
    // Pairs with connection_wake(): work announced after this rings again.
    atomic_exchange(&shm->session->doorbell, 0);
}

void shm_ring_doorbell(struct shm *shm)
{
    shm->session->doorbell = 1;
    futex_wake(&shm->session->doorbell);
}

bool shm_restore(struct shm *shm)
{
    struct session *session = shm->session;
    if (session->recorder == shm->owner_word && session->reads_pmcs == shm->settings.reads_pmcs &&
        memcmp(&session->seal, &shm->seal, sizeof shm->seal) == 0 &&
        memcmp(&session->settings, &shm->settings, sizeof shm->settings) == 0)
        return true;
    session->seal = shm->seal;
    session->reads_pmcs = shm->settings.reads_pmcs;
    session->settings = shm->settings;
    session->recorder = shm->owner_word;
    return false;
}

void shm_abandon(struct shm *shm)
{
    shm->session->is_disabled = 1;
    shm->session->recorder = shm->owner_word = FUTEX_OWNER_DIED;
}
