#include "code.h"

#include <sys/mman.h>

#include "join.h"
#include "libcalls.h"
#include "link.h"
#include "patches.h"

extern const char __ehdr_start[] __attribute__((visibility("hidden")));

static void *map_near(const struct segment *segment, size_t size)
{
    enum { REACH_BYTES = 1 << 30 };
    uintptr_t start = segment->start;
    size = (size | (SESSION_PAGE_BYTES - 1)) + 1;
    for (uintptr_t gap = size; gap < start && gap + (segment->end - start) < REACH_BYTES;
         gap += gap / 2) {
        long address = SYS(mmap, (start - gap) & -(uintptr_t)SESSION_PAGE_BYTES, size,
                           PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
        if (address > 0 && segment->end - address + REACH_BYTES < 2 * (uintptr_t)REACH_BYTES)
            return (void *)address;
        if (address > 0)
            SYS(munmap, address, size);
    }
    return NULL;
}

static bool protect(const struct segment *segment, int protection)
{
    uintptr_t page = segment->start & -(uintptr_t)SESSION_PAGE_BYTES;
    return SYS(mprotect, page, segment->end - page, protection) == 0;
}

void *segment_open(const struct segment *segment, size_t near_bytes)
{
    void *near = map_near(segment, near_bytes);
    return near && protect(segment, segment->protection | PROT_WRITE) ? near : NULL;
}

void segment_close(const struct segment *segment)
{
    protect(segment, segment->protection);
}

static struct segment segment_of(const struct dl_phdr_info *module, size_t index)
{
    const ElfW(Phdr) *header = &module->dlpi_phdr[index];
    if (header->p_type != PT_LOAD || (header->p_flags & (PF_X | PF_R)) != (PF_X | PF_R))
        return (struct segment){0};
    uintptr_t start = module->dlpi_addr + header->p_vaddr;
    return (struct segment){module->dlpi_addr, start, start + header->p_filesz,
                            PROT_READ | PROT_EXEC | (header->p_flags & PF_W ? PROT_WRITE : 0)};
}

// The runtime is not asked about.
static struct reply ask_about(const struct dl_phdr_info *module, enum request_kind kind)
{
    for (size_t i = 0; module->dlpi_addr != (uintptr_t)__ehdr_start && i < module->dlpi_phnum; i++)
        if (segment_of(module, i).start)
            return link_ask((struct request){kind, .address = segment_of(module, i).start});
    return (struct reply){0};
}

static void change(const struct dl_phdr_info *module, enum request_kind kind,
                   void (*apply)(const struct segment *segment, const void *changes))
{
    struct reply reply = ask_about(module, kind);
    void *changes = link_map_part(&reply, PROT_READ);
    for (size_t i = 0; changes && i < module->dlpi_phnum; i++) {
        struct segment segment = segment_of(module, i);
        apply(&segment, changes);
    }
    if (changes)
        SYS(munmap, changes, reply.size_bytes);
}

static int announce_module(struct dl_phdr_info *module, size_t size, void *index)
{
    (void)size;
    ask_about(module, (*(size_t *)index)++ ? REQUEST_LIBRARY : REQUEST_EXECUTABLE);
    return 0;
}

// The executable comes first, and new modules last.
static int change_module(struct dl_phdr_info *module, size_t size, void *counter)
{
    (void)size;
    static unsigned long long known_unloads;
    static size_t changed_count;
    size_t index = (*(size_t *)counter)++;
    if (module->dlpi_subs != known_unloads)
        changed_count = 0;
    known_unloads = module->dlpi_subs;
    if (index < changed_count)
        return 0;
    changed_count++;
    if (settings.patches)
        change(module, REQUEST_PATCHES, patches_apply);
    if (settings.libcalls == LIBCALLS_ALL || (settings.libcalls && !index))
        change(module, REQUEST_REDIRECTIONS, libcalls_redirect);
    return 0;
}

void code_adapt(void)
{
    static _Atomic bool is_busy;
    static unsigned long long known_loads;
    bool lists_modules = settings.libcalls == LIBCALLS_ALL || (settings.libcalls && !known_loads);
    if ((!lists_modules && !settings.patches) || atomic_exchange(&is_busy, true))
        return;
    unsigned long long loads = modules_load_count();
    if (loads != known_loads && lists_modules)
        dl_iterate_phdr(announce_module, &(size_t){0});
    if (loads != known_loads)
        dl_iterate_phdr(change_module, &(size_t){0});
    known_loads = loads;
    is_busy = false;
}

// A library nearly always has its header at its offset. If not, code_adapt() patches it later.
void code_patch_early(const struct link_map *map, void *first_stack)
{
    join_read_key_from(first_stack);
    const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)map->l_addr;
    struct dl_phdr_info module = {.dlpi_addr = map->l_addr};
    if (SYS(msync, header, 1, MS_ASYNC) == 0 && same_bytes((const char *)header, ELFMAG, SELFMAG)) {
        module.dlpi_phdr = (const ElfW(Phdr) *)(map->l_addr + header->e_phoff);
        module.dlpi_phnum = header->e_phnum;
    } else if (!map->l_prev) {
        module.dlpi_phdr = (const ElfW(Phdr) *)join_auxiliary(AT_PHDR);
        module.dlpi_phnum = join_auxiliary(AT_PHNUM);
    }
    change(&module, REQUEST_PATCHES, patches_apply);
}
