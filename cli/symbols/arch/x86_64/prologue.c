// A patch has the first of three forms that fits.
//
//   padding    f: call trampoline      The trampoline jumps to the hook, which returns into f.
//
//   a jump     f: jmp trampoline       The trampoline calls the hook, does what the instructions
//                                      that were there did, and jumps back.
//
//   a hop         jmp trampoline       The same, but the long jump is in a gap between functions
//              f: jmp .-5              nearby. It takes two bytes of f, and so suits one whose
//                                      first label or return address comes sooner than five.
//
// A jump may also cover no-ops that never run: those after a tiny function, and those that an XRay
// sled jumps over. Nothing may land on a byte that is covered, nor on the first, which would count
// as a call. landings.c knows where things land.
#include "symbols/prologue.h"

#include "symbols/arch/x86_64/decoded.h"

enum {
    OPCODE_JUMP = 0xe9,
    OPCODE_INDIRECT = 0xff,
    CALL_BY_DISTANCE = 0x15,
    JUMP_BY_DISTANCE = 0x25,
    DISTANCE_BYTES = 4,
    BRANCH_BYTES = 5,
    HOP_BYTES = 2,
    LANDING_PAD_BYTES = 4,
};

struct assembly {
    struct patch *patch;
    size_t size;
    size_t fixup_count;
};

static void put(struct assembly *it, const void *bytes, size_t size)
{
    memcpy(it->patch->code + it->size, bytes, size);
    it->size += size;
}

// Makes the distance at `place`, in the instruction that has just been put, lead to `target`.
static void aim(struct assembly *it, size_t place, uint64_t target)
{
    memcpy(it->patch->code + place, &(uint32_t){target - it->size}, DISTANCE_BYTES);
    it->patch->fixups[it->fixup_count++] = place;
}

static void put_aimed(struct assembly *it, const uint8_t *opcode, size_t size, uint64_t target)
{
    put(it, opcode, size);
    it->size += DISTANCE_BYTES;
    aim(it, it->size - DISTANCE_BYTES, target);
}

// Where the patch goes: a landing pad stays in place.
static uint64_t patch_address(const struct binary *binary, const struct symbol *function)
{
    struct decoded first;
    bool has_pad =
        decode(binary, function->address, &first) && first.is.mnemonic == ZYDIS_MNEMONIC_ENDBR64;
    return function->address + (has_pad ? LANDING_PAD_BYTES : 0);
}

// False if the code ends too soon.
static bool begin(const struct binary *binary, uint64_t address, bool is_call,
                  struct planned_patch *planned, struct assembly *assembly)
{
    size_t size = 0;
    const uint8_t *bytes = binary_bytes_at(binary, address, &size);
    if (size < BRANCH_BYTES)
        return false;
    *planned = (struct planned_patch){{address, .form = is_call ? CPU_PATCH_CALL : CPU_PATCH_JUMP},
                                      {.address = address}};
    memcpy(planned->patch.old, bytes, BRANCH_BYTES);
    *assembly = (struct assembly){.patch = &planned->patch};
    put(assembly, (uint8_t[]){OPCODE_INDIRECT, is_call ? JUMP_BY_DISTANCE : CALL_BY_DISTANCE}, 2);
    int32_t to_hook = (int32_t)(offsetof(struct trampoline, hook) -
                                offsetof(struct trampoline, code) - 2 - DISTANCE_BYTES);
    put(assembly, &to_hook, sizeof to_hook);
    planned->layout.hook_bytes = is_call ? 0 : assembly->size;
    return true;
}

static uint64_t end_of(const struct symbol *function)
{
    return function->address + function->size_bytes;
}

// The patch must end where an instruction does, or the hook would return into the middle of one.
static bool has_padding(const struct binary *binary, const struct symbol *function,
                        uint64_t address)
{
    struct decoded it;
    size_t size = 0;
    for (; size < BRANCH_BYTES; size += it.is.length)
        if (!decode(binary, address + size, &it) || it.is.mnemonic != ZYDIS_MNEMONIC_NOP)
            return false;
    return size == BRANCH_BYTES && address + size <= end_of(function);
}

