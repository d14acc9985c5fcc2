// What a calling convention and a reader must know about C++ classes.
#pragma once

#include "symbols/dies.h"

// Whether its own constructors, destructor or virtual table forbid a copy bit by bit. Its members
// may forbid one too.
bool class_is_passed_by_reference(Dwarf_Die *type);

// libstdc++'s std::string, which begins with a pointer and a size.
bool class_is_string(Dwarf_Die *type);

// Gives the offsets of a std::string_view's two members.
bool class_is_string_view(Dwarf_Die *type, uint64_t *text_offset, uint64_t *length_offset);
