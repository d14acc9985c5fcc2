// Turns calls of hooks into no-ops in running processes, and back: those of functions that are left
// out, and all of them while recording is off.
#pragma once

#include "record/code/code_map.h"

struct switcher {
    struct code_map *code_map;
    struct map hookless; // Files that need not be looked at again, by device and inode.
    bool is_off;
    bool needs_exits;
    bool has_switched;
    bool is_due;            // Some process is not as it should be.
    uint64_t enabled_ns;    // When hooks were last seen not to be disabled.
    uint64_t cost_ns;       // Of the last switch.
    uint64_t held_since_ns; // By a dlclose; or 0.
    id_vec switched;        // The processes that have had a hook switched off.
};

void switcher_init(struct switcher *switcher, struct code_map *code_map);
void switcher_fini(struct switcher *switcher);

// Follows the session's `is_disabled`: at once when that is cleared, and a while after it is set.
void switcher_follow(struct switcher *switcher);

// Brings every process up to date, as when the filters have changed.
void switcher_update(struct switcher *switcher);

// Turns all hooks of one process back on.
void switcher_restore(struct switcher *switcher, pid_t pid);

// For REQUEST_HOOKS.
void switcher_answer(struct switcher *switcher, pid_t pid, enum hooks_wanted wanted);

// Brings up to date a module that a process has just begun to run.
void switcher_update_module(struct switcher *switcher, pid_t pid, struct code_module *module,
                            const struct mapping *mapping);
