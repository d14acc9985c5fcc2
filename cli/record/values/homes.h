// Where an argument comes in, if DWARF only gives its home: the place in the frame that the
// function first stores it in.
#pragma once

#include "symbols/binary.h"
#include "symbols/signature.h"

// PLACE_NOWHERE unless the code before the first branch fills that home from registers.
struct place home_source(const struct binary *binary, uint64_t address, Dwarf_Die *function,
                         Dwarf_Die *parameter, uint64_t size_bytes);
