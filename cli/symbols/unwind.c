#include "symbols/unwind.h"

#include "base/map.h"
#include "symbols/frame_step.h"
#include "symbols/return_slots.h"

enum { FRAME_LIMIT = 4096, WORD_BYTES = sizeof(uint64_t) };

struct known_rules {
    const struct binary *binary;
    struct map by_address; // To an index in `rules`, plus one.
};

struct unwinder {
    VEC(struct known_rules) binaries;
    VEC(struct frame_rule) rules;
};

struct walk {
    struct unwinder *unwinder;
    struct code_finder code;
    const struct stack_sample *sample;
    struct stack_copy stack;
    uint64_t registers[CPU_REGISTER_COUNT];
    struct unwound_frame frame;
    const struct binary *binary; // Of that frame, or NULL.
    uint64_t bias;
};

// A return address may be just past the end of its function.
static uint64_t lookup_address(struct unwound_frame frame)
{
    return frame.address - frame.is_return;
}

struct unwinder *unwinder_new(void)
{
    return NEW(struct unwinder);
}

void unwinder_free(struct unwinder *unwinder)
{
    VEC_EACH(known, &unwinder->binaries)
        map_fini(&known->by_address);
    vec_fini(&unwinder->binaries);
    vec_fini(&unwinder->rules);
    free(unwinder);
}

static struct frame_rule rule_at(struct unwinder *unwinder, const struct binary *binary,
                                 uint64_t address)
{
    size_t index = 0;
    while (index < unwinder->binaries.count && unwinder->binaries.items[index].binary != binary)
        index++;
    struct known_rules *known = VEC_AT(&unwinder->binaries, index);
    known->binary = binary;
    uint32_t found = map_get(&known->by_address, address);
    if (!found) {
        VEC_PUSH(&unwinder->rules, return_slots_frame_rule(binary, address));
        map_put(&known->by_address, address, found = unwinder->rules.count);
    }
    return unwinder->rules.items[found - 1];
}

static struct frame_rule enter_frame(struct walk *walk, struct unwound_frame frame)
{
    frame.address = cpu_unsigned_address(frame.address);
    walk->frame = frame;
    walk->binary = walk->code.find(walk->code.context, lookup_address(frame), &walk->bias);
    return walk->binary ? rule_at(walk->unwinder, walk->binary, lookup_address(frame) - walk->bias)
                        : (struct frame_rule){0};
}

static bool step_simply(struct walk *walk, struct frame_rule rule)
{
    uint64_t *registers = walk->registers;
    uint64_t cfa = registers[rule.base == SLOT_FROM_FP ? CPU_DWARF_FP : CPU_DWARF_SP] +
                   rule.slot_offset + WORD_BYTES;
    // A call leaves nothing of its caller's in the link register.
    if (rule.link_offset ? cfa <= registers[CPU_DWARF_SP] ||
                               !stack_copy_read(&walk->stack, cfa + rule.link_offset,
                                                &registers[CPU_DWARF_RETURN])
                         : walk->frame.is_return)
        return false;
    // An epilogue may have popped it, so that it is below the copy and back in its register.
    if (rule.fp_offset)
        stack_copy_read(&walk->stack, cfa + rule.fp_offset, &registers[CPU_DWARF_FP]);
    registers[CPU_DWARF_IP] = registers[CPU_DWARF_RETURN];
    registers[CPU_DWARF_SP] = cfa;
    return true;
}

