// What the runtime and the recorder have counted as lost, in words.
#pragma once

#include "record/processes.h"

// Call it once the processes are finished.
void losses_note(const struct processes *processes, struct notes *notes);
