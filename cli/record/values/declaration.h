// A function's signature, from DWARF.
#pragma once

#include "symbols/signature.h"
#include "symbols/sources.h"

// Leaves `signature` empty, and gives false, if the function has no such information.
bool declaration_read(const struct binary *binary, struct sources *sources,
                      const struct symbol *symbol, struct signature *signature);
