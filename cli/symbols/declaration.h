// A function's signature, from DWARF.
#pragma once

#include "symbols/signature.h"
#include "symbols/sources.h"

// Leaves `signature` empty, and gives false, if the function has no such information.
bool declaration_read(struct sources *sources, uint64_t address, const char *symbol,
                      struct signature *signature);
