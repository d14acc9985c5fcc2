// Says why a trace is empty or partial, and what to do about it.
#pragma once

#include <ftrace-c/session.h>
#include <sys/types.h>

#include "symbols/inspect.h"
#include "trace/notes.h"

// What keeps a program from being traced however it is instrumented, with the fix; or NULL.
char *explain_obstacle(const char *path, const struct inspection *inspection);

// What is known of the programs that a recording has run. A zeroed one is ready.
struct explainer {
    struct intern seen;
    char *obstacle; // The first, in a program that may or may not be instrumented.
    bool saw_hooks;
};

// What is lost if a program runs untraced.
enum stake {
    STAKE_NONE,
    STAKE_UNKNOWN, // Whatever it loads or starts.
    STAKE_CALLS,   // Those that an option asks for.
    STAKE_HOOKS,
};

// A program is about to run. Notes its obstacle, if it has one and something is at stake.
void explainer_program(struct explainer *explainer, struct notes *notes, const char *path,
                       const char *obstacle, enum stake stake);

struct attempt {
    const char *path; // Of the program.
    unsigned ways;    // The set of enum way that were asked for.
    bool has_patches;
    const char *passed_over; // A program that ran and that -P left alone, or NULL.
    const char *pattern;     // Then one of -P's.
};

// Notes why there were no calls at all.
void explainer_empty(const struct explainer *explainer, struct notes *notes,
                     const struct attempt *attempt);

void explainer_fini(struct explainer *explainer);
