// What one traced call costs on this machine.
#pragma once

#include "record/shm/clock.h"

// Times empty functions under the real hooks: those of -finstrument-functions if `instrumented`,
// else those of -pg. Returns picoseconds a call, or 0 if it cannot.
uint64_t cost_measure(const char *runtime, struct clock clock,
                      const struct session_settings *settings, bool instrumented);
