// The rules of the Procedure Call Standard for the Arm 64-bit Architecture (AAPCS64), section 6.8.
#include "symbols/convention.h"

#include "base/values.h"

enum { WORD_BYTES = 8, PAIR_BYTES = 16, MOST_MEMBERS = 4, DWARF_FIRST_VECTOR = 64 };

// How many vector registers it takes: one for a float or a short vector, and one for each member
// of a homogeneous aggregate. 0 for any other.
static unsigned count_members(const struct shape *shape)
{
    if (shape->by_reference || shape->is_mixed || !shape->members ||
        shape->member_bytes > PAIR_BYTES || shape->size_bytes % shape->member_bytes)
        return 0;
    uint64_t count = shape->size_bytes / shape->member_bytes;
    return count <= MOST_MEMBERS && shape->members == (1ULL << count) - 1 ? count : 0;
}

// Compilers disagree on a vector that is shorter than a word.
static bool is_unknown(const struct shape *shape)
{
    return shape->is_unknown ||
           (count_members(shape) && shape->has_vectors && shape->member_bytes < WORD_BYTES);
}

static struct place in_vectors(unsigned first, unsigned count, unsigned member_bytes)
{
    struct place place = {.kind = PLACE_REGISTERS, .part_bytes = MIN(member_bytes, WORD_BYTES)};
    struct fetch *word = place.words;
    for (unsigned number = first; number < first + count; number++) {
        *word++ = (struct fetch){FETCH_FLOAT, .number = number};
        if (member_bytes > WORD_BYTES)
            *word++ = (struct fetch){FETCH_FLOAT, .number = number + CPU_HIGH_WORDS};
    }
    return place;
}

static struct place in_integers(unsigned first)
{
    return (struct place){PLACE_REGISTERS, .words = {{FETCH_REGISTER, .number = first},
                                                     {FETCH_REGISTER, .number = first + 1}}};
}

static struct place on_stack(struct convention *convention, uint64_t size_bytes, uint64_t alignment)
{
    alignment = alignment > WORD_BYTES ? PAIR_BYTES : WORD_BYTES;
    uint64_t start = (convention->stack_bytes + alignment - 1) / alignment * alignment;
    convention->stack_bytes = start + size_bytes;
    convention->is_lost = convention->stack_bytes > UINT16_MAX;
    return (struct place){convention->is_lost ? PLACE_NOWHERE : PLACE_MEMORY,
                          .words = {{FETCH_STACK, .number = start}}};
}

// A result in memory has its address in x8, which takes up no argument.
struct place convention_result(UNUSED struct convention *convention, const struct shape *shape)
{
    if (is_unknown(shape))
        return (struct place){.kind = PLACE_NOWHERE};
    if (count_members(shape))
        return in_vectors(0, count_members(shape), shape->member_bytes);
    if (shape->by_reference || shape->size_bytes > PAIR_BYTES)
        return (struct place){shape->by_reference ? PLACE_REGISTERS : PLACE_POINTED,
                              .words = {{.kind = FETCH_RESULT}}};
    return in_integers(0);
}

static struct place take_integers(struct convention *convention, uint64_t size_bytes,
                                  uint64_t alignment)
{
    unsigned first = convention->integers + (alignment > WORD_BYTES && convention->integers % 2);
    unsigned end = first + (size_bytes + WORD_BYTES - 1) / WORD_BYTES;
    convention->integers = MIN(end, CPU_ARGUMENT_REGISTERS);
    return end <= CPU_ARGUMENT_REGISTERS ? in_integers(first)
                                         : on_stack(convention, size_bytes, alignment);
}

// Once an argument has not fitted in the registers of its kind, no later one uses them.
struct place convention_argument(struct convention *convention, const struct shape *shape)
{
    convention->is_lost |= is_unknown(shape);
    if (convention->is_lost)
        return (struct place){.kind = PLACE_NOWHERE};

    unsigned count = count_members(shape);
    if (count) {
        unsigned first = convention->floats;
        convention->floats = MIN(first + count, CPU_VECTOR_REGISTERS);
        return first + count <= CPU_VECTOR_REGISTERS
                   ? in_vectors(first, count, shape->member_bytes)
                   : on_stack(convention, shape->size_bytes, shape->alignment);
    }
    if (!shape->by_reference && shape->size_bytes <= PAIR_BYTES)
        return take_integers(convention, shape->size_bytes, shape->alignment);

    struct place place = take_integers(convention, WORD_BYTES, WORD_BYTES); // Of a copy's address.
    if (!shape->by_reference && place.kind != PLACE_NOWHERE)
        place.kind = PLACE_POINTED;
    return place;
}

struct place convention_plain(unsigned index, bool is_float, unsigned size_bits)
{
    unsigned size_bytes = size_bits == EXTENDED_BITS ? PAIR_BYTES : WORD_BYTES;
    unsigned count = is_float ? CPU_VECTOR_REGISTERS : CPU_ARGUMENT_REGISTERS;
    if (index < count)
        return is_float ? in_vectors(index, 1, size_bytes) : in_integers(index);
    return (struct place){PLACE_MEMORY,
                          .words = {{FETCH_STACK, .number = (index - count) * size_bytes}}};
}

struct place convention_plain_result(bool is_float, unsigned size_bits)
{
    return convention_plain(0, is_float, size_bits);
}

bool convention_is_other_register(UNUSED unsigned position, UNUSED struct fetch fetch)
{
    return false;
}

bool convention_reads_other_register(UNUSED const struct convention *convention,
                                     UNUSED const struct binary *binary,
                                     UNUSED const struct symbol *function)
{
    return false;
}

bool convention_register_numbered(unsigned dwarf_number, struct fetch *fetch)
{
    bool is_float = dwarf_number >= DWARF_FIRST_VECTOR;
    unsigned number = dwarf_number - (is_float ? DWARF_FIRST_VECTOR : 0);
    *fetch = (struct fetch){is_float ? FETCH_FLOAT : FETCH_REGISTER, .number = number};
    return number < (is_float ? CPU_VECTOR_REGISTERS : CPU_ARGUMENT_REGISTERS);
}

bool convention_register_named(const char *name, struct fetch *fetch)
{
    uint64_t number = 0;
    return *name && strchr("xwXWvqdsVQDS", *name) && scan_number(name + 1, &number) &&
           number < CPU_ARGUMENT_REGISTERS &&
           convention_register_numbered(number + (strchr("xwXW", *name) ? 0 : DWARF_FIRST_VECTOR),
                                        fetch);
}
