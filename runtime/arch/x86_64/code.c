// The instructions that the runtime writes.
#include "base/runtime.h"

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

static void store_distance(uintptr_t operand, uintptr_t target)
{
    int32_t distance = (int32_t)(target - operand - sizeof distance);
    __asm__ volatile("mov %0, (%1)" : : "r"(distance), "r"(operand) : "memory");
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

void arch_write_patch(const struct patch *patch, const struct trampoline *trampoline)
{
    enum { CALL = 0xe8, JUMP = 0xe9, SHORT_JUMP = 0xeb, HOP_BYTES = 2 };
    uintptr_t branch = trampoline->origin + patch->hop;
    store_distance(branch + 1, (uintptr_t)trampoline->code);
    *(volatile uint8_t *)branch = patch->form == CPU_PATCH_CALL ? CALL : JUMP;
    uint16_t hop = SHORT_JUMP | (uint8_t)(patch->hop - HOP_BYTES) << 8;
    if (patch->hop)
        __asm__ volatile("mov %0, (%1)" : : "r"(hop), "r"(trampoline->origin) : "memory");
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

void arch_use_veneer(const struct arch_veneer *veneer)
{
    store_distance(veneer->operand, (uintptr_t)&veneer->thunk);
}
