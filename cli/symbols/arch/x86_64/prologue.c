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
//
// A static probe is a no-op of one byte, anywhere in a function. Its jump covers that and the
// instructions after it, or starts at one before it. Where labels or calls leave no room even for a
// hop, the patch is a pun: the no-op becomes the jump's opcode, and the next four bytes, unchanged,
// are its distance. The runtime then needs the page that this happens to lead to.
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
    const struct prologues *prologues;
    struct patch *patch;
    size_t size; // It goes on counting when the room is used up.
    size_t fixup_count;
};

static void put(struct assembly *it, const void *bytes, size_t size)
{
    if (it->size + size <= PATCH_CODE_BYTES)
        memcpy(it->patch->code + it->size, bytes, size);
    it->size += size;
}

// Makes the distance at `place`, in the instruction that has just been put, lead to `target`.
static void aim(struct assembly *it, size_t place, uint64_t target)
{
    if (it->size > PATCH_CODE_BYTES)
        return;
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

// Calls or jumps through a word of the trampoline.
static void put_through(struct assembly *it, uint8_t how, size_t word_offset)
{
    put(it, (uint8_t[]){OPCODE_INDIRECT, how}, 2);
    int32_t distance =
        (int32_t)(word_offset - offsetof(struct trampoline, code) - it->size - DISTANCE_BYTES);
    put(it, &distance, sizeof distance);
}

// False if the code ends too soon.
static bool begin(const struct prologues *prologues, uint64_t address, enum cpu_patch_form form,
                  struct planned_patch *planned, struct assembly *assembly)
{
    size_t size = 0;
    const uint8_t *bytes = binary_bytes_at(prologues->binary, address, &size);
    if (size < BRANCH_BYTES)
        return false;
    *planned = (struct planned_patch){{address, .form = form}, {.address = address}};
    memcpy(planned->patch.old, bytes, BRANCH_BYTES);
    *assembly = (struct assembly){prologues, .patch = &planned->patch};
    return true;
}

static void put_hook(struct assembly *it, struct patch_layout *layout)
{
    bool is_call = it->patch->form == CPU_PATCH_CALL;
    put_through(it, is_call ? JUMP_BY_DISTANCE : CALL_BY_DISTANCE,
                offsetof(struct trampoline, hook));
    it->patch->is_of_function = true;
    layout->hook_bytes = is_call ? 0 : it->size;
}

static bool put_probe(struct assembly *it, const struct sdt_site *probe)
{
    put(it, (uint8_t[]){0x48, 0x8d, 0x64, 0x24, 0x80, 0x68}, 6); // lea -128(%rsp), %rsp; push
    put(it, &probe->function, sizeof probe->function);
    put_through(it, CALL_BY_DISTANCE, offsetof(struct trampoline, probe_hook));
    return prologue_add_semaphore(it->patch, probe);
}

static uint64_t end_of(const struct symbol *function)
{
    return function->address + function->size_bytes;
}

// The patch must end where an instruction does, or the hook would return into the middle of one.
static bool has_padding(const struct prologues *prologues, const struct symbol *function,
                        uint64_t address)
{
    struct decoded it;
    size_t size = 0;
    for (; size < BRANCH_BYTES; size += it.is.length)
        if (!decode(prologues->binary, address + size, &it) ||
            it.is.mnemonic != ZYDIS_MNEMONIC_NOP || prologue_probe_at(prologues, address + size))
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
    const struct sdt_site *probe = prologue_probe_at(it->prologues, end - is->length);
    if (probe)
        return is->mnemonic == ZYDIS_MNEMONIC_NOP && put_probe(it, probe);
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
    if (is_call && it->size <= PATCH_CODE_BYTES) // The same operand, for a jump.
        it->patch->code[start + is->raw.modrm.offset] += JUMP_BY_DISTANCE - CALL_BY_DISTANCE;
    return is->meta.category != ZYDIS_CATEGORY_INTERRUPT && is->mnemonic != ZYDIS_MNEMONIC_UD2 &&
           is->mnemonic != ZYDIS_MNEMONIC_SYSCALL && is->mnemonic != ZYDIS_MNEMONIC_ENDBR64 &&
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
    for (size_t i = layout->step_count - 1; i-- > 0;) { // The last is the jump back.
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

// Moves instructions until `room_bytes` are free, and adds the jump back. Gives the reason if it
// cannot, or else NULL.
static const char *make_room(struct assembly *assembly, const struct symbol *function,
                             const count_vec *pinned, size_t room_bytes,
                             struct patch_layout *layout)
{
    const struct prologues *prologues = assembly->prologues;
    uint64_t start = layout->address;
    uint64_t end = start;
    struct decoded it;
    do {
        if (layout->step_count + 1U == COUNT_OF(layout->steps))
            return REFUSAL_IMMOVABLE;
        add_step(layout, assembly);
        if (!decode(prologues->binary, end, &it) || !move(assembly, &it, end += it.is.length))
            return REFUSAL_IMMOVABLE;
        layout->moved_bytes = end - start;
    } while (end < start + room_bytes && !decoded_leaves(&it) &&
             it.is.mnemonic != ZYDIS_MNEMONIC_CALL);

    if (end > end_of(function) || start + room_bytes > end_of_gap(prologues, function) ||
        (end < start + room_bytes &&
         !(decoded_leaves(&it) && is_unused(prologues, end, start + room_bytes))))
        return REFUSAL_TOO_SHORT;
    if (prologue_is_pinned(pinned, start, MAX(end, start + room_bytes)))
        return REFUSAL_PINNED;
    add_step(layout, assembly);
    put_aimed(assembly, (uint8_t[]){OPCODE_JUMP}, 1, end);
    return assembly->size > PATCH_CODE_BYTES ? REFUSAL_IMMOVABLE : NULL;
}

// The same at the start of a function, for a jump of `room_bytes`.
static const char *move_prologue(const struct prologues *prologues, const struct symbol *function,
                                 const count_vec *pinned, size_t room_bytes,
                                 struct planned_patch *planned)
{
    struct assembly assembly;
    if (!begin(prologues, patch_address(prologues->binary, function), CPU_PATCH_JUMP, planned,
               &assembly))
        return REFUSAL_TOO_SHORT;
    put_hook(&assembly, &planned->layout);
    const char *reason = make_room(&assembly, function, pinned, room_bytes, &planned->layout);
    return reason ? reason : check_landings(prologues, function, &planned->layout);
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
    uint64_t start = patch_address(prologues->binary, function);
    struct assembly assembly;
    if (has_padding(prologues, function, start) &&
        begin(prologues, start, CPU_PATCH_CALL, planned, &assembly)) {
        put_hook(&assembly, &planned->layout);
        return NULL;
    }
    if (!prologue_is_called(prologues, function))
        return REFUSAL_NO_FRAME;
    const char *reason = move_prologue(prologues, function, pinned, BRANCH_BYTES, planned);
    if (reason && !move_prologue(prologues, function, pinned, HOP_BYTES, planned) &&
        take_hop(prologues, function, planned))
        return NULL;
    return reason;
}

// Whether the instructions from `start` on can make way for a jump, and have the probe among them.
static bool cover_probe(const struct prologues *prologues, const struct symbol *function,
                        uint64_t start, uint64_t probe, const count_vec *pinned, size_t room_bytes,
                        struct planned_patch *planned)
{
    struct assembly assembly;
    const struct patch_layout *layout = &planned->layout;
    if (!begin(prologues, start, CPU_PATCH_JUMP, planned, &assembly) ||
        make_room(&assembly, function, pinned, MAX(room_bytes, probe + 1 - start),
                  &planned->layout) ||
        start + layout->moved_bytes <= probe ||
        landings_are_certain(&prologues->landings, start + 1, start + layout->moved_bytes))
        return false;
    for (size_t i = 1; i + 1 < layout->step_count; i++)
        if (landings_are_possible(&prologues->landings, start + layout->steps[i].from) ||
            landings_are_unknown(&prologues->landings, function, start + layout->steps[i].from,
                                 false))
            return false;
    return true;
}

const char *prologue_plan_probe(struct prologues *prologues, const struct sdt_site *probe,
                                const count_vec *pinned, struct planned_patch *planned)
{
    enum { MOST_BEFORE = 4 };
    const struct symbol *function = symbols_find(prologues->functions, probe->address);
    if (!function)
        return "in no known function";
    prologue_find_landings(prologues);

    uint64_t starts[MOST_BEFORE + 1] = {0}; // The latest first.
    struct sweep sweep = sweep_of(prologues->binary, function, false);
    while (sweep.end <= probe->address && sweep_next(&sweep)) {
        memmove(starts + 1, starts, MOST_BEFORE * sizeof *starts);
        starts[0] = sweep.address;
    }
    size_t count = 0;
    while (*starts == probe->address && count < COUNT_OF(starts) && starts[count])
        count++;
    for (size_t i = 0; i < count; i++)
        if (cover_probe(prologues, function, starts[i], probe->address, pinned, BRANCH_BYTES,
                        planned))
            return NULL;
    for (size_t i = 0; i < count; i++)
        if (cover_probe(prologues, function, starts[i], probe->address, pinned, HOP_BYTES,
                        planned) &&
            take_hop(prologues, function, planned) &&
            !prologue_is_pinned(pinned, starts[i] + planned->patch.hop,
                                starts[i] + planned->patch.hop + BRANCH_BYTES))
            return NULL;

    struct assembly assembly;
    return !prologue_is_pinned(pinned, probe->address, probe->address + BRANCH_BYTES) &&
                   begin(prologues, probe->address, CPU_PATCH_PUN, planned, &assembly) &&
                   !make_room(&assembly, function, pinned, 1, &planned->layout)
               ? NULL
               : REFUSAL_NO_ROOM;
}
