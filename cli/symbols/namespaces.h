// What a mangled name does not tell: which of its scopes are namespaces, and the functions that
// have no symbol as they were inlined everywhere.
#pragma once

#include <elfutils/libdw.h>

#include "symbols/binary.h"

// One more than the number of namespaces that a function is declared in, or 0 if that is not known.
uint64_t namespaces_around(Dwarf_Die function);

// Whether a binary has inlined a function of that name, and has no symbol for it.
bool namespaces_only_inline(const struct binary *binary, const char *name);
