// Changing an environment: an array of entries that ends with NULL. The text is never written to.
#pragma once

#include "base/runtime.h"

size_t environment_count(char *const *environment);

// The place of the entry for the variable that `name` begins with, or of the final NULL.
char **environment_place(char **environment, const char *name);

// There must be room for one more.
void environment_set(char **environment, const char *entry);

// Undoes the changes that were for this program's loader only: see ORIGINAL_PREFIX.
void environment_restore(char **environment);

bool environment_has_runtime(char *const *environment);

// Takes the runtime out of LD_PRELOAD. `room` must be as large as that entry, and may become it.
void environment_drop_runtime(char **environment, char *room);
