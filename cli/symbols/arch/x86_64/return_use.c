// A function reads its return address if it loads from where the frame table says that is.
//
// The frame table does not tell whether there is one: assembly gets the entry of a called function
// by default, as glibc's __start_context does. Code that is entered by a return or a jump shows
// itself in another way. It has no `ret`, and begins with something that no callee could do:
//
//   mov %rbx, %rsp              takes a value from a register that belongs to the caller
//   pop %rdi                    takes one from the stack
//   call *%rax                  calls with a stack that only a call would have misaligned
//   mov $15, %eax; syscall      returns from a signal handler
#include "symbols/return_uses.h"

#include <sys/syscall.h>

#include "symbols/arch/x86_64/decoded.h"
#include "symbols/return_slots.h"

// SLOT_FROM_SP or SLOT_FROM_FP if it loads a word at a fixed distance from that; else SLOT_UNKNOWN.
static unsigned base_of_load(const ZydisDecodedInstruction *is)
{
    enum { OF_REGISTER = 3, HAS_SIB = 4, NO_INDEX = 4, SP = 4, FP = 5, STORE = 0x89 };
    if (!(is->attributes & ZYDIS_ATTRIB_HAS_MODRM) || is->raw.modrm.mod == OF_REGISTER ||
        is->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY || is->raw.rex.B || is->raw.rex.X ||
        is->attributes & ZYDIS_ATTRIB_HAS_LOCK || is->opcode == STORE ||
        is->mnemonic == ZYDIS_MNEMONIC_LEA || is->mnemonic == ZYDIS_MNEMONIC_NOP)
        return SLOT_UNKNOWN;
    if (is->raw.modrm.rm == HAS_SIB && is->raw.sib.base == SP && is->raw.sib.index == NO_INDEX)
        return SLOT_FROM_SP;
    return is->raw.modrm.rm == FP && is->raw.modrm.mod ? SLOT_FROM_FP : SLOT_UNKNOWN;
}

static bool sets_frame_pointer(const struct decoded *it)
{
    static const uint8_t code[] = {0x48, 0x89, 0xe5}; // mov %rsp, %rbp
    return it->is.length == sizeof code && memcmp(it->bytes, code, sizeof code) == 0;
}

// `rule` is the latest that was looked up in this function.
static bool loads_slot(const struct binary *binary, const struct sweep *sweep,
                       bool has_frame_pointer, struct frame_rule *rule)
{
    unsigned base = base_of_load(&sweep->it.is);
    int64_t offset = sweep->it.is.raw.disp.value;
    if (base == SLOT_UNKNOWN || offset < 0 || offset % sizeof(uint64_t))
        return false;
    if (sweep->address >= rule->end)
        *rule = return_slots_frame_rule(binary, sweep->address);
    // A frame that gcc has realigned has a copy in the usual place, as has one without a table.
    if (rule->base == SLOT_UNKNOWN)
        return has_frame_pointer && base == SLOT_FROM_FP && offset == sizeof(uint64_t);
    return rule->base == base && rule->slot_offset == offset;
}

void return_use_read(struct return_uses *uses, const struct symbol *function,
                     struct return_use *use)
{
    struct frame_rule rule = {0};
    // Assembly often has no rules for its pushes, so the table cannot tell what a pop takes.
    bool has_pushed = false;
    bool has_frame_pointer = false;
    for (struct sweep sweep = sweep_of(uses->binary, function, false); sweep_next(&sweep);) {
        ZydisMnemonic mnemonic = sweep.it.is.mnemonic;
        uint64_t target = decoded_target(&sweep.it, sweep.end);
        if (target && mnemonic != ZYDIS_MNEMONIC_CALL)
            return_uses_note_jump(uses, function, target);
        has_pushed |= sweep.it.is.meta.category == ZYDIS_CATEGORY_PUSH ||
                      mnemonic == ZYDIS_MNEMONIC_SUB || mnemonic == ZYDIS_MNEMONIC_CALL;
        if (mnemonic == ZYDIS_MNEMONIC_POP && !has_pushed) {
            rule = return_slots_frame_rule(uses->binary, sweep.address);
            use->reads |= rule.base == SLOT_FROM_SP && !rule.slot_offset;
        }
        has_frame_pointer |= sets_frame_pointer(&sweep.it);
        use->reads |= loads_slot(uses->binary, &sweep, has_frame_pointer, &rule);
        use->returns |= mnemonic == ZYDIS_MNEMONIC_RET;
    }
}

static bool saves(const struct decoded *it, ZydisRegister whole)
{
    const ZydisDecodedOperand *from = &it->operands[it->is.mnemonic == ZYDIS_MNEMONIC_MOV];
    bool stores =
        it->is.mnemonic == ZYDIS_MNEMONIC_PUSH ||
        (it->is.mnemonic == ZYDIS_MNEMONIC_MOV && it->operands->type == ZYDIS_OPERAND_TYPE_MEMORY);
    return stores && from->type == ZYDIS_OPERAND_TYPE_REGISTER && from->reg.value == whole;
}

// `owned` has a bit for each register that the function has saved or set.
static bool takes_callers_register(const struct decoded *it, unsigned *owned)
{
    for (ZydisRegister whole = ZYDIS_REGISTER_RAX; whole <= ZYDIS_REGISTER_R15; whole++) {
        unsigned bit = 1U << (whole - ZYDIS_REGISTER_RAX);
        unsigned actions =
            register_survives_calls(whole) && !(*owned & bit) ? decoded_uses(it, whole) : 0;
        if (actions & ZYDIS_OPERAND_ACTION_MASK_READ && !saves(it, whole))
            return true;
        *owned |= actions ? bit : 0;
    }
    return false;
}

static bool asks_for_sigreturn(const struct decoded *it)
{
    return it->is.mnemonic == ZYDIS_MNEMONIC_MOV && it->is.raw.imm[0].value.u == SYS_rt_sigreturn &&
           decoded_uses(it, ZYDIS_REGISTER_RAX) == ZYDIS_OPERAND_ACTION_WRITE;
}

// gcc leaves the stack misaligned for a direct call of a leaf that it knows, and goes on after it.
static bool is_first_call_of_stack(struct sweep *sweep)
{
    return !decoded_target(&sweep->it, sweep->end) || !sweep_next(sweep) ||
           decoded_is_trap(&sweep->it);
}

bool return_use_begins_uncalled(const struct binary *binary, const struct symbol *function)
{
    unsigned owned = 0;
    bool has_frame = false;
    bool is_sigreturn = false;
    for (struct sweep sweep = sweep_of(binary, function, true); sweep_next(&sweep);) {
        const struct decoded *it = &sweep.it;
        ZydisMnemonic mnemonic = it->is.mnemonic;
        if (mnemonic == ZYDIS_MNEMONIC_NOP) // Its operands are not used.
            continue;
        if (takes_callers_register(it, &owned) || (mnemonic == ZYDIS_MNEMONIC_POP && !has_frame) ||
            (mnemonic == ZYDIS_MNEMONIC_SYSCALL && is_sigreturn))
            return true;
        if (mnemonic == ZYDIS_MNEMONIC_CALL)
            return !has_frame && is_first_call_of_stack(&sweep);
        if (decoded_leaves(it) || decoded_is_trap(it))
            break;
        has_frame |= (decoded_uses(it, ZYDIS_REGISTER_RSP) & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
        is_sigreturn = asks_for_sigreturn(it);
    }
    return false;
}
