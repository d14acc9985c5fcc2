// Folds each run of identical calls in one thread into its first. Calls are identical if they and
// all their callees are the same functions with the same values, in the same order, ending in the
// same way.
#pragma once

#include "query/step.h"

// A call can be folded if it and the one before it fit in this many steps, once folded themselves.
enum { FOLD_LIMIT_STEPS = 8192 };

// A zeroed one is ready.
struct fold {
    step_vec held;
    uint64_t released; // How many steps came before `held`. Positions count from the very first.
    VEC(struct fold_level {
        uint64_t start;    // Of the open call at this depth.
        uint64_t previous; // Of its elder sibling, plus one; or 0.
    }) levels;
};

// Takes over a step other than a wait, and appends to `ready` any that are final.
void fold_add(struct fold *fold, const struct step *step, step_vec *ready);

// Appends the rest.
void fold_finish(struct fold *fold, step_vec *ready);

void fold_fini(struct fold *fold);
