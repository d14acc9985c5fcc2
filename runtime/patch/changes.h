// Every write to the program's code and tables goes through here.
#pragma once

#include "base/runtime.h"

// Writes it, if the runtime is preloaded. Else it is listed for the recorder to write.
void changes_add(struct change change);
