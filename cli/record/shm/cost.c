#include "record/shm/cost.h"

#include <dlfcn.h>

uint64_t cost_measure(const char *runtime, struct clock clock,
                      const struct session_settings *settings, bool instrumented)
{
    void *library = dlopen(runtime, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return 0;
    session_calibrate *calibrate = dlsym(library, "ftrace_c_calibrate");
    uint64_t ticks = calibrate ? calibrate(settings, instrumented) : 0;
    dlclose(library);
    clock_update(&clock);
    return clock_scale(ticks, clock.long_rate) * 1000 / CALIBRATION_CALLS;
}
