// What the program says itself: through <ftrace-c/ftrace.h>, or by the signals of --signal.
#pragma once

#include "base/runtime.h"

// Call it once the process has joined.
void api_catch_signals(void);
