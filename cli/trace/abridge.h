// Shortens C++ and Rust names without making any two of them alike.
#pragma once

#include "base/vec.h"

enum { LONG_NAME_BYTES = 100 };

// One for each of `names`, which are printable. Those that differed still do.
string_vec abridge_apart(const string_vec *names);
