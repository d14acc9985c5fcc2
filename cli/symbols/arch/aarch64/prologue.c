// A patch replaces a function's first instruction after its landing pad with a branch to this:
//
//   nop                        or a branch past the hook, while that is off
//   autiasp                    only if the pad is `paciasp`
//   stp x29, x30, [sp, -16]!   a frame record, in which the hook replaces the link
//   mov x29, sp
//   ldr x30, hook
//   blr x30
//   ldp x29, x30, [sp], 16
//   paciasp                    likewise
//   ...                        what the instruction did
//   b back
//
// Deep inside a very large binary, no free memory is in reach of a branch. There a patch replaces
// three instructions and uses x16, which holds nothing at a function's entry.
//
// A static probe is a no-op, so its own patch is one branch in place of that.
#include "symbols/prologue.h"

#include <gelf.h>

#include "symbols/arch/aarch64/decoded.h"

enum { JUMP_BYTES = 16, NEAR_BYTES = A64_BRANCH_BYTES / 2 };

struct assembly {
    const struct prologues *prologues;
    struct patch *patch;
    size_t size; // It goes on counting when the room is used up.
    size_t fixup_count;
};

static void put(struct assembly *it, uint32_t word)
{
    if (it->size + sizeof word <= sizeof it->patch->code)
        memcpy(it->patch->code + it->size, &word, sizeof word);
    it->size += sizeof word;
}

static void put_address(struct assembly *it, uint64_t address)
{
    it->patch->fixups[it->fixup_count++] = it->size;
    put(it, address);
    put(it, address >> 32);
}

// The runtime makes it a branch if that reaches.
static void put_jump(struct assembly *it, uint64_t target)
{
    put(it, a64_load_literal(A64_IP0, 2 * A64_BYTES));
    put(it, A64_RET_IP0);
    put_address(it, target);
}

static void put_constant(struct assembly *it, unsigned number, uint64_t address)
{
    put(it, a64_load_literal(number, 2 * A64_BYTES));
    put(it, a64_branch(A64_B, 0, A64_BYTES + sizeof address));
    put_address(it, address);
}

// The opposite condition leads past a jump. False if it has no opposite.
static bool put_conditional(struct assembly *it, const struct decoded *moved)
{
    enum { ALWAYS = 14 };
    bool by_flags = moved->word >> 24 == 0x54;
    uint32_t distance_mask = (bits_of(moved->word, 25, 6) == 0x1b ? 0x3fffU : 0x7ffffU) << 5;
    put(it, ((moved->word & ~distance_mask) ^ (by_flags ? 1 : 1U << 24)) |
                (1 + JUMP_BYTES / A64_BYTES) << 5);
    put_jump(it, moved->target);
    return !by_flags || bits_of(moved->word, 0, 4) < ALWAYS;
}

// False for a vector, whose address would have no register.
static bool put_literal_load(struct assembly *it, const struct decoded *moved)
{
    static const uint32_t loads[] = {0xb9400000, 0xf9400000, 0xb9800000}; // ldr w, ldr x, ldrsw
    uint32_t word = moved->word;
    if (bits_of(word, 26, 1) || word >> 30 >= COUNT_OF(loads) || RD(word) == A64_SP)
        return false;
    put_constant(it, RD(word), moved->address + signed_bits_of(word, 5, 19) * A64_BYTES);
    put(it, loads[word >> 30] | RD(word) << 5 | RD(word));
    return true;
}

static void put_call_through(struct assembly *it, size_t word_offset)
{
    put(it, a64_load_literal(
                A64_LR, (int32_t)(word_offset - offsetof(struct trampoline, code) - it->size)));
    put(it, 0xd63f03c0); // blr x30
}

static bool put_probe(struct assembly *it, const struct sdt_site *probe)
{
    put(it, 0xa9bf7bf0);                                       // stp x16, x30, [sp, -16]!
    put(it, 0x52800010 | (probe->function & UINT16_MAX) << 5); // mov w16
    put(it, 0x72a00010 | (probe->function >> 16) << 5);        // movk w16, lsl 16
    put_call_through(it, offsetof(struct trampoline, probe_hook));
    put(it, 0xa8c17bf0); // ldp x16, x30, [sp], 16
    return prologue_add_semaphore(it->patch, probe);
}

// False if it would not do the same elsewhere.
static bool move(struct assembly *it, const struct decoded *moved)
{
    const uint32_t signs_with_pc = 0xd50324ff; // pacm
    uint64_t address = 0;
    const struct sdt_site *probe = prologue_probe_at(it->prologues, moved->address);
    if (probe)
        return moved->word == A64_NOP && put_probe(it, probe);
    if (moved->flow == FLOW_CONDITIONAL)
        return put_conditional(it, moved);
    if ((moved->word & 0x3b000000) == 0x18000000)
        return put_literal_load(it, moved);
    if (moved->flow == FLOW_JUMP && !decoded_is_indirect(moved))
        put_jump(it, moved->target);
    else if (decoded_address(moved, &address))
        put_constant(it, RD(moved->word), address);
    else if (moved->word != A64_NOP)
        put(it, moved->word);
    return moved->flow != FLOW_CALL && moved->flow != FLOW_TRAP && moved->word != signs_with_pc;
}

