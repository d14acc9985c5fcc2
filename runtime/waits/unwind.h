// Finds the callers of a followed call, with or without hooks in them.
//
// The recorder gives the frame table's rule for each return address, once. The walk ends at a frame
// that has no simple rule, such as a signal's or generated code's.
#pragma once

#include <ftrace-c/followed.h>

#include "base/runtime.h"

// Whether the word at an address can be read. It takes a system call.
bool is_readable(uintptr_t address);

// That of a return address, which may be a stub.
struct return_site site_of_return(uintptr_t address);

// Sets the report's slot and sites. Unless `is_whole`, it stops at the latest hooked call, as the
// recorder knows the rest. False if not even the runtime's own frames can be left.
bool unwind_into(struct report *report, bool is_whole);
