// The coarse clock: a thread puts the time in the session now and then, and hooks take that.
#pragma once

#include <pthread.h>
#include <semaphore.h>

#include "record/shm/clock.h"
#include "record/shm/shm.h"

enum { TICKER_HISTORY = 1 << 14 };

struct ticker {
    struct shm *shm; // NULL until it is started.
    struct clock clock;
    uint64_t period_ns;
    pthread_t thread;
    sem_t needed;
    _Atomic uint64_t until_ns;
    _Atomic bool stopping;
    _Atomic uint64_t count; // Of ticks. The newest are in `history`.
    struct tick {
        struct clock_pair time;
        bool is_last; // Before a rest, in which hooks read the true time.
    } * history;
    uint64_t ticking_ns;
    uint64_t late_ns; // The part of that by which ticks came more than a period after their time.
    uint64_t longest_ns;
};

struct error *ticker_start(struct ticker *ticker, struct shm *shm, const struct clock *clock,
                           uint64_t period_ns);
void ticker_stop(struct ticker *ticker);

// Tells it how many raw events came in some time. It ticks only while that is cheaper than reading
// the clock for each.
void ticker_note_events(struct ticker *ticker, uint64_t count, uint64_t elapsed_ns);

// The time of the latest tick. Without a ticker, `time_ns` itself.
uint64_t ticker_round_ns(const struct ticker *ticker, uint64_t time_ns);

// The raw times from this one on that belong to its tick. They all convert to the time of that.
struct clock_span ticker_span(const struct ticker *ticker, const struct clock *clock,
                              uint64_t raw_head);
