// The variables that load the runtime into a program.
#pragma once

#include <ftrace-c/session.h>

#include "base/vec.h"

// An environment is an array of entries that ends with NULL. Gives "" if the variable is not set.
const char *environment_value(char *const *environment, const char *name);

// Whether a program that is given it would load the runtime, and find a recorder.
bool environment_has_runtime(char *const *environment);

// What a program's loader needs. A member that is not needed is NULL or 0.
struct loading {
    const char *runtime;
    const struct session_key *key;
    string_vec companions;
    const char *auditor;
    uint64_t static_tls_bytes; // For the auditor.
    uint32_t ticket;
};

// This process's environment with the runtime and the key, which every descendant inherits.
string_vec environment_inherited(const char *runtime, const struct session_key *key);

// The entries to set for one program, which its runtime takes back: see ORIGINAL_PREFIX.
string_vec environment_changes(char *const *environment, const struct loading *loading);

// Sets an entry in a vector whose last item is NULL.
void environment_set(string_vec *environment, const char *entry);
