// Every thread of a process, stopped.
#pragma once

#include "record/attach/image.h"

struct hold {
    struct image *image;
    struct chore chore;
    VEC(struct tracee) threads;
    uint64_t start_ns;
    uint64_t *longest_ns;
};

// Raises `*longest_ns` to the time for which they are held.
struct error *hold_begin(struct hold *hold, struct image *image, struct chore chore,
                         uint64_t *longest_ns);

// Lets each thread run a little, for as long as one of its frames is `in_the_way` and there is
// time. Appends the addresses that still are.
struct error *hold_clear(struct hold *hold,
                         bool (*in_the_way)(const void *context, struct unwound_frame frame),
                         const void *context, count_vec *addresses);

// A zeroed one is left alone.
void hold_end(struct hold *hold);
