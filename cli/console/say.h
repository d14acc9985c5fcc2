// Messages for the user, on stderr.
#pragma once

#include "base/memory.h"

// One line, after "ftrace-c: ". Control characters are escaped.
PRINTF(1) void say(const char *format, ...);
