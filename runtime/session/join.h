// The recorder's socket. A descriptor is open only during each call.
#pragma once

#include "base/runtime.h"

// Keeps the session's key, in case the program later changes its environment.
void join_read_key(void);
void join_read_key_from(void *first_stack);

bool join_is_wanted_at_once(void);

// Maps the session's first page, or returns NULL. Gives this process's id as the recorder sees it.
struct session *join_session(uint32_t *pid);

// Tells the recorder about something that will go untraced. Works without having joined.
void join_notify(enum hello_kind kind, const char *text);

// The value of a variable, or NULL. `prefix` ends with '='.
const char *environment_find(char *const *environment, const char *prefix);

// A value from the auxiliary vector, or 0.
uintptr_t join_auxiliary(uint64_t type);
