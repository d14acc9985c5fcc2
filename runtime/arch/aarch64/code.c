// The instructions that the runtime writes.
//
// Stubs, trampolines and veneers are in new pages, whose caches the kernel cleans when they become
// executable. Only what replaces the program's own instructions needs publish().
#include "base/runtime.h"

// Makes every core fetch the new instruction, from its next context synchronization at the latest.
static void publish(uintptr_t address, uint32_t instruction)
{
    *(volatile uint32_t *)address = instruction;
    __asm__ volatile("dc cvau, %0; dsb ish; ic ivau, %0; dsb ish; isb" : : "r"(address) : "memory");
}

void arch_write_code(uintptr_t address, const uint8_t *bytes, size_t size)
{
    for (uint32_t instruction = 0; size; size -= A64_BYTES) {
        copy_bytes(&instruction, bytes + size - A64_BYTES, A64_BYTES);
        publish(address + size - A64_BYTES, instruction);
    }
}

static struct change change_of(uintptr_t address, const uint32_t *instructions, size_t count)
{
    struct change change = {.address = address, .size_bytes = count * A64_BYTES};
    copy_bytes(change.new, instructions, change.size_bytes);
    return change;
}

static struct change branch_to(uintptr_t target, uintptr_t address)
{
    return change_of(address, &(uint32_t){a64_branch(A64_B, address, target)}, 1);
}

// The hook finds the stub's entry by its link, and returns straight to that.
void arch_write_stub(uint8_t code[STUB_BYTES], uintptr_t address, void (*hook)(void))
{

    uint32_t words[] = {a64_branch(A64_BL, address, (uintptr_t)hook), STUB_TRAP};
    copy_bytes(code, words, sizeof words);
}

uintptr_t arch_patch_reach(const struct patch *patch)
{
    return patch->form == CPU_PATCH_FAR ? ARCH_LONG_REACH_BYTES : ARCH_BRANCH_REACH_BYTES;
}

// A fixup is an address. After `ldr x16` and `ret x16` it is a jump's target, and if that is in
// reach, a branch takes their place.
void arch_fix_up(uint8_t code[PATCH_CODE_BYTES], size_t place, uintptr_t bias)
{
    uint64_t target = 0;
    uint32_t before[2] = {0};
    if (place < sizeof before || place > PATCH_CODE_BYTES - sizeof target)
        return;
    copy_bytes(&target, code + place, sizeof target);
    target += bias;
    copy_bytes(code + place, &target, sizeof target);

    uint8_t *jump = code + place - sizeof before;
    copy_bytes(before, jump, sizeof before);
    if (before[1] == A64_RET_IP0 && a64_reaches((uintptr_t)jump, target))
        copy_bytes(jump, &(uint32_t){a64_branch(A64_B, (uintptr_t)jump, target)}, A64_BYTES);
}

bool arch_patch_prepare(const struct patch *patch, const struct trampoline *trampoline)
{
    (void)patch, (void)trampoline;
    return true;
}

struct change arch_patch_branch(const struct patch *patch, const struct trampoline *trampoline)
{
    enum { PAGE_BITS = 12, IN_PAGE = (1 << PAGE_BITS) - 1 };
    const uint32_t adrp_x16 = 0x90000010;
    const uint32_t add_x16 = 0x91000210;
    const uint32_t br_x16 = 0xd61f0200;
    uintptr_t from = trampoline->origin;
    uintptr_t to = (uintptr_t)trampoline->code;
    if (patch->form != CPU_PATCH_FAR)
        return branch_to(to, from);
    uint32_t pages = (to >> PAGE_BITS) - (from >> PAGE_BITS);
    uint32_t code[] = {adrp_x16 | (pages & 3) << 29 | (pages >> 2 & 0x7ffff) << 5,
                       add_x16 | (to & IN_PAGE) << 10, br_x16};
    return change_of(from, code, sizeof code / sizeof *code);
}

struct change arch_patch_hop(const struct patch *patch, const struct trampoline *trampoline)
{
    return branch_to(trampoline->origin + patch->hop, trampoline->origin);
}

bool arch_names_word(uintptr_t operand, uintptr_t got_slot)
{
    uint32_t load = *(const uint32_t *)operand;
    return a64_is_load(load) && a64_load_offset(load) == got_slot % LEAST_PAGE_BYTES;
}

void arch_fill_veneer(struct arch_veneer *veneer, uintptr_t operand, uintptr_t thunk)
{
    veneer->code[0] =
        a64_load_literal(*(const uint32_t *)operand & A64_REGISTER_MASK, sizeof veneer->code);
    veneer->code[1] = a64_branch(A64_B, (uintptr_t)&veneer->code[1], operand + A64_BYTES);
    veneer->thunk = thunk;
    veneer->operand = operand;
}

struct change arch_use_veneer(const struct arch_veneer *veneer)
{
    return branch_to((uintptr_t)veneer->code, veneer->operand);
}
