// What the instructions show of where things land: see landings.c.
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
    landings_note_branch(landings, survey->function, target, is_call);
    if (symbol_holds(survey->function, target))
        return;
    const struct symbol *reached = symbols_find(landings->functions, target);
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
        if (!binary_has_code_at(landings->binary, target))
            return;
        if (symbol_holds(survey->function, target)) {
            landings_mark(landings, landings->possible, target);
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
            landings_mark_unless_start(landings, landings->possible, target);
    }
}

static void note_address(struct survey *survey, uint64_t address)
{
    struct landings *landings = survey->landings;
    if (!binary_has_code_at(landings->binary, address))
        return;
    landings_note_address(landings, address);
    survey->evidence.takes_label |= symbol_holds(survey->function, address);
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

COMPARATOR(by_function, struct blind_jump)
{
    return COMPARE(a->function, b->function);
}

// A part's jump may lead anywhere in the whole.
static void share_blind_jumps(const struct survey *survey)
{
    blind_jump_vec *jumps = &survey->landings->blind_jumps;
    size_t count = jumps->count;
    VEC_EACH(link, &survey->links)
        for (size_t i = blind_jumps_first(jumps, count, link->part->address);
             i < count && jumps->items[i].function == link->part->address; i++)
            VEC_PUSH(jumps, {link->whole->address, jumps->items[i].frame});
    VEC_SORT(jumps, by_function, NULL);
}

void landings_survey(struct landings *landings)
{
    GElf_Ehdr header;
    struct survey survey = {.landings = landings,
                            .has_fixed_address = gelf_getehdr(landings->binary->elf, &header) &&
                                                 header.e_type == ET_EXEC};
    VEC_EACH(function, landings->functions)
        survey_function(&survey, function);
    share_blind_jumps(&survey);
    vec_fini(&survey.links);
}
