// Having an attached runtime forget its recording and give back its memory.
#pragma once

#include "record/attach/image.h"

// Does nothing if a thread is inside the runtime, and does not leave it soon. `address` is that of
// its struct attachment.
struct error *release_runtime(struct image *image, uint64_t address, struct chore chore,
                              uint64_t *longest_ns, bool *is_done);
