// Where functions are declared, from DWARF. Each compilation unit is read when first needed.
#pragma once

#include <elfutils/libdw.h>

#include "symbols/binary.h"
#include "trace/records.h"

struct sources;

struct sources *sources_new(const struct binary *binary);
void sources_free(struct sources *sources);

// The file, as a new string, and the line of the function that starts at `address`; or NULL.
char *sources_find(struct sources *sources, uint64_t address, uint64_t *line);

// Gives a record its file, as a new string, its line, and what DWARF knows of its name.
void sources_describe(struct sources *sources, struct function_record *function);

// As sources_find(), for any instruction of the function at `start`. Appends the functions that are
// inlined there, outermost first.
char *sources_locate(struct sources *sources, uint64_t start, uint64_t address, uint64_t *line,
                     string_vec *inlined);

// An instruction's line in the function at `start`, and then in each that is inlined there.
typedef VEC(struct source_place {
    const char *function; // Borrowed.
    char *file;
    uint64_t line;
}) source_place_vec;

source_place_vec sources_places(struct sources *sources, uint64_t start, uint64_t address);
void source_places_drop(source_place_vec *places, size_t index);
void source_places_fini(source_place_vec *places);

// The innermost line there that is not in a header of the system's, or of Rust's library.
char *sources_own_line(struct sources *sources, uint64_t start, uint64_t address, uint64_t *line);

// The entry of the function that starts at an address. False if it has none.
bool sources_function(struct sources *sources, uint64_t address, Dwarf_Die *function);

// The alias that a function is defined under, as a new string. NULL if its symbol is as good, as
// that of a library call is: it is what the caller wrote.
char *sources_choose_alias(struct sources *sources, const struct function_record *function);

// Not so with -g1.
bool sources_unit_has_types(Dwarf_Die *unit);

// Why the function at an address is not described, with the fix if there is one. NULL if the only
// cause in sight is that it was not built to be. `symbol` may be NULL.
char *sources_advice(struct sources *sources, uint64_t address, const char *symbol);
