#pragma once

#include <stdint.h>
#include <sys/types.h>
#include <time.h>

static inline uint64_t monotonic_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

// By how much that clock, in a process's time namespace, is ahead of the kernel's own, which perf
// events use.
int64_t monotonic_lead_ns(pid_t pid);
