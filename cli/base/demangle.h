// C++ and Rust names.
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum demangle_mode {
    DEMANGLE_SIMPLE, // ns::Class<int>::method.isra.0
    DEMANGLE_FULL,   // ns::Class<int>::method(char const*) const [clone .isra.0]
    DEMANGLE_NO,
};

// A new string. A symbol that is not mangled, or would be absurdly long, comes back as it is.
char *demangle(const char *symbol, enum demangle_mode mode);

// A simple name without its template arguments and ABI tags: ns::Class::method.
char *demangle_strip_templates(const char *name);

// The same with its template arguments.
char *demangle_drop_tags(const char *name);
// A symbol without the suffixes of a clone that stands in for it, such as ".isra.0". A piece that
// was split off keeps its ".part" or ".cold".
char *demangle_strip_clone(const char *symbol);

bool demangle_is_rust(const char *symbol);

// A demangled name for where room is short: without template arguments and ABI tags.
char *demangle_abridge(const char *name);

// The same, but it keeps the outermost `levels` of template arguments.
char *demangle_abridge_below(const char *name, size_t levels);
