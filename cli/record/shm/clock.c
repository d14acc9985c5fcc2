#include "record/shm/clock.h"

#include <cpu.h>
#include <dlfcn.h>
#include <sys/auxv.h>

#include "base/files.h"
#include "base/monotonic.h"

static bool kernel_trusts_cpu_ticks(void)
{
    AUTO_FREE char *source =
        file_text("/sys/devices/system/clocksource/clocksource0/current_clocksource");
    return source && strcmp(source, CPU_TICKS_CLOCK_SOURCE) == 0;
}

// Every process has the same vDSO, so the runtime can use this without reading ELF.
static uint32_t find_vdso_clock(void)
{
    void *vdso = dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD);
    void *function = vdso ? dlsym(vdso, CPU_VDSO_PREFIX "clock_gettime") : NULL;
    return function ? (uintptr_t)function - getauxval(AT_SYSINFO_EHDR) : 0;
}

uint64_t clock_ticks(const struct clock *clock)
{
    return clock->use_cpu_ticks ? cpu_ticks_ordered() : monotonic_ns();
}

// The best of a few tries, since an interrupt between the two readings would skew them.
struct clock_pair clock_read(const struct clock *clock)
{
    enum { TRIES = 3 };
    struct clock_pair best = {0};
    uint64_t least = UINT64_MAX;
    for (int i = 0; i < TRIES && clock->use_cpu_ticks; i++) {
        uint64_t before = cpu_ticks_ordered();
        uint64_t ns = monotonic_ns();
        uint64_t taken = cpu_ticks_ordered() - before;
        if (taken < least) {
            least = taken;
            best = (struct clock_pair){before + taken / 2, ns};
        }
    }
    if (!clock->use_cpu_ticks)
        best.ticks = best.ns = monotonic_ns();
    return best;
}

void clock_init(struct clock *clock, bool monotonic, struct session_settings *settings)
{
    *clock = (struct clock){.use_cpu_ticks = !monotonic && kernel_trusts_cpu_ticks()};
    clock->first = clock->previous = clock->latest = clock_read(clock);
    settings->use_cpu_ticks = clock->use_cpu_ticks;
    settings->vdso_clock_offset = clock->use_cpu_ticks ? 0 : find_vdso_clock();
}

const char *clock_name(const struct clock *clock)
{
    return clock->use_cpu_ticks ? CPU_TICKS_CLOCK_SOURCE : "monotonic";
}

static uint64_t rate_between(struct clock_pair from, struct clock_pair to)
{
    if (to.ticks <= from.ticks)
        return 0;
    return (uint64_t)(((unsigned __int128)(to.ns - from.ns) << 32) / (to.ticks - from.ticks));
}

void clock_update(struct clock *clock)
{
    clock->previous = clock->latest;
    clock_extend(clock);
}

void clock_extend(struct clock *clock)
{
    clock->latest = clock_read(clock);
    clock->recent_rate = rate_between(clock->previous, clock->latest);
    clock->long_rate = rate_between(clock->first, clock->latest);
}

uint64_t clock_raw_ns(const struct clock *clock, uint64_t raw_head)
{
    struct clock_span round = clock_round(clock);
    int64_t age = clock_age(clock->previous.ticks, raw_head);
    if (age <= 0)
        return round.start_ns + clock_scale(MIN((uint64_t)-age, round.ticks), round.rate);
    return round.start_ns - MIN(clock_scale(age, clock->long_rate), round.start_ns);
}
