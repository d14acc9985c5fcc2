// A DWARF type, flattened into the values that it shows and the facts that say how it is passed.
#pragma once

#include <elfutils/libdw.h>
#include <float.h>
#include <ftrace-c/session.h>

#include "trace/records.h"

// Of a long double.
enum { EXTENDED_BITS = LDBL_MANT_DIG == 64 ? 80 : 128 };

struct scalar {
    struct parameter_record shown; // Its name is a path from the whole, such as ".size.x".
    uint64_t offset_bits;
    uint8_t size_bits;
    uint8_t text_kind;   // Of a FORM_STRING.
    uint8_t length_bits; // These two are for TEXT_VIEW.
    uint64_t length_offset;
    uint32_t target_bytes; // Of what a pointer points to, or 0.
};

struct shape {
    VEC(struct scalar) scalars; // At least one.
    uint64_t size_bytes;
    uint64_t alignment;     // That its parts need.
    uint64_t own_alignment; // That is declared for the whole, or 0.
    bool is_unknown;
    bool by_reference; // A C++ object that may not be copied bit by bit.
    bool is_misaligned;
    bool is_complex;
    bool is_wide_float; // A vector or a 128-bit float, which fills one register.
    bool has_extended;
    bool has_integer[2]; // In each of its first two words.
    bool has_float[2];

    // It is homogeneous if it is filled with floats of one type, or with vectors of one size.
    bool is_mixed;
    bool has_vectors;
    uint64_t member_bytes;
    uint64_t members; // A bit for each place of that size that has one.
};

// With `is_address`, a pointer shows as one, whatever it points to.
void shape_init(struct shape *shape, Dwarf_Die *type, bool is_address);
// For a bit field.
void shape_init_field(struct shape *shape, Dwarf_Die *type, uint64_t field_bits);
void shape_fini(struct shape *shape);

// How far into its class a member begins.
uint64_t shape_member_offset_bits(Dwarf_Die *member);
