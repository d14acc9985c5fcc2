// The functions and variables that a binary takes from others, and offers them.
#pragma once

#include "symbols/binary.h"

// A symbol for each word that the loader fills in, sorted.
symbol_vec imports_collect(const struct binary *binary);

// The functions that it offers to others, in no order. An ifunc has no size.
symbol_vec exports_collect(const struct binary *binary);

// The import that the PLT entry at an address jumps through, or NULL.
const struct symbol *imports_through_plt(const struct binary *binary, const symbol_vec *imports,
                                         uint64_t address);
