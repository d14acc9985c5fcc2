// A patch replaces several instructions, so nothing may land between them. Where a jump through a
// register goes cannot be read from the jump, but its target had to come from somewhere:
//
//   the source              the binary has                         found by
//   goto, loops             a direct branch                        note_branch()
//   an alternative entry    a symbol                               note_symbols()
//   switch, -fno-pic        a table of addresses                   note_pointers()
//   &&label in data         an address, or a relocation's addend   note_pointers()
//   switch, -fpic           a table of distances from itself       note_table()
//   &&label in code         a lea, or an immediate                 note_constants()
//   &&a - &&b, assembly     nothing                                blind_jumps.c
//
// No table's size is known, and any number may look like an address, so these err towards too many
// landings. That costs a function its patch at worst.
//
// A blind jump may go to any label of its function. But an instruction always runs with the same
// frame, so the jump cannot land where the frame table shows another than its own.
#include "symbols/landings.h"

#include <elfutils/libdwfl.h>

#include "symbols/arch/x86_64/blind_jumps.h"

// One function leads into what may be a part of it that was split off.
struct link {
    const struct symbol *whole;
    const struct symbol *part;
};

struct survey {
    struct landings *landings;
    bool has_fixed_address;
    VEC(struct link) links;
    const struct symbol *function; // The one in hand.
    struct jump_evidence evidence; // Of that.
};

static bool is_code(const struct binary *binary, uint64_t address)
{
    return address >= binary->code_start && address < binary->code_end;
}

static void mark(const struct landings *landings, uint8_t *bits, uint64_t address)
{
    uint64_t index = address - landings->binary->code_start;
    if (is_code(landings->binary, address))
        bits[index / 8] |= 1 << index % 8;
}

static bool is_marked(const struct landings *landings, const uint8_t *bits, uint64_t address)
{
    uint64_t index = address - landings->binary->code_start;
    return is_code(landings->binary, address) && bits[index / 8] >> index % 8 & 1;
}

static bool holds(const struct symbol *function, uint64_t address)
{
    return function && address - function->address < function->size_bytes;
}

// The start of a function is where calls go.
static void mark_unless_start(const struct landings *landings, uint8_t *bits, uint64_t address)
{
    const struct symbol *function = symbols_find(landings->functions, address);
    if (!function || function->address != address)
        mark(landings, bits, address);
}

// In a stripped file, a cold part is one more function without a name.
static bool may_be_part(const struct symbol *function)
{
    return !function->name || strstr(function->name, ".cold");
}

static void note_link(struct survey *survey, const struct symbol *reached)
{
    const struct link *last = survey->links.count ? &VEC_LAST(&survey->links) : NULL;
    if (reached && may_be_part(reached) &&
        !(last && last->whole == survey->function && last->part == reached))
        VEC_PUSH(&survey->links, {survey->function, reached});
}

static void note_branch(struct survey *survey, uint64_t target, bool is_call)
{
    struct landings *landings = survey->landings;
    if (holds(survey->function, target)) {
        if (!is_call || target != survey->function->address)
            mark(landings, landings->certain, target);
        return;
    }
    const struct symbol *reached = symbols_find(landings->functions, target);
    if (!reached || reached->address != target)
        mark(landings, landings->certain, target);
    if (!is_call)
        note_link(survey, reached);
    survey->evidence.jumps_indirectly |= !is_call && blind_jumps_is_thunk(reached);
}

enum { MOST_RELATIVES = 3 };

// The first few other functions that a table leads to.
struct relatives {
    const struct symbol *items[MOST_RELATIVES];
};

static bool relatives_admit(struct relatives *relatives, const struct symbol *function)
{
    for (size_t i = 0; function && i < MOST_RELATIVES; i++) {
        if (!relatives->items[i] || relatives->items[i] == function) {
            relatives->items[i] = function;
            return true;
        }
    }
    return false;
}

// Reads on for as long as the entries lead to code. Those that lead to another function are most
// likely of the next table, unless one of the two is a part of the other.
static void note_table(struct survey *survey, uint64_t table)
{
    enum { MOST_STRAYS_IN_A_ROW = 256 };
    struct landings *landings = survey->landings;
    size_t size = 0;
    const uint8_t *bytes = binary_bytes_at(landings->binary, table, &size);
    int32_t distance = 0;
    struct relatives relatives = {0};
    for (size_t at = 0, strays = 0; at + sizeof distance <= size && strays < MOST_STRAYS_IN_A_ROW;
         at += sizeof distance) {
        memcpy(&distance, bytes + at, sizeof distance);
        uint64_t target = table + distance;
        if (!is_code(landings->binary, target))
            return;
        if (holds(survey->function, target)) {
            mark(landings, landings->possible, target);
            survey->evidence.has_table = true;
            strays = 0;
            continue;
        }
        strays++;
        const struct symbol *reached = symbols_find(landings->functions, target);
        if (!relatives_admit(&relatives, reached))
            continue;
        note_link(survey, reached);
        if (may_be_part(survey->function))
            mark_unless_start(landings, landings->possible, target);
    }
}

