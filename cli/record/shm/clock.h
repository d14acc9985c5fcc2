// Turns the runtime's ticks into CLOCK_MONOTONIC nanoseconds.
//
// The recorder reads both clocks in every round, and interpolates between the last two readings.
// So times follow the kernel's clock however it is slewed, and agree between threads.
#pragma once

#include <ftrace-c/session.h>

struct clock_pair {
    uint64_t ticks;
    uint64_t ns;
};

struct clock {
    bool use_cpu_ticks;
    struct clock_pair first;
    struct clock_pair previous;
    struct clock_pair latest;
    uint64_t recent_rate; // Nanoseconds a tick, times 2^32, from `previous` to `latest`.
    uint64_t long_rate;   // Likewise from `first`.
};

// Uses CPU ticks where they can be trusted, unless `monotonic`. Says which in `settings`.
void clock_init(struct clock *clock, bool monotonic, struct session_settings *settings);

const char *clock_name(const struct clock *clock);

// The time now, in ticks. Later loads do not pass it.
uint64_t clock_ticks(const struct clock *clock);

// Takes a new reading. Do so before converting events that are newer than the last.
void clock_update(struct clock *clock);

// The same, but the new reading takes the place of the last, as older events are still to come.
void clock_extend(struct clock *clock);

struct clock_pair clock_read(const struct clock *clock);

static inline uint64_t clock_scale(uint64_t ticks, uint64_t rate)
{
    return (uint64_t)((unsigned __int128)ticks * rate >> 32);
}

// How long before `now_ticks` a raw event was written; negative if after. A raw event keeps only
// the low bits.
static inline int64_t clock_age(uint64_t now_ticks, uint64_t raw_head)
{
    return ((int64_t)((now_ticks << RAW_TICKS_SHIFT) -
                      (raw_head >> RAW_TICKS_SHIFT << RAW_TICKS_SHIFT))) >>
           RAW_TICKS_SHIFT;
}

// The time between the last two readings.
struct clock_span {
    uint64_t start; // In ticks, shifted as in a raw event's head.
    uint64_t start_ns;
    uint64_t ticks;
    uint64_t rate;
};

static inline struct clock_span clock_round(const struct clock *clock)
{
    return (struct clock_span){.start = clock->previous.ticks << RAW_TICKS_SHIFT,
                               .start_ns = clock->previous.ns,
                               .ticks = clock->latest.ticks - clock->previous.ticks,
                               .rate = clock->recent_rate};
}

uint64_t clock_raw_ns(const struct clock *clock, uint64_t raw_head);
