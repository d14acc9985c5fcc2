#include <link.h>
#include <sys/mman.h>

#include "libcalls.h"

#include "link.h"

extern const char arch_thunks[] __attribute__((visibility("hidden")));
extern const char __ehdr_start[] __attribute__((visibility("hidden")));

// By thunk. Each jumps through the address that its `slot` points to.
struct import {
    const void *slot;
    uint32_t function;
    uint8_t action;
} libcall_imports[THUNK_COUNT];
_Static_assert(sizeof(struct import) == THUNK_BYTES,
               "a thunk finds its import at a fixed distance");

static size_t import_count;

struct function libcalls_function(uintptr_t address)
{
    size_t index = (address - (uintptr_t)arch_thunks) / THUNK_BYTES;
    if (index >= THUNK_COUNT)
        return (struct function){0};
    return (struct function){.id = libcall_imports[index].function,
                             .action = libcall_imports[index].action};
}

// 0 if none is left. A library that is loaded again at the same place gets the same ones.
static uintptr_t thunk_for(struct import wanted)
{
    size_t index = import_count;
    while (index && (libcall_imports[index - 1].slot != wanted.slot ||
                     libcall_imports[index - 1].function != wanted.function))
        index--;
    if (!index && import_count < THUNK_COUNT) {
        libcall_imports[import_count] = wanted;
        index = ++import_count;
    }
    return index ? (uintptr_t)arch_thunks + (index - 1) * THUNK_BYTES : 0;
}

// Memory that 32-bit distances reach from all of a module's code. NULL if there is none.
static uintptr_t *map_near(uintptr_t start, uintptr_t end, size_t size)
{
    enum { REACH_BYTES = 1 << 30 };
    for (uintptr_t gap = size; gap < start && gap + (end - start) < REACH_BYTES; gap += gap / 2) {
        long address = SYS(mmap, (start - gap) & -(uintptr_t)SESSION_PAGE_BYTES, size,
                           PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
        if (address > 0 && end - address + REACH_BYTES < 2 * (uintptr_t)REACH_BYTES)
            return (uintptr_t *)address;
        if (address > 0)
            SYS(munmap, address, size);
    }
    return NULL;
}

struct segment {
    uintptr_t bias;
    uintptr_t start;
    uintptr_t end;
    int protection;
};

// Whether the instruction is in the segment, and still goes through the loader's word.
static bool is_due(const struct segment *segment, const struct redirection *it)
{
    uintptr_t operand = segment->bias + it->operand;
    int32_t distance = 0;
    if (operand < segment->start || operand + sizeof distance > segment->end)
        return false;
    copy_bytes(&distance, (const void *)operand, sizeof distance);
    return operand + sizeof distance + distance == segment->bias + it->slot;
}

static bool protect(const struct segment *segment, int protection)
{
    uintptr_t page = segment->start & -(uintptr_t)SESSION_PAGE_BYTES;
    return SYS(mprotect, page, segment->end - page, protection) == 0;
}

// Other threads may be running the code, so it stays executable meanwhile.
static void redirect_segment(const struct segment *segment, const struct redirections *all)
{
    size_t due = 0;
    for (size_t i = 0; i < all->count; i++)
        due += is_due(segment, &all->items[i]);
    size_t size = (due * sizeof(uintptr_t) | (SESSION_PAGE_BYTES - 1)) + 1;
    uintptr_t *word = due ? map_near(segment->start, segment->end, size) : NULL;
    if (!word || !protect(segment, segment->protection | PROT_WRITE)) {
        link_count_loss(RUNTIME_LOST_LIBCALLS, due);
        return;
    }
    uintptr_t thunk = 0;
    for (const struct redirection *it = all->items, *last = NULL; it < all->items + all->count;
         it++) {
        if (!is_due(segment, it))
            continue;
        if (!last || last->slot != it->slot)
            thunk = thunk_for((struct import){(const void *)(segment->bias + it->slot),
                                              it->function, it->action});
        last = it;
        link_count_loss(RUNTIME_LOST_LIBCALLS, !thunk);
        if (!thunk)
            continue;
        uintptr_t operand = segment->bias + it->operand;
        *word = thunk;
        arch_store_code(operand, (int32_t)((uintptr_t)word++ - (operand + sizeof(int32_t))));
    }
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

// 0 for the runtime itself.
static uintptr_t code_of(const struct dl_phdr_info *module)
{
    for (size_t i = 0; module->dlpi_addr != (uintptr_t)__ehdr_start && i < module->dlpi_phnum; i++)
        if (segment_of(module, i).start)
            return segment_of(module, i).start;
    return 0;
}

static int announce_module(struct dl_phdr_info *module, size_t size, void *is_first)
{
    (void)size;
    if (code_of(module))
        link_ask((struct request){*(bool *)is_first ? REQUEST_EXECUTABLE : REQUEST_LIBRARY,
                                  .address = code_of(module)});
    *(bool *)is_first = false;
    return 0;
}

// The executable comes first.
static int redirect_module(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)size, (void)unused;
    struct reply reply =
        code_of(module)
            ? link_ask((struct request){REQUEST_REDIRECTIONS, .address = code_of(module)})
            : (struct reply){0};
    struct redirections *all = link_map_part(&reply, PROT_READ);
    for (size_t i = 0; all && i < module->dlpi_phnum; i++) {
        struct segment segment = segment_of(module, i);
        redirect_segment(&segment, all);
    }
    if (all)
        SYS(munmap, all, reply.size_bytes);
    return settings.libcalls != LIBCALLS_ALL;
}

void libcalls_redirect(void)
{
    static _Atomic bool is_busy;
    static unsigned long long known_loads;
    if (!settings.libcalls || (known_loads && settings.libcalls != LIBCALLS_ALL) ||
        atomic_exchange(&is_busy, true))
        return;
    unsigned long long loads = modules_load_count();
    if (loads != known_loads) {
        known_loads = loads;
        dl_iterate_phdr(announce_module, &(bool){true});
        dl_iterate_phdr(redirect_module, NULL);
    }
    is_busy = false;
}
