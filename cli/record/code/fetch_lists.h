// Tells the runtime which words to fetch for each function, and keeps what they mean.
#pragma once

#include "record/code/code_map.h"

struct probes {
    struct extent extent; // Its size is 0 if no values were asked for.
    uint32_t used_units;
    struct map places;          // By function, once it has been asked for.
    parameter_table parameters; // By the runtime's id.
    VEC(struct lone_integer {
        uint8_t
            form; // FORM_UNKNOWN unless the arguments are just one integer, at the start of a word.
        uint8_t size_bits;
    }) lone_integers;        // Likewise.
    VEC(recipe_vec) recipes; // Likewise.
};

struct error *probes_init(struct probes *probes, struct catalog *catalog);
void probes_fini(struct probes *probes);

// Answers REQUEST_PROBE.
uint32_t probes_answer(struct probes *probes, struct catalog *catalog, uint32_t function);

// Gives a function from ftrace_value() its one argument.
void probes_add_number(struct probes *probes, struct catalog *catalog, uint32_t function);
