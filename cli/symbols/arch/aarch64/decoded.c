#include "symbols/arch/aarch64/decoded.h"

#define BIT(number) (1U << (number))

static struct decoded direct(struct decoded it, enum flow flow, unsigned low, unsigned count)
{
    it.flow = flow;
    it.target = it.address + signed_bits_of(it.word, low, count) * A64_BYTES;
    return it;
}

struct decoded decode_word(uint32_t word, uint64_t address)
{
    struct decoded it = {.address = address, .word = word};
    if (bits_of(word, 26, 5) == 0x05) // b, bl
        return direct(it, word >> 31 ? FLOW_CALL : FLOW_JUMP, 0, 26);
    if (word >> 24 == 0x54 || bits_of(word, 25, 6) == 0x1a) // b.cond, cbz
        return direct(it, FLOW_CONDITIONAL, 5, 19);
    if (bits_of(word, 25, 6) == 0x1b) // tbz
        return direct(it, FLOW_CONDITIONAL, 5, 14);
    if (word >> 25 == 0x6b) {
        unsigned operation = bits_of(word, 21, 3);
        it.flow = operation == 0 ? FLOW_JUMP : operation == 1 ? FLOW_CALL : FLOW_RETURN;
    } else if (word >> 24 == 0xd4 || word >> 16 == 0) { // svc, brk; udf
        it.flow = FLOW_TRAP;
    }
    return it;
}

bool decode(const struct binary *binary, uint64_t address, struct decoded *it)
{
    size_t size = 0;
    const uint8_t *bytes = binary_bytes_at(binary, address, &size);
    uint32_t word;
    if (!bytes || size < sizeof word || address % sizeof word)
        return false;
    memcpy(&word, bytes, sizeof word);
    *it = decode_word(word, address);
    return true;
}

struct transfer transfer_of(uint32_t word)
{
    enum { AFTER = 1, BEFORE = 3 };
    struct transfer it = {.is_vector = bits_of(word, 26, 1), .is_load = bits_of(word, 22, 1)};
    unsigned size = word >> 30;
    unsigned mode = 0;
    if ((word & 0x3a000000) == 0x28000000) {
        it.count = 2;
        it.size_bytes = 4U << (it.is_vector ? size : size >> 1);
        it.offset = signed_bits_of(word, 15, 7) * it.size_bytes;
        mode = bits_of(word, 23, 2);
    } else if ((word & 0x3b000000) == 0x39000000 || (word & 0x3b200000) == 0x38000000) {
        bool is_scaled = bits_of(word, 24, 1);
        bool is_other = bits_of(word, 23, 1); // A whole vector, or a load that extends the sign.
        it.count = !(is_other && !it.is_vector && size == 3); // prfm
        it.is_load |= is_other && !it.is_vector;
        it.size_bytes = is_other && it.is_vector ? 16 : 1U << size;
        it.offset = is_scaled ? (int64_t)bits_of(word, 10, 12) * it.size_bytes
                              : signed_bits_of(word, 12, 9);
        mode = is_scaled ? 0 : bits_of(word, 10, 2);
    }
    it.step = mode == AFTER || mode == BEFORE ? it.offset : 0;
    it.offset = mode == AFTER ? 0 : it.offset;
    return it;
}

static struct effects effects_of_memory(uint32_t word)
{
    struct transfer it = transfer_of(word);
    uint32_t moved = BIT(RD(word)) | (it.count == 2 ? BIT(RA(word)) : 0);
    uint32_t base = BIT(RN(word));
    if ((word & 0x3b000000) == 0x18000000) // A literal.
        return it.is_vector ? (struct effects){.vector_writes = moved}
                            : (struct effects){.writes = moved};
    bool is_indexed = (word & 0x3b200c00) == 0x38200800;
    if (!it.count && !is_indexed) { // Atomics, lists of vectors and the like.
        uint32_t all = moved | base | BIT(RA(word)) | BIT(RM(word));
        return (struct effects){all, it.is_vector ? base : all,
                                it.is_vector && it.is_load ? UINT32_MAX : 0};
    }
    it.is_load |= is_indexed && !it.is_vector && bits_of(word, 23, 1);
    return (struct effects){
        .reads = base | (is_indexed ? BIT(RM(word)) : 0) | (it.is_load || it.is_vector ? 0 : moved),
        .writes = (it.step ? base : 0) | (it.is_load && !it.is_vector ? moved : 0),
        .vector_writes = it.is_load && it.is_vector ? moved : 0};
}

static struct effects effects_of_immediate(uint32_t word)
{
    enum { RELATIVE = 1, WIDE = 5, FIELD = 6, EXTRACT = 7 };
    unsigned group = bits_of(word, 23, 3);
    unsigned operation = bits_of(word, 29, 2);
    bool inserts = (group == WIDE && operation == 3) || (group == FIELD && operation == 1);
    return (struct effects){.reads = (group <= RELATIVE || group == WIDE ? 0 : BIT(RN(word))) |
                                     (inserts ? BIT(RD(word)) : 0) |
                                     (group == EXTRACT ? BIT(RM(word)) : 0),
                            .writes = BIT(RD(word))};
}

static struct effects effects_of_registers(uint32_t word)
{
    bool compares = bits_of(word, 21, 8) == 0xd2; // ccmp
    bool has_one = (word & 0x5fe00000) == 0x5ac00000 || (compares && bits_of(word, 11, 1));
    bool has_three = bits_of(word, 24, 5) == 0x1b;
    return (struct effects){.reads = BIT(RN(word)) | (has_one ? 0 : BIT(RM(word))) |
                                     (has_three ? BIT(RA(word)) : 0),
                            .writes = compares ? 0 : BIT(RD(word))};
}

