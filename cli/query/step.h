// One entry, exit or wait, as timeline views see it. A wait has its start and its length.
#pragma once

#include "trace/event.h"

// What ended a wait. It is all zero if that is not known.
struct cause {
    char *text;
    uint32_t thread;
    uint64_t time_ns;
};

struct step_texts {
    char *values;   // The arguments, or for a closing step the result; or NULL.
    byte_vec bytes; // The same as they are stored, if the query `keeps_bytes`.
    id_vec callers; // For a backtrace, innermost first.
    struct cause cause;
};

struct step {
    uint64_t time_ns;
    uint64_t total_ns; // For a closing step. After folding, the sum over all that it stands for.
    uint64_t repeats;  // For an opening step: how many identical calls in a row it stands for.
    uint64_t *counts;  // For a closing step: its totals by metric, summed likewise; or NULL.
    struct step_texts *texts; // Or NULL.
    uint32_t function;
    uint32_t depth;
    uint32_t thread;
    uint32_t kind; // An enum event_kind.
};

typedef VEC(struct step) step_vec;

// NULL if it has none.
static inline const char *step_values(const struct step *step)
{
    return step && step->texts && step->texts->values && *step->texts->values ? step->texts->values
                                                                              : NULL;
}

static inline struct cause step_cause(const struct step *step)
{
    return step && step->texts ? step->texts->cause : (struct cause){0};
}

static inline void step_fini(struct step *step)
{
    free(step->counts);
    if (step->texts) {
        free(step->texts->values);
        free(step->texts->cause.text);
        vec_fini(&step->texts->bytes);
        vec_fini(&step->texts->callers);
        free(step->texts);
    }
}

// Moves a step out of its place, with what it owns.
static inline struct step step_take(struct step *step)
{
    struct step taken = *step;
    step->counts = NULL;
    step->texts = NULL;
    return taken;
}