static void note_address(struct survey *survey, uint64_t address)
{
    struct landings *landings = survey->landings;
    if (!is_code(landings->binary, address))
        return;
    mark_unless_start(landings, landings->possible, address);
    survey->evidence.takes_label |= holds(survey->function, address);
}

static void note_constants(struct survey *survey, const ZydisDecodedInstruction *is, uint64_t end)
{
    if (is->mnemonic == ZYDIS_MNEMONIC_LEA &&
        (is->attributes & ZYDIS_ATTRIB_IS_RELATIVE || survey->has_fixed_address)) {
        uint64_t address =
            is->raw.disp.value + (is->attributes & ZYDIS_ATTRIB_IS_RELATIVE ? end : 0);
        note_address(survey, address);
        note_table(survey, address);
    } else if (survey->has_fixed_address) {
        note_address(survey, is->raw.imm[0].value.u);
    }
}

static void survey_function(struct survey *survey, const struct symbol *function)
{
    struct landings *landings = survey->landings;
    survey->function = function;
    survey->evidence = (struct jump_evidence){0};
    bool runs_on = true;
    struct sweep sweep = sweep_of(landings->binary, function, false);
    while (sweep_next(&sweep)) {
        const ZydisDecodedInstruction *is = &sweep.it.is;
        uint64_t target = decoded_target(&sweep.it, sweep.end);
        if (target)
            note_branch(survey, target, is->mnemonic == ZYDIS_MNEMONIC_CALL);
        else
            note_constants(survey, is, sweep.end);
        survey->evidence.jumps_indirectly |= !target && is->mnemonic == ZYDIS_MNEMONIC_JMP;
        runs_on = !decoded_leaves(&sweep.it) && is->mnemonic != ZYDIS_MNEMONIC_UD2;
    }
    landings->runs_on[function - landings->functions->items] = runs_on || sweep.left_bytes;
    if (sweep.left_bytes) // What cannot be decoded may hide a jump, with any frame.
        VEC_PUSH(&landings->blind_jumps, {.function = function->address});
    else if (survey->evidence.jumps_indirectly)
        blind_jumps_find(landings->binary, landings->functions, function, survey->evidence,
                         &landings->blind_jumps);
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
        if (!is_code(landings->binary, word))
            continue;
        const struct symbol *function = symbols_find(landings->functions, word);
        if (!function || function->address != word)
            mark(landings, landings->possible, word);
        if (word != previous && holds(function, previous) && at - previous_at <= sizeof(GElf_Rela))
            mark(landings, landings->possible, MIN(word, previous));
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
            mark_unless_start(landings, landings->certain, address);
    }
}

COMPARATOR(by_function, struct blind_jump)
{
    return COMPARE(a->function, b->function);
}

static size_t first_blind_jump(const blind_jump_vec *jumps, size_t count, uint64_t function)
{
    return PARTITION_POINT(i, 0, count, jumps->items[i].function < function);
}

// A part's jump may lead anywhere in the whole.
static void share_blind_jumps(const struct survey *survey)
{
    blind_jump_vec *jumps = &survey->landings->blind_jumps;
    size_t count = jumps->count;
    VEC_EACH(link, &survey->links)
        for (size_t i = first_blind_jump(jumps, count, link->part->address);
             i < count && jumps->items[i].function == link->part->address; i++)
            VEC_PUSH(jumps, {link->whole->address, jumps->items[i].frame});
    VEC_SORT(jumps, by_function, NULL);
}

void landings_init(struct landings *landings, const struct binary *binary,
                   const symbol_vec *functions)
{
    size_t bitmap_bytes = (binary->code_end - binary->code_start) / 8 + 1;
    *landings = (struct landings){.binary = binary, .functions = functions};
    landings->certain = NEW_ARRAY(uint8_t, bitmap_bytes);
    landings->possible = NEW_ARRAY(uint8_t, bitmap_bytes);
    landings->runs_on = NEW_ARRAY(bool, functions->count);
    GElf_Ehdr header;
    struct survey survey = {.landings = landings,
                            .has_fixed_address =
                                gelf_getehdr(binary->elf, &header) && header.e_type == ET_EXEC};
    VEC_EACH(function, functions)
        survey_function(&survey, function);
    share_blind_jumps(&survey);
    vec_fini(&survey.links);
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(binary->elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD)
            note_pointers(landings, &segment);
    note_symbols(landings);
}

void landings_fini(struct landings *landings)
{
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
    for (size_t i = first_blind_jump(jumps, jumps->count, function->address);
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
