// The functions and variables that a binary takes from others, and offers them.
#pragma once

#include <gelf.h>

#include "symbols/binary.h"

// A symbol for each word that the loader fills in, sorted.
symbol_vec imports_collect(const struct binary *binary);

// The functions that it offers to others, in no order. An ifunc has no size.
symbol_vec exports_collect(const struct binary *binary);

// Finds a function or a variable that it offers, in any version.
bool exports_find(const struct binary *binary, const char *name, GElf_Sym *symbol);

// The import that the PLT entry at an address jumps through, or NULL.
const struct symbol *imports_through_plt(const struct binary *binary, const symbol_vec *imports,
                                         uint64_t address);
