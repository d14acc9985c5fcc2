// Names for the functions of a trace that was recorded without their symbols.
#pragma once

#include "trace/trace.h"

// Takes them, with their source lines, from whatever debug files have the modules' build ids.
void late_names_add(struct trace *trace);
// For a catalog whose context is a trace.
bool late_names_are_inlined(const void *opaque, const char *name);
