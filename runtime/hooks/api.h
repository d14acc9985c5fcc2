// What the program says itself: through <ftrace-c/ftrace.h>, its static probes, or the signals of
// --signal.
#pragma once

#include "base/runtime.h"

// Call it once the process has joined.
void api_catch_signals(void);

// The entry point ftrace_c_hear() jumps here, with its own slot and its caller's registers.
void api_hear(int request, const char *name, uint64_t number, uintptr_t slot, const uintptr_t *fp,
              uintptr_t returns_to);

// For arch_hook_probe(). `registers` go by DWARF's numbers, and `pc` is in the trampoline.
void api_hit_probe(uint32_t id, const uintptr_t *registers, uintptr_t pc);