// The callee must see the function's own return address, for unwinding. No flag changes.
static void put_return_address(struct assembly *it, uint64_t address)
{
    put_aimed(it, (uint8_t[]){0x50, 0x50, 0x48, 0x8d, 0x05}, 5,
              address);                                          // push %rax twice; lea to %rax
    put(it, (uint8_t[]){0x48, 0x89, 0x44, 0x24, 0x08, 0x58}, 6); // mov %rax, 8(%rsp); pop %rax
}

// False if it would not do the same elsewhere.
static bool move(struct assembly *it, const struct decoded *moved, uint64_t end)
{
    const ZydisDecodedInstruction *is = &moved->is;
    bool is_call = is->mnemonic == ZYDIS_MNEMONIC_CALL;
    bool is_conditional =
        is->meta.category == ZYDIS_CATEGORY_COND_BR && (is->opcode & 0x70) % 0x70 == 0;
    if (is_call)
        put_return_address(it, end);
    if (is->raw.imm[0].is_relative) {
        uint64_t target = end + is->raw.imm[0].value.s;
        if (is_conditional)
            put_aimed(it, (uint8_t[]){0x0f, 0x80 | (is->opcode & 0xf)}, 2, target);
        else
            put_aimed(it, (uint8_t[]){OPCODE_JUMP}, 1, target);
        return is_conditional || is_call || is->mnemonic == ZYDIS_MNEMONIC_JMP;
    }
    size_t start = it->size;
    put(it, moved->bytes, is->length);
    if (is->attributes & ZYDIS_ATTRIB_IS_RELATIVE)
        aim(it, start + is->raw.disp.offset, end + is->raw.disp.value);
    if (is_call) // The same operand, for a jump.
        it->patch->code[start + is->raw.modrm.offset] += JUMP_BY_DISTANCE - CALL_BY_DISTANCE;
    return is->meta.category != ZYDIS_CATEGORY_INTERRUPT && is->mnemonic != ZYDIS_MNEMONIC_UD2 &&
           is->mnemonic != ZYDIS_MNEMONIC_SYSCALL &&
           !(is_call &&
             (is->raw.modrm.reg != 2 || (moved->operands->type == ZYDIS_OPERAND_TYPE_MEMORY &&
                                         moved->operands->mem.base == ZYDIS_REGISTER_RSP)));
}

static bool grows_frame(const struct decoded *it)
{
    const ZydisDecodedOperand *operands = it->operands;
    return it->is.mnemonic == ZYDIS_MNEMONIC_PUSH ||
           (it->is.mnemonic == ZYDIS_MNEMONIC_SUB &&
            operands->type == ZYDIS_OPERAND_TYPE_REGISTER &&
            operands->reg.value == ZYDIS_REGISTER_RSP);
}

// Whether [start, end) has only filling that nothing leads to. What comes before must not run on.
static bool is_unused(const struct prologues *prologues, uint64_t start, uint64_t end)
{
    struct decoded it;
    for (uint64_t at = start; at < end; at += it.is.length)
        if (!decode(prologues->binary, at, &it) ||
            (it.is.mnemonic != ZYDIS_MNEMONIC_NOP && it.is.mnemonic != ZYDIS_MNEMONIC_INT3) ||
            landings_are_possible(&prologues->landings, at))
            return false;
    return !landings_are_certain(&prologues->landings, start, end);
}

// Where the next function starts. The last has no gap after it.
static uint64_t end_of_gap(const struct prologues *prologues, const struct symbol *function)
{
    return function == &VEC_LAST(prologues->functions) ? end_of(function) : function[1].address;
}

// Why the instructions that were moved cannot be covered, or NULL.
static const char *check_landings(const struct prologues *prologues, const struct symbol *function,
                                  const struct patch_layout *layout)
{
    const struct landings *landings = &prologues->landings;
    if (landings_are_certain(landings, function->address, layout->address + layout->moved_bytes))
        return REFUSAL_BRANCH;
    if (landings_are_possible(landings, function->address))
        return REFUSAL_JUMP;
    bool grows = false;
    for (size_t i = layout->step_count; i-- > 0;) {
        uint64_t address = layout->address + layout->steps[i].from;
        struct decoded it;
        grows |= decode(prologues->binary, address, &it) && grows_frame(&it);
        if (landings_are_possible(landings, address) ||
            (i && landings_are_unknown(landings, function, address, grows)))
            return REFUSAL_JUMP;
    }
    return NULL;
}

