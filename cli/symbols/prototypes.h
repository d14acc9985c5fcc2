// The signatures of common functions of libc and its companions, which need no debug information.
#pragma once

#include "symbols/signature.h"

// False for any other function.
bool prototype_find(const char *symbol, struct signature *signature);
