// Mapping the parts of the session that the recorder hands out: rings, tables and patches.
#pragma once

#include "base/runtime.h"

// The part that a reply names. NULL on failure.
void *part_map(const struct reply *reply, int protection);
void part_unmap(const void *part, size_t size);

// Puts private memory in a part's place.
void part_disown(void *part, size_t size);

// Maps all the parts that are likely to come, before a sandbox forbids it.
void parts_reserve(void);
