// Tells the runtime which words to fetch for each function, and keeps what they mean.
#pragma once

#include "record/code/code_map.h"

struct fetch_lists {
    struct extent extent;
    uint32_t used_units;
    struct map places;          // By function, once it has been asked for.
    parameter_table parameters; // By the runtime's id.
    VEC(struct lone_integer {
        uint8_t form; // FORM_UNKNOWN unless the only argument is an integer that starts a word.
        uint8_t size_bits;
    }) lone_integers;        // Likewise.
    VEC(recipe_vec) recipes; // Likewise.
    bool names_addresses;    // Some value is a pointer, and naming its target may add modules.
    size_t checked;          // Functions.
    struct intern said;      // The notes that the user has already seen.
};

// Needed only if the recording has values.
struct error *fetch_lists_init(struct fetch_lists *lists, struct code_map *code_map);
void fetch_lists_fini(struct fetch_lists *lists);

// Says at once which values were asked for that the functions added since the last time lack.
void fetch_lists_check(struct fetch_lists *lists, struct code_map *code_map);

// Answers REQUEST_FETCH_LIST.
uint32_t fetch_lists_answer(struct fetch_lists *lists, struct code_map *code_map,
                            uint32_t function);

// Has the calls of a function from one call site read as its others are.
void fetch_lists_share(struct fetch_lists *lists, uint32_t function, uint32_t callsite);

// Gives a function from ftrace_value() its one argument.
void fetch_lists_add_number(struct fetch_lists *lists, struct code_map *code_map,
                            uint32_t function);
