// Messages for the user, on stderr.
#pragma once

#include "base/memory.h"

// One line, after "ftrace-c: ". Control characters are escaped.
PRINTF(1) void say(const char *format, ...);

// How often -v was given.
extern int log_level;

// Says the line if the level is at least that. Otherwise the arguments are not evaluated.
#define log_at(level, ...) (log_level >= (level) ? say(__VA_ARGS__) : (void)0)
