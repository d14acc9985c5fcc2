// A typed thing in the program, which a hook can reach: an argument, or what an expression leads
// to.
#pragma once

#include "symbols/shape.h"
#include "symbols/signature.h"

struct operand {
    Dwarf_Die type; // Zeroed if it is not known.
    struct place place;
    uint64_t offset_bits; // Into that.
    uint64_t field_bits;  // Of a bit field, or 0.
};

bool operand_is_pointer(struct operand *operand);
// Rust's are pointers with a name.
bool operand_is_reference(struct operand *operand);
// Whether it is a reference to a scalar, an enum or a string.
bool operand_refers_to_little(struct operand *operand);
// Moves from a pointer or a reference to its target. False if that is void.
bool operand_follow(struct operand *operand);

// These add its values to a signature. `whole` has its names and its side. For a `shape` that is
// passed by reference, the place is that of the address.
void operand_show(struct operand operand, struct parameter_record whole,
                  struct signature *signature);
void operand_show_shape(const struct operand *operand, const struct shape *shape,
                        struct parameter_record whole, struct signature *signature);
