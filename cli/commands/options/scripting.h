// Running a script that was written for uftrace. Python does it, through the package ftrace_c, in a
// process of its own.
#pragma once

#include "commands/options/command.h"

// -S for a `char *`, as `script` shows it, and as the commands that record only accept it.
extern const struct option_group script_option_group, hidden_script_option_group;

// Checks that the script can be run, and appends the options of its "# uftrace-option:" lines.
// `script` may be NULL.
struct error *scripting_prepare(const char *script, string_vec *words);

struct script_run {
    const char *script;
    int trace_fd;
    bool was_recorded; // Just now, so the recorder has applied its filters.
    bool is_recording; // What the script is told of that.
    const struct invocation *invocation;
};

// Leaves `status` alone unless the script fails.
struct error *scripting_run(struct script_run run, int *status);
