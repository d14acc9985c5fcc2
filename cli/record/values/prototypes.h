// The signatures of common functions of libc and its companions, which need no debug information.
#pragma once

#include "symbols/signature.h"

// False for any other function.
bool prototype_find(const char *symbol, struct signature *signature);
// Adds errno after the result, if that is one of the functions that set it.
void prototype_add_errno(const char *symbol, struct signature *signature);
