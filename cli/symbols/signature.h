// What to fetch for a function's arguments and result, and how to show each value.
#pragma once

#include <elfutils/libdw.h>
#include <ftrace-c/session.h>

#include "trace/datum.h"

enum { MOST_STEPS = 11 };

// What a word that stands for a string points to.
enum text_kind {
    TEXT_C_STRING,
    TEXT_VIEW,   // Its first byte. Another word has the size.
    TEXT_OBJECT, // A pointer and a size.
};

// Where a whole argument is.
struct place {
    enum {
        PLACE_NOWHERE,
        PLACE_REGISTERS, // `words` has one for each part.
        PLACE_MEMORY,    // On the stack, from the first of `words` on.
        PLACE_POINTED,   // The first, and then the steps, give its address.
        PLACE_COMPUTED,  // They give the value itself.
        PLACE_CONSTANT,
    } kind;
    struct fetch words[MOST_STEPS + 1];
    uint8_t step_count;
    uint8_t part_bytes; // If those in registers are less than words.
    uint64_t constant;
};

// How to get one value.
struct recipe {
    struct fetch fetches[2 * MOST_STEPS + 10]; // If the last gives a text, the others lead to it.
    uint8_t fetch_count; // 0 for a constant, and for a value that is not stored.
    uint8_t shift_bits;
    uint8_t size_bits;     // EXTENDED_BITS for two words. 0 if its type is not known.
    bool is_guessed;       // That size, as nothing gave one.
    uint32_t target_bytes; // Of what a pointer points to, or 0.
    uint64_t constant;     // For FORM_ERRNO, the result that tells of a failure.
};

typedef VEC(struct recipe) recipe_vec;

// An argument or a result as a whole, from which an expression can go on.
struct root {
    const char *name;
    char alias[sizeof "fparg4294967295"];
    Dwarf_Die type;
    struct place place;
};

// A zeroed one is empty.
struct signature {
    parameter_vec parameters;
    recipe_vec recipes;     // One for each of those.
    size_t fetch_counts[2]; // Of the arguments and of the result.
    bool has_own_places;    // It is a static probe's, so the calling convention does not hold.

    // The rest is only for one from DWARF.
    VEC(struct root) roots;
    Dwarf_Die function;
    uint64_t address;
    const struct binary *binary;
    struct variables *variables;
    bool has_globals; // Not so for a library call, whose hook is not in its module.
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
// bytes, the byte is. Behind a pointer, a second word must be of the same place as the first.
unsigned recipe_add_word(struct recipe *recipe, const struct place *place, uint64_t offset);

// Cuts it short after the first word that it writes. False if it writes none.
bool recipe_keep_first_word(struct recipe *recipe);
// Whether its words are read from memory that may not be there.
bool recipe_may_fail(const struct recipe *recipe);
// Adds the fetches of a text that the last word leads to.
void recipe_add_text(struct recipe *recipe, enum text_kind kind);

// Makes a string as long as another recipe says. False if either is unknown.
bool recipe_set_length(struct recipe *recipe, const struct recipe *length);

// The place of what the word at a byte of `place` points to.
struct place place_pointed_by(const struct place *place, uint64_t offset);
// The address of a byte of one that is PLACE_POINTED.
struct place place_address_of(const struct place *place, uint64_t offset);

static inline void recipe_add(struct recipe *recipe, struct fetch fetch)
{
    recipe->fetches[recipe->fetch_count++] = fetch;
}

static inline struct fetch *recipe_last(struct recipe *recipe)
{
    return &recipe->fetches[recipe->fetch_count - 1];
}
