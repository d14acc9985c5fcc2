// A patch replaces several instructions, so nothing may land between them. Where a jump through a
// register goes cannot be read from the jump, but its target had to come from somewhere:
//
//   the source              the binary has                         found by
//   goto, loops             a direct branch                        survey.c
//   an alternative entry    a symbol                               note_symbols()
//   switch, -fno-pic        a table of addresses                   note_pointers()
//   &&label in data         an address, or a relocation's addend   note_pointers()
//   switch, -fpic           a table of distances from itself       survey.c
//   &&label in code         an instruction has it                  survey.c
//   &&a - &&b, assembly     nothing                                (a blind jump)
//
// No table's size is known, and any number may look like an address, so these err towards too many
// landings. That costs a function its patch at worst.
//
// A blind jump may go to any label of its function. But an instruction always runs with the same
// frame, so the jump cannot land where the frame table shows another than its own.
#include "symbols/landings.h"

#include <elfutils/libdwfl.h>

void landings_mark(const struct landings *landings, uint8_t *bits, uint64_t address)
{
    uint64_t index = address - landings->binary->code_start;
    if (binary_has_code_at(landings->binary, address))
        bits[index / 8] |= 1 << index % 8;
}

static bool is_marked(const struct landings *landings, const uint8_t *bits, uint64_t address)
{
    uint64_t index = address - landings->binary->code_start;
    return binary_has_code_at(landings->binary, address) && bits[index / 8] >> index % 8 & 1;
}

void landings_mark_unless_start(const struct landings *landings, uint8_t *bits, uint64_t address)
{
    const struct symbol *function = symbols_find(landings->functions, address);
    if (!function || function->address != address)
        landings_mark(landings, bits, address);
}

void landings_note_branch(const struct landings *landings, const struct symbol *function,
                          uint64_t target, bool is_call)
{
    if (is_call)
        landings_mark(landings, landings->entries, target);
    if (symbol_holds(function, target) && !is_call)
        landings_mark(landings, landings->certain, target);
    else
        landings_mark_unless_start(landings, landings->certain, target);
}

void landings_note_address(const struct landings *landings, uint64_t address)
{
    landings_mark(landings, landings->entries, address);
    landings_mark_unless_start(landings, landings->possible, address);
}

// Relocations are loaded too, so this sees their addends. A function's start is taken for a label
// if it comes next to another label of that function.
static void note_pointers(struct landings *landings, const GElf_Phdr *segment)
{
    uint64_t start = (segment->p_vaddr + sizeof start - 1) & -sizeof start;
    size_t size = 0;
    const uint8_t *bytes = binary_bytes_at(landings->binary, start, &size);
    uint64_t previous = 0;
    size_t previous_at = 0;
    uint64_t word = 0;
    for (size_t at = 0; at + sizeof word <= size; at += sizeof word) {
        memcpy(&word, bytes + at, sizeof word);
        if (!binary_has_code_at(landings->binary, word))
            continue;
        const struct symbol *function = symbols_find(landings->functions, word);
        bool is_start = function && function->address == word;
        // In a table of labels, it is that of a part that was split off.
        const struct symbol *before = at - previous_at <= sizeof(GElf_Rela)
                                          ? symbols_find(landings->functions, previous)
                                          : NULL;
        if (!is_start || !before || before->address == previous)
            landings_mark(landings, is_start ? landings->entries : landings->possible, word);
        if (word != previous && symbol_holds(function, previous) &&
            at - previous_at <= sizeof(GElf_Rela))
            landings_mark(landings, landings->possible, MIN(word, previous));
        previous = word;
        previous_at = at;
    }
}

static void note_symbols(struct landings *landings)
{
    Dwfl_Module *module = landings->binary->module;
    for (int i = 1, count = dwfl_module_getsymtab(module); i < count; i++) {
        GElf_Sym entry;
        GElf_Addr address = 0;
        if (dwfl_module_getsym_info(module, i, &entry, &address, NULL, NULL, NULL) &&
            GELF_ST_TYPE(entry.st_info) != STT_TLS && entry.st_shndx != SHN_ABS)
            landings_mark_unless_start(landings, landings->certain, address);
    }
}

size_t blind_jumps_first(const blind_jump_vec *jumps, size_t count, uint64_t function)
{
    return PARTITION_POINT(i, 0, count, jumps->items[i].function < function);
}

void landings_init(struct landings *landings, const struct binary *binary,
                   const symbol_vec *functions)
{
    size_t bitmap_bytes = (binary->code_end - binary->code_start) / 8 + 1;
    *landings = (struct landings){.binary = binary, .functions = functions};
    landings->entries = NEW_ARRAY(uint8_t, bitmap_bytes);
    landings->certain = NEW_ARRAY(uint8_t, bitmap_bytes);
    landings->possible = NEW_ARRAY(uint8_t, bitmap_bytes);
    landings->runs_on = NEW_ARRAY(bool, functions->count);

    landings_survey(landings);
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(binary->elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD)
            note_pointers(landings, &segment);
    note_symbols(landings);
}

void landings_fini(struct landings *landings)
{
    free(landings->entries);
    free(landings->certain);
    free(landings->possible);
    free(landings->runs_on);
    vec_fini(&landings->blind_jumps);
}

bool landings_are_certain(const struct landings *landings, uint64_t start, uint64_t end)
{
    while (start < end && !is_marked(landings, landings->certain, start))
        start++;
    return start < end;
}

bool landings_is_entry(const struct landings *landings, uint64_t address)
{
    return is_marked(landings, landings->entries, address);
}

bool landings_are_possible(const struct landings *landings, uint64_t address)
{
    return is_marked(landings, landings->possible, address);
}

static bool may_be_same(struct frame_rule a, struct frame_rule b)
{
    return a.base == SLOT_UNKNOWN || b.base == SLOT_UNKNOWN ||
           (a.base == b.base && a.slot_offset == b.slot_offset);
}

bool landings_are_unknown(const struct landings *landings, const struct symbol *function,
                          uint64_t address, bool grows_frame)
{
    const blind_jump_vec *jumps = &landings->blind_jumps;
    for (size_t i = blind_jumps_first(jumps, jumps->count, function->address);
         i < jumps->count && jumps->items[i].function == function->address; i++) {
        struct frame_rule frame = return_slots_frame_rule(landings->binary, address);
        // A rule by the frame pointer does not show the depth. But no label is in a half-made
        // frame.
        bool is_half_made = grows_frame && (frame.base != SLOT_FROM_SP || frame.slot_offset);
        if (!is_half_made && may_be_same(frame, jumps->items[i].frame))
            return true;
    }
    return false;
}
