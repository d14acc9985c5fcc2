// Where functions are declared, from DWARF. Each compilation unit is read when first needed.
#pragma once

#include <elfutils/libdw.h>

#include "symbols/binary.h"

struct sources;

struct sources *sources_new(const struct binary *binary);
void sources_free(struct sources *sources);

// The file, as a new string, and the line of the function that starts at `address`; or NULL.
char *sources_find(struct sources *sources, uint64_t address, uint64_t *line);

// The same for any instruction of the function at `start`. Appends the functions that are inlined
// there, outermost first.
char *sources_locate(struct sources *sources, uint64_t start, uint64_t address, uint64_t *line,
                     string_vec *inlined);

// The entry of the function that starts at an address. False if it has none.
bool sources_function(struct sources *sources, uint64_t address, Dwarf_Die *function);
