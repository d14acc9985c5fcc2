// What the instructions show of where things land: see landings.c. A switch looks like this:
//
//   cmp w0, LAST
//   ldrb w1, [xTABLE, w0, uxtw]      or ldrh, ldr, ldrsw
//   adr x2, BASE
//   add x1, x2, w1, sxtb 2           or another extension or shift
//   br x1
#include "symbols/arch/aarch64/decoded.h"
#include "symbols/landings.h"

enum { MOST_ENTRIES = 4096 };

// The latest steps of that.
struct table {
    uint64_t count;
    uint64_t address;
    unsigned entry_bytes;
    unsigned entry_register;
    bool is_signed;
    unsigned target_register; // Once the table has been read; else A64_SP.
};

// Without a comparison, it reads on for as long as the entries lead into the function.
static void note_table(struct landings *landings, const struct symbol *function,
                       const struct table *table, uint64_t base, unsigned shift)
{
    size_t size = 0;
    const uint8_t *bytes = binary_bytes_at(landings->binary, table->address, &size);
    size_t count = MIN(table->count ? table->count : MOST_ENTRIES, size / table->entry_bytes);
    for (size_t i = 0; bytes && i < count; i++) {
        uint32_t entry = 0;
        memcpy(&entry, bytes + i * table->entry_bytes, table->entry_bytes);
        uint64_t distance =
            table->is_signed ? (uint64_t)signed_bits_of(entry, 0, 8 * table->entry_bytes) : entry;
        uint64_t target = base + (distance << shift);
        if (symbol_holds(function, target))
            landings_mark(landings, landings->possible, target);
        else if (table->count)
            landings_mark_unless_start(landings, landings->possible, target);
        else
            break;
    }
}

// `first` is what the instruction's first source held, or 0.
static void follow_switch(struct landings *landings, const struct symbol *function, uint32_t word,
                          uint64_t first, struct table *table)
{
    bool adds_extended = (word & 0xffe00000) == 0x8b200000;
    if ((word & 0x7fc0001f) == 0x7100001f) { // cmp
        table->count = bits_of(word, 10, 12) + 1;
    } else if ((word & 0x3f200c00) == 0x38200800 && bits_of(word, 22, 2) && word >> 30 < 3) {
        *table = (struct table){table->count,         first, 1U << (word >> 30), RD(word),
                                bits_of(word, 23, 1), A64_SP};
    } else if ((adds_extended || (word & 0xffe00000) == 0x8b000000) && first && table->address &&
               RM(word) == table->entry_register) {
        table->is_signed |= adds_extended && bits_of(word, 15, 1);
        note_table(landings, function, table, first, bits_of(word, 10, adds_extended ? 3 : 6));
        *table = (struct table){.target_register = RD(word)};
    }
}

static void survey_function(struct landings *landings, const struct symbol *function)
{
    struct table table = {.target_register = A64_SP};
    struct sweep sweep;
    sweep_init(&sweep, landings->binary, function->address, function->size_bytes);
    for (uint32_t word = 0; sweep.left_bytes >= sizeof word;) {
        memcpy(&word, sweep.bytes, sizeof word);
        follow_switch(landings, function, word, sweep_value(&sweep, RN(word)), &table);
        sweep_next(&sweep);
        const struct decoded *it = &sweep.it;
        if (it->target)
            landings_note_branch(landings, function, it->target, it->flow == FLOW_CALL);
        if (symbol_holds(function, sweep.made))
            landings_note_address(landings, sweep.made);
        if (it->flow == FLOW_JUMP && !it->target && !sweep.slot &&
            RN(word) != table.target_register)
            VEC_PUSH(&landings->blind_jumps,
                     {function->address, return_slots_frame_rule(landings->binary, it->address)});
        if (decoded_leaves(it))
            table = (struct table){.target_register = A64_SP};
    }
}

void landings_survey(struct landings *landings)
{
    VEC_EACH(function, landings->functions)
        survey_function(landings, function);
}
