// Follows an argument through a prologue. _mcount is an ordinary call here, so the compiler first
// moves what it needs to other registers or to the stack, and gcc puts the link in x0.
#include "symbols/arch/aarch64/decoded.h"
#include "symbols/instructions.h"

enum { REGISTERS = 32, LAST_SAVED = 28, WORD_BYTES = 8 };

// How many of the argument's low bytes each place has.
struct copies {
    uint8_t bytes[2][REGISTERS]; // The general registers, then the vectors.
    uint8_t spilt_bytes;
    int64_t spilt_at; // Like the next, from the stack pointer at the entry.
    int64_t addresses[REGISTERS];
    uint32_t has_address; // A bit for each register.
};

struct copy {
    bool from_vector;
    bool to_vector;
    unsigned from;
    unsigned size_bytes; // 0 if the instruction is no copy.
};

static struct copy copy_of(uint32_t word)
{
    unsigned width = word >> 31 ? 8 : 4;
    if ((word & 0x7fe0ffe0) == 0x2a0003e0) // mov
        return (struct copy){.from = RM(word), .size_bytes = width};
    struct copy copy = {.from = RN(word)};
    // and with a mask of low bits; sxtb, uxth and their kin
    if ((word & 0x7fbf0000) == 0x12000000 || (word & 0x3fbf0000) == 0x13000000)
        copy.size_bytes = bits_of(word, 22, 1) == word >> 31 && bits_of(word, 10, 6) < 8 * width
                              ? (bits_of(word, 10, 6) + 1) / 8
                              : 0;
    else if ((word & 0xffbffc00) == 0x1e204000) // fmov s, fmov d
        copy = (struct copy){true, true, RN(word), 4U << bits_of(word, 22, 1)};
    else if ((word & 0xbfe0fc00) == 0x0ea01c00 && RN(word) == RM(word)) // mov v.8b, mov v.16b
        copy = (struct copy){true, true, RN(word), 8U << bits_of(word, 30, 1)};
    else if ((word & 0x7fbefc00) == 0x1e260000) // fmov between the kinds
        copy = (struct copy){!bits_of(word, 16, 1), bits_of(word, 16, 1), RN(word), width};
    return copy;
}

static void follow_store(struct copies *it, uint32_t word, struct transfer store)
{
    for (unsigned i = 0; i < store.count; i++) {
        int64_t at = it->addresses[RN(word)] + store.offset + (int64_t)i * store.size_bytes;
        unsigned held = MIN(it->bytes[store.is_vector][i ? RA(word) : RD(word)], store.size_bytes);
        if (at < it->spilt_at + it->spilt_bytes && it->spilt_at < at + store.size_bytes)
            it->spilt_bytes = 0;
        if (held > it->spilt_bytes && at < 0 && at >= -UINT16_MAX) {
            it->spilt_bytes = held;
            it->spilt_at = at;
        }
    }
}

static void follow(struct copies *it, uint32_t word)
{
    struct transfer transfer = transfer_of(word);
    bool has_base = it->has_address >> RN(word) & 1;
    if (has_base && !transfer.is_load)
        follow_store(it, word, transfer);

    struct copy copy = copy_of(word);
    unsigned copied = MIN(it->bytes[copy.from_vector][copy.from], copy.size_bytes);
    struct effects effects = effects_of(word);
    for (unsigned i = 0; i < REGISTERS; i++) {
        it->bytes[0][i] *= !(effects.writes >> i & 1);
        it->bytes[1][i] *= !(effects.vector_writes >> i & 1);
    }
    if (copied && (copy.to_vector || RD(word) != A64_SP))
        it->bytes[copy.to_vector][RD(word)] = copied;

    int64_t addend = 0;
    bool adds = addend_of(word, &addend);
    it->has_address &= ~effects.writes;
    if (has_base && (adds || transfer.step)) {
        unsigned to = adds ? RD(word) : RN(word);
        it->addresses[to] = it->addresses[RN(word)] + (adds ? addend : transfer.step);
        it->has_address |= 1U << to;
    }
}

// Lazy binding keeps the argument registers, and those that any call keeps.
static unsigned reaching_hook(const struct copies *it, bool is_vector, unsigned number)
{
    unsigned held = it->bytes[is_vector][number];
    if (is_vector)
        return number < CPU_VECTOR_REGISTERS ? held : number < 16 ? MIN(held, WORD_BYTES) : 0;
    return number <= CPU_RESULT_ADDRESS_REGISTER ||
                   (SURVIVING_REGISTERS >> number & 1 && number <= LAST_SAVED)
               ? held
               : 0;
}

unsigned instructions_follow(const struct binary *binary, uint64_t address, struct fetch *fetch)
{
    enum { LONGEST_PROLOGUE = 256 };
    unsigned skipped = fetch->number >= CPU_HIGH_WORDS ? WORD_BYTES : 0;
    struct copies it = {.has_address = 1U << A64_SP};
    it.bytes[fetch->kind == FETCH_FLOAT][fetch->number % REGISTERS] = skipped + WORD_BYTES;
    struct decoded decoded;
    for (int i = 0;
         i < LONGEST_PROLOGUE && decode(binary, address, &decoded) && decoded.flow != FLOW_CALL;
         i++, address += A64_BYTES)
        follow(&it, decoded.word);

    unsigned best = 0;
    for (unsigned i = 0; i < 2 * REGISTERS; i++) {
        unsigned held = reaching_hook(&it, i / REGISTERS, i % REGISTERS);
        if (held > best) {
            best = held;
            fetch->kind = i / REGISTERS ? FETCH_FLOAT : FETCH_REGISTER;
            fetch->number = i % REGISTERS + (skipped ? CPU_HIGH_WORDS : 0);
        }
    }
    if (it.spilt_bytes > best) {
        best = it.spilt_bytes;
        fetch->kind = FETCH_FRAME;
        fetch->number = -it.spilt_at - skipped;
    }
    return best > skipped ? best - skipped : 0;
}
