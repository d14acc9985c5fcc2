#include "symbols/unwind.h"

#include <libunwind.h>

#include "base/map.h"
#include "symbols/return_slots.h"

// libunwind exports this for remote unwinders, but declares it in no header.
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int search_unwind_table(unw_addr_space_t space, unw_word_t ip, unw_dyn_info_t *table,
                        unw_proc_info_t *info, int needs_unwind_info, void *argument);

enum { FRAME_LIMIT = 4096, WORD_BYTES = sizeof(uint64_t) };

struct known_rules {
    const struct binary *binary;
    struct map by_address; // To an index in `rules`, plus one.
};

struct unwinder {
    unw_addr_space_t space;
    VEC(struct known_rules) binaries;
    VEC(struct frame_rule) rules;
};

struct walk {
    struct unwinder *unwinder;
    struct code_finder code;
    const struct stack_sample *sample;
    uint64_t registers[CPU_REGISTER_COUNT];
    struct unwound_frame frame;
    const struct binary *binary; // Of that frame, or NULL.
    uint64_t bias;
};

static bool read_stack(const struct stack_sample *sample, uint64_t address, uint64_t *word)
{
    uint64_t offset = address - sample->registers[CPU_DWARF_SP];
    if (sample->stack_bytes < WORD_BYTES || offset > sample->stack_bytes - WORD_BYTES)
        return false;
    memcpy(word, sample->stack + offset, WORD_BYTES);
    return true;
}

static int access_memory(UNUSED unw_addr_space_t space, unw_word_t address, unw_word_t *word,
                         int writes, void *opaque)
{
    const struct walk *walk = opaque;
    if (!writes && read_stack(walk->sample, address, word))
        return 0;
    size_t size = 0;
    const uint8_t *bytes =
        walk->binary && !writes ? binary_bytes_at(walk->binary, address - walk->bias, &size) : NULL;
    if (!bytes)
        return -UNW_EINVAL;
    *word = 0;
    memcpy(word, bytes, MIN(size, WORD_BYTES));
    return 0;
}

// A return address may be just past the end of its function.
static uint64_t lookup_address(struct unwound_frame frame)
{
    return frame.address - frame.is_return;
}

static int access_register(UNUSED unw_addr_space_t space, unw_regnum_t number, unw_word_t *word,
                           int writes, void *opaque)
{
    const struct walk *walk = opaque;
    if (writes || number < 0 || number >= CPU_REGISTER_COUNT)
        return -UNW_EBADREG;
    *word = number == CPU_DWARF_IP ? lookup_address(walk->frame) : walk->registers[number];
    return 0;
}

static int find_procedure(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *info,
                          int needs_unwind_info, void *opaque)
{
    const struct walk *walk = opaque;
    uint64_t bias = walk->bias;
    struct frame_index index =
        walk->binary ? binary_frame_index(walk->binary) : (struct frame_index){0};
    if (!index.count ||
        ip - bias - walk->binary->code_start >= walk->binary->code_end - walk->binary->code_start)
        return -UNW_ENOINFO;
    unw_dyn_info_t table = {
        .start_ip = walk->binary->code_start + bias,
        .end_ip = walk->binary->code_end + bias,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti = {.segbase = index.base + bias,
                  .table_len = index.count * 2 * sizeof(int32_t) / sizeof(unw_word_t),
                  .table_data = index.entries + bias},
    };
    return search_unwind_table(space, ip, &table, info, needs_unwind_info, opaque);
}

static void put_nothing(UNUSED unw_addr_space_t space, UNUSED unw_proc_info_t *info,
                        UNUSED void *opaque)
{
}

static int find_no_list(UNUSED unw_addr_space_t space, unw_word_t *address, UNUSED void *opaque)
{
    *address = 0;
    return -UNW_ENOINFO;
}

struct unwinder *unwinder_new(void)
{
    static unw_accessors_t accessors = {
        .find_proc_info = find_procedure,
        .put_unwind_info = put_nothing,
        .get_dyn_info_list_addr = find_no_list,
        .access_mem = access_memory,
        .access_reg = access_register,
    };
    struct unwinder *unwinder = NEW(struct unwinder);
    unwinder->space =
        unw_create_addr_space(&accessors, 0); // It caches nothing, so any process will do.
    return unwinder;
}

void unwinder_free(struct unwinder *unwinder)
{
    if (unwinder->space)
        unw_destroy_addr_space(unwinder->space);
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
    walk->frame = frame;
    walk->binary = walk->code.find(walk->code.context, lookup_address(frame), &walk->bias);
    return walk->binary ? rule_at(walk->unwinder, walk->binary, lookup_address(frame) - walk->bias)
                        : (struct frame_rule){0};
}

static bool step_simply(struct walk *walk, struct frame_rule rule)
{
    uint64_t *registers = walk->registers;
    uint64_t slot =
        registers[rule.base == SLOT_FROM_FP ? CPU_DWARF_FP : CPU_DWARF_SP] + rule.slot_offset;
    if (slot < registers[CPU_DWARF_SP] || !read_stack(walk->sample, slot, &registers[CPU_DWARF_IP]))
        return false;
    // An epilogue may have popped it, so that it is below the copy and back in its register.
    if (rule.fp_offset)
        read_stack(walk->sample, slot + WORD_BYTES + rule.fp_offset, &registers[CPU_DWARF_FP]);
    registers[CPU_DWARF_SP] = slot + WORD_BYTES;
    return true;
}

static bool step_with_libunwind(struct walk *walk)
{
    unw_cursor_t cursor;
    if (!walk->unwinder->space || unw_init_remote(&cursor, walk->unwinder->space, walk) != 0 ||
        unw_step(&cursor) <= 0)
        return false;
    uint64_t registers[CPU_REGISTER_COUNT] = {0};
    for (int number = 0; number < CPU_REGISTER_COUNT; number++)
        if (unw_get_reg(&cursor, number, &registers[number]) != 0)
            registers[number] = walk->registers[number];
    bool has_moved = registers[CPU_DWARF_SP] > walk->registers[CPU_DWARF_SP];
    memcpy(walk->registers, registers, sizeof registers);
    return has_moved;
}

static bool is_chained(struct frame_rule rule)
{
    return rule.base == SLOT_FROM_FP && rule.slot_offset == WORD_BYTES &&
           rule.fp_offset == -2 * WORD_BYTES;
}

// The kernel's walk is of use if it came by the frame at which the copy ends.
static bool follow_chain(struct walk *walk, struct frame_rule rule, unwound_vec *frames)
{
    const struct stack_sample *sample = walk->sample;
    size_t index = 0;
    for (uint64_t fp = sample->registers[CPU_DWARF_FP]; fp != walk->registers[CPU_DWARF_FP];
         index++)
        if (index == sample->chain_count || !read_stack(sample, fp, &fp))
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
    struct walk walk = {.unwinder = unwinder, .code = code, .sample = sample};
    memcpy(walk.registers, sample->registers, sizeof walk.registers);
    frames->count = 0;
    for (bool is_return = false; frames->count < FRAME_LIMIT;) {
        struct frame_rule rule =
            enter_frame(&walk, (struct unwound_frame){walk.registers[CPU_DWARF_IP], is_return});
        if (!rule.is_signal || !frames->count)
            VEC_PUSH(frames, walk.frame);
        if (rule.is_outermost)
            return true;
        if (rule.base == SLOT_UNKNOWN ? !step_with_libunwind(&walk) : !step_simply(&walk, rule))
            return follow_chain(&walk, rule, frames);
        if (!walk.registers[CPU_DWARF_IP])
            return true;
        is_return = !rule.is_signal;
    }
    return false;
}
