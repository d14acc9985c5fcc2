// The instructions that the runtime writes.
#include <sys/mman.h>

#include "base/memory.h"
#include "base/runtime.h"
#include "patch/patches.h"

// call hook; notrack jmp *entry(%rip). Each stub has a jump of its own, which always
// goes to the same place and so is always predicted.
void arch_write_stub(uint8_t code[STUB_BYTES], uintptr_t address, void (*hook)(void))
{
    enum { CALL_END = 5, JUMP_END = 12, TRAP = 0xcc };
    int32_t to_hook = (int32_t)((uintptr_t)hook - (address + CALL_END));
    int32_t to_entry = STUB_POOL_BYTES - JUMP_END;

    code[0] = 0xe8;
    copy_bytes(code + 1, &to_hook, sizeof to_hook);
    copy_bytes(code + CALL_END, "\x3e\xff\x25", 3);
    copy_bytes(code + CALL_END + 3, &to_entry, sizeof to_entry);
    for (int i = JUMP_END; i < STUB_BYTES; i++)
        code[i] = TRAP;
}

void arch_write_code(uintptr_t address, const uint8_t *bytes, size_t size)
{
    uint32_t word = 0;
    size_t rest = size % sizeof word;
    copy_bytes(&word, bytes + rest, size - rest);
    if (size >= sizeof word)
        __asm__ volatile("mov %0, (%1)" : : "r"(word), "r"(address + rest) : "memory");
    copy_bytes(&word, bytes, rest);
    if (rest == sizeof(uint16_t))
        __asm__ volatile("mov %0, (%1)" : : "r"((uint16_t)word), "r"(address) : "memory");
    else
        copy_bytes((void *)address, bytes, rest);
}

// It ends in the distance from its end.
static struct change leading_to(uintptr_t target, uintptr_t address, size_t size)
{
    struct change change = {.address = address, .size_bytes = size};
    int32_t distance = (int32_t)(target - address - size);
    copy_bytes(change.new + size - sizeof distance, &distance, sizeof distance);
    return change;
}

uintptr_t arch_patch_reach(const struct patch *patch)
{
    (void)patch;
    return ARCH_LONG_REACH_BYTES;
}

// A fixup is a distance.
void arch_fix_up(uint8_t code[PATCH_CODE_BYTES], size_t place, uintptr_t bias)
{
    uint32_t distance = 0;
    place %= PATCH_CODE_BYTES - sizeof distance;
    copy_bytes(&distance, code + place, sizeof distance);
    distance += bias - (uintptr_t)code;
    copy_bytes(code + place, &distance, sizeof distance);
}

// Maps the page that holds `address`, unless an earlier pun has, and makes it writable.
static bool open_relay_page(uintptr_t address)
{
    enum { MOST_PAGES = 256, ANY_USE = PROT_READ | PROT_WRITE | PROT_EXEC };
    static uintptr_t pages[MOST_PAGES];
    uintptr_t page = address & -page_bytes;
    size_t i = 0;
    while (i < MOST_PAGES && pages[i] && pages[i] != page)
        i++;
    if (i == MOST_PAGES || pages[i])
        return i < MOST_PAGES && SYS(mprotect, page, page_bytes, ANY_USE) == 0;

    long found = SYS(mmap, page, page_bytes, ANY_USE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    if (found > 0 && (uintptr_t)found == page)
        memory_keep((void *)(pages[i] = page), page_bytes);
    else if (found > 0)
        SYS(munmap, found, page_bytes);
    return pages[i];
}

// A pun leads wherever the program's own bytes say. A relay is put there: jmp *0(%rip).
bool arch_patch_prepare(const struct patch *patch, const struct trampoline *trampoline)
{
    enum { JUMP_BYTES = 6, RELAY_BYTES = JUMP_BYTES + sizeof(uintptr_t) };
    static const char unused[RELAY_BYTES];
    if (patch->form != CPU_PATCH_PUN)
        return true;
    int32_t distance = 0;
    copy_bytes(&distance, patch->old + 1, sizeof distance);
    uintptr_t relay = trampoline->origin + CPU_PATCH_BYTES + distance;
    if (!open_relay_page(relay) || !open_relay_page(relay + RELAY_BYTES - 1))
        return false;

    // A module that is loaded again at the same place finds its old relay.
    uintptr_t old = 0;
    copy_bytes(&old, (const char *)relay + JUMP_BYTES, sizeof old);
    bool is_free = same_bytes((const char *)relay, unused, sizeof unused) ||
                   patches_origin(old) == trampoline->origin;
    if (is_free) {
        copy_bytes((char *)relay, "\xff\x25\0\0\0", JUMP_BYTES);
        copy_bytes((char *)relay + JUMP_BYTES, &(uintptr_t){(uintptr_t)trampoline->code},
                   sizeof old);
    }
    SYS(mprotect, relay & -page_bytes, relay % page_bytes + RELAY_BYTES, PROT_READ | PROT_EXEC);
    return is_free;
}

struct change arch_patch_branch(const struct patch *patch, const struct trampoline *trampoline)
{
    enum { CALL = 0xe8, JUMP = 0xe9 };
    struct change change =
        leading_to((uintptr_t)trampoline->code, trampoline->origin + patch->hop, CPU_PATCH_BYTES);
    change.new[0] = patch->form == CPU_PATCH_CALL ? CALL : JUMP;
    change.size_bytes = patch->form == CPU_PATCH_PUN ? 1 : change.size_bytes;
    return change;
}

struct change arch_patch_hop(const struct patch *patch, const struct trampoline *trampoline)
{
    enum { SHORT_JUMP = 0xeb, HOP_BYTES = 2 };
    return (struct change){.address = trampoline->origin,
                           .size_bytes = HOP_BYTES,
                           .new = {SHORT_JUMP, patch->hop - HOP_BYTES}};
}

int arch_code_protection(const struct dl_phdr_info *module)
{
    (void)module;
    return 0;
}

bool arch_names_word(uintptr_t operand, uintptr_t got_slot)
{
    int32_t distance = 0;
    copy_bytes(&distance, (const void *)operand, sizeof distance);
    return operand + sizeof distance + distance == got_slot;
}

void arch_fill_veneer(struct arch_veneer *veneer, uintptr_t operand, uintptr_t thunk)
{
    *veneer = (struct arch_veneer){thunk, operand};
}

struct change arch_use_veneer(const struct arch_veneer *veneer)
{
    return leading_to((uintptr_t)&veneer->thunk, veneer->operand, sizeof(int32_t));
}
