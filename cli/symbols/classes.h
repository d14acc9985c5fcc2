// What a calling convention and a reader must know about C++ classes.
#pragma once

#include "symbols/dies.h"

// Whether its own constructors, destructor or virtual table forbid a copy bit by bit. Its members
// may forbid one too.
bool class_is_passed_by_reference(Dwarf_Die *type);

// libstdc++'s std::string, which begins with a pointer and a size.
bool class_is_string(Dwarf_Die *type);

// In bytes.
struct view_layout {
    uint64_t text_offset;
    uint64_t length_offset;
    uint64_t length_bytes;
};

// Whether it is only a pointer to characters and their number, such as a std::string_view.
bool class_is_string_view(Dwarf_Die *type, struct view_layout *view);
// Signed or not.
bool type_is_character(Dwarf_Die *type);
