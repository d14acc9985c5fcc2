// Preloaded into the tool, it answers perf_event_open as another machine would. Define one of:
//
//     FORBIDDING  no event is allowed
//     SPARSE      240 CPUs are possible, and an event on an absent one ends the test
//     HYBRID      CPU 0 has the PMU of type 4, the others that of type 10, which lacks cache
//     events.
//                 Every hardware event counts nanoseconds.
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>

#ifdef SPARSE
int get_nprocs_conf(void)
{
    return 240;
}
#endif

// Returns 0 or an errno.
static int adapt(struct perf_event_attr *attr, int cpu)
{
#if defined FORBIDDING
    return EACCES;
#elif defined SPARSE
    if (cpu >= get_nprocs())
        abort();
#else
    enum { BIG = 4, SMALL = 10 };
    if (attr->type == PERF_TYPE_SOFTWARE)
        return 0;
    unsigned long pmu = attr->type < BIG ? attr->config >> PERF_PMU_TYPE_SHIFT : attr->type;
    if ((attr->type == PERF_TYPE_HW_CACHE && pmu == SMALL) ||
        (cpu >= 0 && pmu != (cpu ? SMALL : BIG)))
        return ENOENT;
    attr->type = PERF_TYPE_SOFTWARE;
    attr->config = PERF_COUNT_SW_CPU_CLOCK;
#endif
    return 0;
}

long syscall(long number, void *first, long pid, long cpu, long group, long flags, long last)
{
    struct perf_event_attr attr;
    if (number == SYS_perf_event_open) {
        attr = *(struct perf_event_attr *)first;
        first = &attr;
        int cause = adapt(&attr, (int)cpu);
        if (cause)
            return errno = cause, -1;
    }
    long (*next)(long, ...) = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
    return next(number, first, pid, cpu, group, flags, last);
}
