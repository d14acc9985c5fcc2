// What to fetch for a function's arguments and result, and how to show each value.
#pragma once

#include <ftrace-c/session.h>

#include "trace/datum.h"

// Where a whole argument is.
struct place {
    enum { PLACE_NOWHERE, PLACE_REGISTERS, PLACE_MEMORY, PLACE_POINTED, PLACE_CONSTANT } kind;
    struct fetch words[8]; // One for each part in registers; or where it, or its address, is.
    uint8_t part_bytes;    // If those are less than words.
    uint64_t constant;
};

// How to get one value.
struct recipe {
    struct fetch fetches[3]; // If the last gives a text, the others lead to it.
    uint8_t fetch_count;     // 0 for a constant, and for a value that is not stored.
    uint8_t shift_bits;
    uint8_t size_bits; // EXTENDED_BITS for two words. 0 if its type is not known.
    bool is_guessed;   // That size, as nothing gave one.
    uint64_t constant;
};

typedef VEC(struct recipe) recipe_vec;

// A zeroed one is empty.
struct signature {
    parameter_vec parameters;
    recipe_vec recipes;     // One for each of those.
    size_t fetch_counts[2]; // Of the arguments and of the result.
};

// Copies the parameter's strings. What would pass FETCH_LIMIT is added as FORM_OMITTED.
void signature_add(struct signature *signature, struct parameter_record parameter,
                   struct recipe recipe);

// What comes before the next argument, or before the next value of the result.
const char *signature_separator(const struct signature *signature, bool of_result);

// Appends the arguments, or the result, of another.
void signature_add_side(struct signature *signature, const struct signature *from, bool of_result);

// Whether it takes more arguments than it describes.
bool signature_is_variadic(const struct signature *signature);

// Leaves it empty.
void signature_fini(struct signature *signature);

// Adds the fetch of the word that starts at a byte of an argument. Gives how far into that word, in
// bytes, the byte is.
unsigned recipe_add_word(struct recipe *recipe, const struct place *place, uint64_t offset);

static inline void recipe_add(struct recipe *recipe, struct fetch fetch)
{
    recipe->fetches[recipe->fetch_count++] = fetch;
}
