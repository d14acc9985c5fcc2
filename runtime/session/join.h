// Finding the recorder's memory. A descriptor is open only for a moment.
#pragma once

#include "base/runtime.h"

// Keeps what the recorder and the parent have put in the environment, in case the program later
// changes that.
void join_read_key(void);
void join_read_key_from(void *first_stack);

// Whether a value of SESSION_VARIABLE is this process's own.
bool join_has_key(const char *value);

// See TICKET_VARIABLE. It is 0 for none, and from the second call on.
uint32_t join_take_ticket(void);

// Maps a part of the session for reading and writing, at `address` unless that is NULL. Returns
// NULL if the recorder cannot be reached.
void *join_map(void *address, uint64_t offset, size_t size);

// The value of a variable, or NULL. `prefix` ends with '='.
const char *environment_find(char *const *environment, const char *prefix);

// A value from the auxiliary vector, or 0.
uintptr_t join_auxiliary(uint64_t type);
