// Code that a language's runtime has made, such as V8 or a JVM. Its garbage collector finds such
// frames by their return addresses, so the functions that it calls must keep theirs.
#pragma once

#include "record/code/code_map.h"

// Whether an address in a process's mapping is in such code. Warns if so.
bool generated_has(struct code_map *code_map, pid_t pid, const struct mapping *mapping,
                   uint64_t address);
