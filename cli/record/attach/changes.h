// Making and taking back the changes that an attached runtime has listed: see ftrace-c/attach.h.
#pragma once

#include <ftrace-c/attach.h>

#include "record/attach/hold.h"

enum direction { MAKE, UNDO };

// Writes those that are not so yet. With a hold, threads are first moved out of the way, and a
// change that one is still inside is left; `*left_count` is how many. `attachment` is its address.
struct error *changes_write(struct image *image, struct hold *hold, uint64_t attachment,
                            enum direction direction, size_t *left_count);
