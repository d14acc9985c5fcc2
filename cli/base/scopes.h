// The parts of a demangled name, such as `db::Table<int>::get`.
#pragma once

#include "base/vec.h"

// Split at each `::` that is in no bracket. Rust's `<T as Trait>::f` has the parts of `T::f`.
string_vec scopes_split(const char *name);
// Whether `name` is `end` with more scopes before it. A Fortran symbol's underscore is ignored too.
bool scopes_end_with(const char *name, const char *end);
// Whether a function is the C++ or the Rust library's. A trait of Rust's that the program has
// implemented for its own type is not.
bool scopes_are_standard(const char *name, bool is_rust);
// `module::procedure` for such a symbol of gfortran's, or else NULL.
char *scopes_of_fortran(const char *symbol);