// `signs` is the instruction that has signed the link, or 0.
static void put_hook(struct assembly *it, uint32_t signs, struct patch_layout *layout)
{
    put(it, A64_NOP);
    if (signs)
        put(it, signs + A64_TO_AUTHENTICATE);
    put(it, 0xa9bf7bfd);
    put(it, 0x910003fd);
    layout->record_start = it->size;
    put_call_through(it, offsetof(struct trampoline, hook));
    put(it, 0xa8c17bfd);
    layout->record_end = it->size;
    if (signs)
        put(it, signs);
    layout->hook_bytes = it->size;
}

static bool is_far_inside(const struct binary *binary, uint64_t address)
{
    uint64_t end = 0;
    GElf_Phdr segment;
    for (int i = 0;
         address - binary->code_start > NEAR_BYTES && gelf_getphdr(binary->elf, i, &segment); i++)
        end = MAX(end, segment.p_vaddr + segment.p_memsz);
    return end > address + NEAR_BYTES;
}

// Why the instructions in [start, end) cannot be covered, or NULL.
static const char *check_landings(const struct landings *landings, const struct symbol *function,
                                  uint64_t start, uint64_t end)
{
    if (landings_are_certain(landings, function->address, end))
        return REFUSAL_BRANCH;
    for (uint64_t at = function->address; at < end; at += A64_BYTES)
        if (landings_are_possible(landings, at) ||
            (at > start && landings_are_unknown(landings, function, at, false)))
            return REFUSAL_JUMP;
    return NULL;
}

static void add_step(struct patch_layout *layout, const struct assembly *assembly, uint64_t address)
{
    layout->steps[layout->step_count].at = assembly->size;
    layout->steps[layout->step_count++].from = address - layout->address;
}

// Fills in the code. Gives the reason if it cannot, or else NULL.
static const char *assemble(const struct prologues *prologues, uint32_t signs, uint64_t end,
                            struct planned_patch *planned)
{
    struct patch_layout *layout = &planned->layout;
    struct assembly assembly = {prologues, .patch = &planned->patch};
    if (planned->patch.is_of_function)
        put_hook(&assembly, signs, layout);
    struct decoded it = {0};
    for (uint64_t at = layout->address; at < end; at += A64_BYTES) {
        add_step(layout, &assembly, at);
        if (!decode(prologues->binary, at, &it) || !move(&assembly, &it) ||
            (planned->patch.form == CPU_PATCH_FAR && effects_of(it.word).writes >> A64_IP0 & 1))
            return REFUSAL_IMMOVABLE;
        layout->moved_bytes +=
            it.word == A64_NOP && !prologue_probe_at(prologues, at) ? 0 : A64_BYTES;
    }
    if (!decoded_leaves(&it)) {
        add_step(layout, &assembly, end);
        put_jump(&assembly, end);
    }
    return assembly.size > sizeof planned->patch.code ? REFUSAL_IMMOVABLE : NULL;
}

const char *prologue_plan(struct prologues *prologues, const struct symbol *function,
                          const count_vec *pinned, struct planned_patch *planned)
{
    const struct binary *binary = prologues->binary;
    struct decoded first = {0};
    decode(binary, function->address, &first);
    uint32_t signs = first.word == A64_PACIASP || first.word == A64_PACIBSP ? first.word : 0;
    bool has_pad = signs || decoded_is_bti(&first);
    uint64_t start = function->address + (has_pad ? A64_BYTES : 0);
    bool is_far = is_far_inside(binary, start);
    uint64_t end = start + (is_far ? CPU_PATCH_BYTES : A64_BYTES);

    size_t size = 0;
    const uint8_t *bytes = binary_bytes_at(binary, start, &size);
    if (size < CPU_PATCH_BYTES || end > function->address + function->size_bytes)
        return REFUSAL_TOO_SHORT;
    *planned = (struct planned_patch){
        {start, .form = is_far ? CPU_PATCH_FAR : CPU_PATCH_JUMP, .is_of_function = true},
        {.address = start}};
    memcpy(planned->patch.old, bytes, CPU_PATCH_BYTES);

    const char *reason = assemble(prologues, signs, end, planned);
    if (!reason && !planned->layout.moved_bytes)
        return NULL;
    if (!prologue_is_called(prologues, function))
        return REFUSAL_NO_FRAME;
    if (prologue_is_pinned(pinned, start, end))
        return REFUSAL_PINNED;
    return reason ? reason : check_landings(&prologues->landings, function, start, end);
}

const char *prologue_plan_probe(struct prologues *prologues, const struct sdt_site *probe,
                                UNUSED const count_vec *pinned, struct planned_patch *planned)
{
    size_t size = 0;
    const uint8_t *bytes = binary_bytes_at(prologues->binary, probe->address, &size);
    if (size < CPU_PATCH_BYTES || is_far_inside(prologues->binary, probe->address))
        return REFUSAL_NO_ROOM;
    *planned = (struct planned_patch){{probe->address, .form = CPU_PATCH_JUMP},
                                      {.address = probe->address}};
    memcpy(planned->patch.old, bytes, CPU_PATCH_BYTES);
    return assemble(prologues, 0, probe->address + A64_BYTES, planned) ? REFUSAL_NO_ROOM : NULL;
}
