// What the runtime and the recorder have counted as lost, in words.
#pragma once

#include "record/pipeline/pipeline.h"

// Call it once the processes are finished.
void losses_note(struct pipeline_context context, struct notes *notes);
