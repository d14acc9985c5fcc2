// uftrace lets -T, -F and -N say things for which there are other options here.
#pragma once

#include "base/error.h"
#include "base/vec.h"

// Appends what an option means, which for any other is the option itself.
struct error *uftrace_translate_triggers(const char *name, const char *value, string_vec *words);
