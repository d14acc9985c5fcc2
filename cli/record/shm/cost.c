#include "record/shm/cost.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "base/memory.h"

// Inside another recording, it would join that one, and leave handlers behind when it is unloaded.
static void *load_alone(const char *runtime)
{
    const char *found = getenv(SESSION_VARIABLE);
    AUTO_FREE char *key = found ? string_copy(found) : NULL;
    unsetenv(SESSION_VARIABLE);
    void *library = dlopen(runtime, RTLD_NOW | RTLD_LOCAL);
    if (key)
        setenv(SESSION_VARIABLE, key, true);
    return library;
}

uint64_t cost_measure(const char *runtime, struct clock clock,
                      const struct session_settings *settings, bool instrumented)
{
    void *library = load_alone(runtime);
    if (!library)
        return 0;
    session_calibrate *calibrate = dlsym(library, "ftrace_c_calibrate");
    uint64_t ticks = calibrate ? calibrate(settings, instrumented) : 0;
    dlclose(library);
    clock_update(&clock);
    return clock_scale(ticks, clock.long_rate) * 1000 / CALIBRATION_CALLS;
}