// Code without a rule is generated, or built without a frame table, or a PLT of lld's or mold's.
static bool step_slowly(struct walk *walk)
{
    enum { LARGEST_GUESSED_FRAME_BYTES = 1 << 14 };
    uint64_t *registers = walk->registers;
    uint64_t address = lookup_address(walk->frame) - walk->bias;
    enum frame_step step =
        walk->binary ? frame_step(walk->binary, address, &walk->stack, registers) : STEP_NO_RULE;
    if (step != STEP_NO_RULE)
        return step == STEP_TAKEN;
    if (walk->binary && !walk->frame.is_return && binary_is_in_plt(walk->binary, address))
        return step_simply(walk, FRAME_RULE_AT_ENTRY);
    return registers[CPU_DWARF_FP] - registers[CPU_DWARF_SP] <= LARGEST_GUESSED_FRAME_BYTES &&
           step_simply(walk, (struct frame_rule){.base = SLOT_FROM_FP,
                                                 .slot_offset = WORD_BYTES,
                                                 .link_offset = -WORD_BYTES,
                                                 .fp_offset = -2 * WORD_BYTES});
}

// A record is an address further up the stack, or a small number at the last, and then one in code.
static uint64_t guess_fp(const struct walk *walk)
{
    enum { SMALL = 1 << 12, LARGEST_FRAME_BYTES = 1 << 20 };
    uint64_t caller_fp;
    uint64_t link;
    for (uint64_t at = walk->registers[CPU_DWARF_SP];
         stack_copy_read(&walk->stack, at, &caller_fp) &&
         stack_copy_read(&walk->stack, at + WORD_BYTES, &link);
         at += 2 * (uint64_t)WORD_BYTES)
        if ((caller_fp < SMALL || caller_fp - at - 1 < LARGEST_FRAME_BYTES) &&
            walk->code.find(walk->code.context, cpu_unsigned_address(link), &(uint64_t){0}))
            return at;
    return 0;
}

// With a link register, the frame pointer is set even where the rule does not go by it.
static bool is_chained(struct frame_rule rule)
{
    return rule.fp_offset == rule.link_offset - WORD_BYTES &&
           (CPU_HAS_LINK_REGISTER || (rule.base == SLOT_FROM_FP && rule.slot_offset == WORD_BYTES));
}

// The kernel's walk is of use if it came by the frame at which the copy ends.
static bool follow_chain(struct walk *walk, struct frame_rule rule, unwound_vec *frames)
{
    const struct stack_sample *sample = walk->sample;
    size_t index = 0;
    for (uint64_t fp = sample->registers[CPU_DWARF_FP]; fp != walk->registers[CPU_DWARF_FP];
         index++)
        if (index == sample->chain_count || !stack_copy_read(&walk->stack, fp, &fp))
            return false;
    for (; index < sample->chain_count && is_chained(rule); index++) {
        rule = enter_frame(walk, (struct unwound_frame){sample->chain[index], true});
        VEC_PUSH(frames, walk->frame);
    }
    return rule.is_outermost;
}

bool unwind(struct unwinder *unwinder, struct code_finder code, const struct stack_sample *sample,
            unwound_vec *frames)
{
    struct walk walk = {.unwinder = unwinder,
                        .code = code,
                        .sample = sample,
                        .stack = {.start = sample->registers[CPU_DWARF_SP],
                                  .bytes = sample->stack,
                                  .size_bytes = sample->stack_bytes}};
    memcpy(walk.registers, sample->registers, sizeof walk.registers);
    frames->count = 0;
    for (bool is_return = false; frames->count < FRAME_LIMIT;) {
        struct frame_rule rule =
            enter_frame(&walk, (struct unwound_frame){walk.registers[CPU_DWARF_IP], is_return});
        if (!rule.is_signal || !frames->count)
            VEC_PUSH(frames, walk.frame);
        if (rule.is_outermost)
            return true;
        if (sample->lacks_fp && rule.base != SLOT_FROM_SP && !walk.registers[CPU_DWARF_FP])
            walk.registers[CPU_DWARF_FP] = guess_fp(&walk);
        if (rule.base == SLOT_UNKNOWN ? !step_slowly(&walk) : !step_simply(&walk, rule))
            return follow_chain(&walk, rule, frames);
        if (!walk.registers[CPU_DWARF_IP])
            return true;
        is_return = !rule.is_signal;
    }
    return false;
}
