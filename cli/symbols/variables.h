// A binary's global variables: by name, and by the address of a part such as `pool.queues[2].lock`.
#pragma once

#include <elfutils/libdw.h>

#include "base/intern.h"
#include "base/map.h"
#include "symbols/binary.h"

// Those of one binary. A zeroed one is ready, and reads the DWARF only once it must.
struct variables {
    bool is_read;
    VEC(Dwarf_Die) entries;
    struct map by_address;     // To an index in `entries`, plus one.
    struct intern class_names; // With their namespaces.
    VEC(Dwarf_Die) classes;    // The definition for each of those. Zeroed if there are several.
    bool has_symbols;
    symbol_vec symbols; // Sorted.
    symbol_vec imports;
    struct map pointers; // From an address and a size to one of these names, plus one.
    string_vec pointer_names;
};

struct global {
    uint64_t address; // 0 if there is none.
    bool is_indirect; // That is of a word which the loader points at it.
    Dwarf_Die type;   // Zeroed if it is not known.
};

// The one that a name means inside a function.
struct error *variables_find(struct variables *variables, const struct binary *binary,
                             Dwarf_Die *function, const char *name, struct global *global);
// Replaces a class that is only declared with its definition. False if there is not just one.
bool variables_complete_type(struct variables *variables, const struct binary *binary,
                             Dwarf_Die *type);

// The outermost part that begins there and is no larger than `size_bytes`. Without DWARF it is the
// symbol and an offset. NULL if no symbol has the address.
char *variables_name(struct variables *variables, const struct binary *binary, uint64_t address,
                     uint64_t size_bytes);
// The same, or the name of one of the `functions` that starts there. A size of 0 is any. It is
// quick the second time, and lasts until the next call.
const char *variables_name_pointer(struct variables *variables, const struct binary *binary,
                                   const symbol_vec *functions, uint64_t address,
                                   uint32_t size_bytes);
void variables_fini(struct variables *variables);
