// Notes from release 0.1, which did not mark gaps. Their texts can no longer change.
#pragma once

#include <stdbool.h>

// Whether it tells that a process, a thread or a stretch is missing.
bool old_note_is_gap(const char *text);
