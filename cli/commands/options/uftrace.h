// What uftrace's options mean here. docs/coming-from.md lists them for people.
#pragma once

#include "console/options.h"

// For a struct dialect.
extern const struct option_group *const uftrace_groups[];
struct error *uftrace_translate(const struct option_spec *spec, const char *value,
                                string_vec *words);
