// Padding becomes a call of the hook. Anything else becomes a jump to a trampoline, which calls the
// hook, does what the instructions that were there did, and jumps back.
#include "symbols/prologue.h"

#include "symbols/arch/x86_64/decoded.h"
#include "symbols/return_slots.h"

enum {
    OPCODE_JUMP = 0xe9,
    OPCODE_INDIRECT = 0xff,
    CALL_BY_DISTANCE = 0x15,
    JUMP_BY_DISTANCE = 0x25,
    DISTANCE_BYTES = 4
};

static int compare_targets(const void *a, const void *b, UNUSED void *unused)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static bool is_cold_part(const struct symbol *function)
{
    return function->name && strstr(function->name, ".cold");
}

// Gives whether the function is opaque.
static bool survey_function(struct branch_survey *survey, const struct binary *binary,
                            const symbol_vec *functions, const struct symbol *function)
{
    size_t size = 0;
    const uint8_t *bytes = binary_bytes_at(binary, function->address, &size);
    size = MIN(size, function->size_bytes);
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecodedInstruction it;
    bool is_opaque = false;
    for (size_t at = 0; at < size; at += it.length) {
        if (!ZYAN_SUCCESS(
                ZydisDecoderDecodeInstruction(&decoder, NULL, bytes + at, size - at, &it)))
            return true;
        is_opaque |=
            it.mnemonic == ZYDIS_MNEMONIC_JMP && !(it.attributes & ZYDIS_ATTRIB_IS_RELATIVE);
        if (!it.raw.imm[0].is_relative)
            continue;
        uint64_t target = function->address + at + it.length + it.raw.imm[0].value.s;
        const struct symbol *reached = symbols_find(functions, target);
        bool is_call = reached && reached->address == target &&
                       (it.mnemonic == ZYDIS_MNEMONIC_CALL || reached != function);
        if (reached && !is_call && target - reached->address < 2 * ZYDIS_MAX_INSTRUCTION_LENGTH)
            VEC_PUSH(&survey->targets, target);
    }
    return is_opaque;
}

void branch_survey_init(struct branch_survey *survey, const struct binary *binary,
                        const symbol_vec *functions)
{
    *survey = (struct branch_survey){.is_opaque = NEW_ARRAY(bool, functions->count)};
    VEC_EACH(function, functions)
        survey->is_opaque[function - functions->items] =
            survey_function(survey, binary, functions, function);
    VEC_SORT(&survey->targets, compare_targets, NULL);
}

void branch_survey_fini(struct branch_survey *survey)
{
    vec_fini(&survey->targets);
    free(survey->is_opaque);
}

static bool is_target(const struct branch_survey *survey, uint64_t start, uint64_t end)
{
    size_t first = PARTITION_POINT(i, 0, survey->targets.count, survey->targets.items[i] < start);
    return first < survey->targets.count && survey->targets.items[first] < end;
}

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

// Leaves a landing pad in place. False if the function is too short.
static bool begin(const struct binary *binary, const struct symbol *function, bool is_call,
                  struct patch *patch, struct assembly *assembly)
{
    struct decoded first;
    *patch = (struct patch){function->address, .is_call = is_call};
    if (!decode(binary, function->address, &first))
        return false;
    size_t skipped = first.is.mnemonic == ZYDIS_MNEMONIC_ENDBR64 ? first.is.length : 0;
    size_t size = 0;
    const uint8_t *bytes = binary_bytes_at(binary, patch->address += skipped, &size);
    if (function->size_bytes < skipped + sizeof patch->old || size < sizeof patch->old)
        return false;
    memcpy(patch->old, bytes, sizeof patch->old);
    *assembly = (struct assembly){.patch = patch};
    put(assembly, (uint8_t[]){OPCODE_INDIRECT, is_call ? JUMP_BY_DISTANCE : CALL_BY_DISTANCE}, 2);
    int32_t to_hook = (int32_t)(offsetof(struct trampoline, hook) -
                                offsetof(struct trampoline, code) - 2 - DISTANCE_BYTES);
    put(assembly, &to_hook, sizeof to_hook);
    return true;
}

// The patch must end where an instruction does, or the hook would return into the middle of one.
bool prologue_patch_padding(const struct binary *binary, const struct symbol *function,
                            struct patch *patch)
{
    struct decoded it;
    size_t size = 0;
    if (is_cold_part(function) || !begin(binary, function, true, patch, &(struct assembly){0}))
        return false;
    for (; size < sizeof patch->old; size += it.is.length)
        if (!decode(binary, patch->address + size, &it) || it.is.mnemonic != ZYDIS_MNEMONIC_NOP)
            return false;
    return size == sizeof patch->old;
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

// No label lies before such an instruction, as each label has the whole frame.
static bool makes_frame(const struct decoded *it)
{
    const ZydisDecodedOperand *operands = it->operands;
    return it->is.mnemonic == ZYDIS_MNEMONIC_PUSH ||
           (it->is.mnemonic == ZYDIS_MNEMONIC_SUB &&
            operands->type == ZYDIS_OPERAND_TYPE_REGISTER &&
            operands->reg.value == ZYDIS_REGISTER_RSP);
}

static bool goes_on(const struct decoded *it)
{
    ZydisInstructionCategory category = it->is.meta.category;
    return category != ZYDIS_CATEGORY_RET && category != ZYDIS_CATEGORY_UNCOND_BR &&
           category != ZYDIS_CATEGORY_CALL;
}

const char *prologue_patch_code(const struct binary *binary, const struct symbol *function,
                                const struct branch_survey *survey, bool is_opaque,
                                struct patch *patch)
{
    struct frame_rule rule = return_slots_frame_rule(binary, function->address);
    struct assembly assembly;
    if (is_cold_part(function))
        return "a .cold part";
    if (!begin(binary, function, false, patch, &assembly))
        return "too short";
    if (rule.base != SLOT_FROM_SP || rule.slot_offset)
        return "no frame information to show that it is called";
    uint64_t end = patch->address;
    size_t count = 0;
    struct decoded it;
    do {
        if (!decode(binary, end, &it) || !move(&assembly, &it, end += it.is.length))
            return "an instruction in the prologue that cannot be moved";
        count += it.is.mnemonic != ZYDIS_MNEMONIC_NOP;
    } while (end < patch->address + sizeof patch->old && goes_on(&it));
    if (end < patch->address + sizeof patch->old || end > function->address + function->size_bytes)
        return "too short";
    if (is_target(survey, function->address, end))
        return "a branch into the prologue";
    if (is_opaque && count > 1 && !makes_frame(&it))
        return "an indirect jump that might lead into the prologue";
    put_aimed(&assembly, (uint8_t[]){OPCODE_JUMP}, 1, end);
    return NULL;
}