static struct effects effects_of_vectors(uint32_t word)
{
    bool to_integer = false;
    bool from_integer = false;
    if ((word & 0x5f20fc00) == 0x1e200000 || (word & 0x5f200000) == 0x1e000000) { // fmov, fcvtzs
        from_integer = bits_of(word, 16, 3) == 7 || bits_of(word, 17, 2) == 1;
        to_integer = !from_integer;
    } else if ((word & 0xbfe08400) == 0x0e000400) { // dup, ins, smov, umov
        to_integer = bits_of(word, 11, 4) >= 5;
        from_integer = !to_integer && bits_of(word, 11, 4);
    } else if ((word & 0x5f203c00) == 0x1e202000 || (word & 0x5f200c00) == 0x1e200400) { // fcmp
        return (struct effects){0};
    }
    return (struct effects){from_integer ? BIT(RN(word)) : 0, to_integer ? BIT(RD(word)) : 0,
                            to_integer ? 0 : BIT(RD(word))};
}

static struct effects effects_of_control(uint32_t word)
{
    struct decoded it = decode_word(word, 0);
    struct effects effects = {.writes = it.flow == FLOW_CALL ? BIT(A64_LR) : 0};
    if (word >> 25 == 0x6b)
        effects.reads = BIT(RN(word));
    else if (word >> 21 == 0x6a9) // mrs
        effects.writes = BIT(RD(word));
    else if (word >> 21 == 0x6a8 || bits_of(word, 26, 5) == 0x0d) // msr; cbz, tbz
        effects.reads = BIT(RD(word));
    return effects;
}

struct effects effects_of(uint32_t word)
{
    unsigned group = bits_of(word, 25, 4);
    if (group >> 1 == 4)
        return effects_of_immediate(word);
    if (group >> 1 == 5)
        return effects_of_control(word);
    if ((group & 5) == 4)
        return effects_of_memory(word);
    if ((group & 7) == 5)
        return effects_of_registers(word);
    if ((group & 7) == 7)
        return effects_of_vectors(word);
    // SVE and SME. Prologues save registers with the first of these.
    if (word >> 25 == 0x72)
        return (struct effects){.reads = BIT(RN(word)) | BIT(RM(word))};
    return (struct effects){BIT(RD(word)) | BIT(RN(word)) | BIT(RM(word)), BIT(RD(word)),
                            BIT(RD(word))};
}

bool decoded_address(const struct decoded *it, uint64_t *address)
{
    enum { PAGE_BYTES = 4096 };
    int64_t distance = signed_bits_of(it->word, 5, 19) * 4 + bits_of(it->word, 29, 2);
    *address = it->word >> 31 ? (it->address & -PAGE_BYTES) + distance * PAGE_BYTES
                              : it->address + distance;
    return bits_of(it->word, 24, 5) == 0x10;
}

bool addend_of(uint32_t word, int64_t *addend)
{
    *addend = (int64_t)bits_of(word, 10, 12) << (12 * bits_of(word, 22, 1));
    *addend = bits_of(word, 30, 1) ? -*addend : *addend;
    return (word & 0xbf800000) == 0x91000000;
}

void sweep_init(struct sweep *sweep, const struct binary *binary, uint64_t address, uint64_t size)
{
    size_t left = 0;
    const uint8_t *bytes = address % A64_BYTES ? NULL : binary_bytes_at(binary, address, &left);
    *sweep = (struct sweep){
        .bytes = bytes, .left_bytes = MIN(left, size), .it.address = address - A64_BYTES};
}

static void sweep_forget(struct sweep *sweep, uint32_t registers)
{
    sweep->has_value &= ~registers;
    sweep->has_slot &= ~registers;
}

static void sweep_evaluate(struct sweep *sweep)
{
    uint32_t word = sweep->it.word;
    bool has_base = sweep->has_value >> RN(word) & 1;
    uint64_t value = 0;
    int64_t addend = 0;
    bool is_made = decoded_address(&sweep->it, &value);
    bool is_page = is_made && word >> 31;
    if (has_base && addend_of(word, &addend)) {
        is_made = true;
        value = sweep->values[RN(word)] + addend;
    }
    sweep->made = is_made && !is_page ? value : 0;
    sweep->slot =
        has_base && a64_is_load(word) ? sweep->values[RN(word)] + a64_load_offset(word) : 0;
    if (sweep->has_value | sweep->has_slot)
        sweep_forget(sweep, effects_of(word).writes);
    if ((is_made || sweep->slot) && RD(word) != A64_SP) {
        sweep->values[RD(word)] = is_made ? value : sweep->slot;
        *(is_made ? &sweep->has_value : &sweep->has_slot) |= BIT(RD(word));
    }
}

bool sweep_next(struct sweep *sweep)
{
    uint32_t word;
    if (sweep->left_bytes < sizeof word)
        return false;
    if (decoded_leaves(&sweep->it) || sweep->it.flow == FLOW_CALL)
        sweep_forget(sweep,
                     sweep->it.flow == FLOW_CALL ? ~(uint32_t)SURVIVING_REGISTERS : UINT32_MAX);
    memcpy(&word, sweep->bytes, sizeof word);
    sweep->bytes += sizeof word;
    sweep->left_bytes -= sizeof word;
    sweep->it = decode_word(word, sweep->it.address + sizeof word);
    sweep_evaluate(sweep);
    if (decoded_is_indirect(&sweep->it) && sweep->has_slot >> RN(word) & 1)
        sweep->slot = sweep->values[RN(word)];
    return true;
}
