// A note that has no `is_gap` field is judged by its text.
#pragma once

#include <stdbool.h>

// Whether it tells that a process, a thread or a stretch is missing.
bool old_note_is_gap(const char *text);