static void add_step(struct patch_layout *layout, const struct assembly *assembly)
{
    layout->steps[layout->step_count].at = assembly->size;
    layout->steps[layout->step_count++].from = layout->moved_bytes;
}

// Makes room for a jump of `room_bytes`. Gives the reason if it cannot, or else NULL.
static const char *move_prologue(const struct prologues *prologues, const struct symbol *function,
                                 const count_vec *pinned, size_t room_bytes,
                                 struct planned_patch *planned)
{
    uint64_t start = patch_address(prologues->binary, function);
    struct patch_layout *layout = &planned->layout;
    struct assembly assembly;
    if (!begin(prologues->binary, start, false, planned, &assembly))
        return REFUSAL_TOO_SHORT;
    uint64_t end = start;
    struct decoded it;
    do {
        add_step(layout, &assembly);
        if (!decode(prologues->binary, end, &it) || !move(&assembly, &it, end += it.is.length))
            return REFUSAL_IMMOVABLE;
        layout->moved_bytes = end - start;
    } while (end < start + room_bytes && !decoded_leaves(&it) &&
             it.is.mnemonic != ZYDIS_MNEMONIC_CALL);
    if (end > end_of(function) || start + room_bytes > end_of_gap(prologues, function) ||
        (end < start + room_bytes &&
         !(decoded_leaves(&it) && is_unused(prologues, end, start + room_bytes))))
        return REFUSAL_TOO_SHORT;
    if (prologue_is_pinned(pinned, start, end))
        return REFUSAL_PINNED;
    const char *reason = check_landings(prologues, function, layout);
    add_step(layout, &assembly);
    put_aimed(&assembly, (uint8_t[]){OPCODE_JUMP}, 1, end);
    return reason;
}

// Takes room for a long jump from the end of the gap after `before`. The start of the gap is kept
// for that function's own patch.
static bool take_hop_after(struct prologues *prologues, const struct symbol *before,
                           struct planned_patch *planned)
{
    size_t index = before - prologues->functions->items;
    uint8_t *count = VEC_AT(&prologues->hop_counts, index);
    uint64_t gap_end = end_of_gap(prologues, before);
    uint64_t place = gap_end - (uint64_t)(*count + 1) * BRANCH_BYTES;
    int64_t hop = (int64_t)(place - planned->patch.address);
    if (hop < INT8_MIN + HOP_BYTES || hop > INT8_MAX || place < end_of(before) ||
        place < patch_address(prologues->binary, before) + BRANCH_BYTES ||
        prologues->landings.runs_on[index] || !is_unused(prologues, end_of(before), gap_end))
        return false;
    ++*count;
    planned->patch.hop = planned->layout.hop = (int8_t)hop;
    return true;
}

static bool take_hop(struct prologues *prologues, const struct symbol *function,
                     struct planned_patch *planned)
{
    const symbol_vec *all = prologues->functions;
    for (const struct symbol *next = function;
         next > all->items && function->address - next->address <= INT8_MAX; next--)
        if (take_hop_after(prologues, next - 1, planned))
            return true;
    for (const struct symbol *before = function;
         before < all->items + all->count && before->address - function->address <= INT8_MAX;
         before++)
        if (take_hop_after(prologues, before, planned))
            return true;
    return false;
}

const char *prologue_plan(struct prologues *prologues, const struct symbol *function,
                          const count_vec *pinned, struct planned_patch *planned)
{
    const struct binary *binary = prologues->binary;
    uint64_t start = patch_address(binary, function);
    if (has_padding(binary, function, start) &&
        begin(binary, start, true, planned, &(struct assembly){0}))
        return NULL;
    if (!prologue_is_called(prologues, function))
        return REFUSAL_NO_FRAME;
    const char *reason = move_prologue(prologues, function, pinned, BRANCH_BYTES, planned);
    if (reason && !move_prologue(prologues, function, pinned, HOP_BYTES, planned) &&
        take_hop(prologues, function, planned))
        return NULL;
    return reason;
}
