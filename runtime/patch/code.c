#include "patch/code.h"

#include <sys/mman.h>

#include "base/memory.h"
#include "patch/changes.h"
#include "patch/libcalls.h"
#include "patch/patches.h"
#include "session/connection.h"
#include "session/join.h"
#include "session/own_calls.h"
#include "session/parts.h"

extern const char __ehdr_start[] INTERNAL;

static _Atomic unsigned long long known_loads; // 0 until the first code_adapt().

typedef void changer(const struct segment *segment, const void *changes);

static struct segment segment_of(const struct dl_phdr_info *module, size_t index)
{
    const ElfW(Phdr) *header = &module->dlpi_phdr[index];
    if (header->p_type != PT_LOAD || (header->p_flags & (PF_X | PF_R)) != (PF_X | PF_R))
        return (struct segment){0};
    uintptr_t start = module->dlpi_addr + header->p_vaddr;
    return (struct segment){.bias = module->dlpi_addr,
                            .start = start,
                            .end = start + header->p_filesz,
                            .protection = PROT_READ | PROT_EXEC |
                                          (header->p_flags & PF_W ? PROT_WRITE : 0) |
                                          arch_code_protection(module)};
}

// The runtime is not asked about.
static struct reply ask_about(const struct dl_phdr_info *module, enum request_kind kind)
{
    for (size_t i = 0; module->dlpi_addr != (uintptr_t)__ehdr_start && i < module->dlpi_phnum; i++)
        if (segment_of(module, i).start)
            return connection_ask((struct request){kind, .address = segment_of(module, i).start});
    return (struct reply){0};
}

// The auditor and code_adapt() can reach one module together. A lock that holds another process's
// id was inherited from a thread that the fork left behind.
static void apply_in_order(const struct dl_phdr_info *module, const void *changes, changer *apply)
{
    static _Atomic long holder;
    uint64_t mask = signals_block();
    for (long pid = SYS(getpid); atomic_exchange(&holder, pid) == pid;)
        SYS(sched_yield);
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        struct segment segment = segment_of(module, i);
        apply(&segment, changes);
    }
    holder = 0;
    signals_restore(mask);
}

static void change(const struct dl_phdr_info *module, enum request_kind kind, changer *apply)
{
    struct reply reply = ask_about(module, kind);
    void *changes = part_map(&reply, PROT_READ);
    if (!changes)
        return;
    apply_in_order(module, changes, apply);
    part_unmap(changes, reply.size_bytes);
}

// It stands in for the loader, which would have found a preloaded runtime's functions first.
static void bind(const struct segment *segment, const void *changes)
{
    const struct bindings *all = changes;
    for (size_t i = 0; segment->start && i < all->count; i++) {
        uintptr_t function = (uintptr_t)__ehdr_start + all->items[i].function;
        struct change change = {segment->bias + all->items[i].got_slot,
                                .size_bytes = sizeof function};
        copy_bytes(change.new, &function, sizeof function);
        if (*(const uintptr_t *)change.address != function)
            changes_add(change);
    }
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
    if (attachment.is_attached)
        change(module, REQUEST_BINDINGS, bind);
    if (settings.patches)
        change(module, REQUEST_PATCHES, patches_apply);
    if (settings.libcalls == LIBCALLS_ALL || (settings.libcalls && !index))
        change(module, REQUEST_REDIRECTIONS, libcalls_redirect);
    return 0;
}

// Threads take turns by the lock in dl_iterate_phdr(). A fork leaves that locked for good, if
// another thread was in here.
void code_adapt(void)
{
    static _Atomic uint32_t inside_count;
    static _Atomic uint32_t inside_pid;

    bool lists_modules = settings.libcalls == LIBCALLS_ALL || (settings.libcalls && !known_loads);
    bool has_work =
        lists_modules || settings.patches || (attachment.is_attached && !connection_closed);
    if (!has_work || (inside_count && inside_pid != connection_pid()))
        return;
    inside_pid = connection_pid();
    inside_count++;
    unsigned long long loads = modules_load_count();
    if (loads != known_loads) {
        uint64_t mask = signals_block();
        if (lists_modules)
            own_iterate_modules(announce_module, &(size_t){0});
        own_iterate_modules(change_module, &(size_t){0});
        known_loads = loads;
        if (attachment.is_attached)
            connection_ask((struct request){.kind = REQUEST_CHANGES});
        signals_restore(mask);
    }
    inside_count--;
}

// A library nearly always has its header at its offset. If not, code_adapt() patches it later.
static void patch_early(const struct link_map *map)
{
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

void code_hear_auditor(const struct link_map *map, void *first_stack)
{
    join_read_key_from(first_stack);
    if (map && connection_reach() && settings.patches)
        patch_early(map);
    else if (!map && known_loads)
        code_adapt();
}
