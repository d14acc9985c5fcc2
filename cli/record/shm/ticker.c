// An event's time is that of the latest tick. So each tick's whole length goes to the call that it
// finds running, as with samples, and sums are unbiased. Giving the first hook after a tick the
// true time would not do: a long call would then take time from the short ones before it.
//
//   ticks:    |    |    |    . . . . . . . . . . |    |       . is a tick that is only reckoned
//   hooks:    take the tick   read the clock      take the tick
//
// The ticker rests unless calls come fast. Hooks then read the clock, as the slow path always does,
// and the recorder rounds those times down to where the ticks were or would have been.
#include "record/shm/ticker.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/monotonic.h"
#include "base/threads.h"

enum {
    // A tick costs about as much CPU time as this many reads of the clock.
    WORTH_EVENTS = 256,
    LASTS_NS = 30000000, // More than the recorder's longest sleep.
    SECOND_NS = 1000000000,
};

static const struct tick *tick_at(const struct ticker *ticker, uint64_t index)
{
    return &ticker->history[index % TICKER_HISTORY];
}

static void add_tick(struct ticker *ticker, struct tick tick)
{
    ticker->history[ticker->count % TICKER_HISTORY] = tick;
    ticker->count++; // Before any hook can have it.
    ticker->shm->session->tick = tick.is_last ? 0 : tick.time.ticks << RAW_TICKS_SHIFT;
}

static void sleep_until(uint64_t time_ns)
{
    struct timespec time = {.tv_sec = (time_t)(time_ns / SECOND_NS),
                            .tv_nsec = (long)(time_ns % SECOND_NS)};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
}

// Periods vary a little, or a program with a timer of its own could keep in step with them.
static void tick_while_needed(struct ticker *ticker)
{
    enum { VARYING_SHARE = 8 };
    uint64_t period_ns = ticker->period_ns;
    uint64_t due_ns = ticker_round_ns(ticker, monotonic_ns()) + period_ns;
    for (uint64_t previous_ns = 0;;) {
        sleep_until(due_ns);
        struct tick tick = {.time = clock_read(&ticker->clock)};
        tick.is_last = tick.time.ns >= ticker->until_ns || ticker->stopping;
        add_tick(ticker, tick);
        uint64_t length_ns = previous_ns ? tick.time.ns - previous_ns : 0;
        ticker->ticking_ns += length_ns;
        ticker->late_ns += length_ns - MIN(length_ns, 2 * period_ns);
        ticker->longest_ns = MAX(ticker->longest_ns, length_ns);
        if (tick.is_last)
            return;
        previous_ns = tick.time.ns;
        due_ns = MAX(due_ns, previous_ns - period_ns / 2) + period_ns -
                 tick.time.ticks % (period_ns / VARYING_SHARE + 1);
    }
}

// A late tick spoils times, so it should get a CPU at once. A user may not have real-time priority,
// but since Linux 6.12 may ask for short turns, which come first. See sched_setattr(2).
static void become_punctual(void)
{
    enum { SHORTEST_TURN_NS = 100000 };
    prctl(PR_SET_TIMERSLACK, 1);
    if (pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){1}) == 0)
        return;
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime_ns, deadline_ns, period_ns;
    } attributes = {.size = sizeof attributes,
                    .nice = getpriority(PRIO_PROCESS, 0),
                    .runtime_ns = SHORTEST_TURN_NS};
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

static void *run(void *opaque)
{
    struct ticker *ticker = opaque;
    become_punctual();
    while (!ticker->stopping)
        if (sem_wait(&ticker->needed) == 0 && monotonic_ns() < ticker->until_ns)
            tick_while_needed(ticker);
    return NULL;
}

struct error *ticker_start(struct ticker *ticker, struct shm *shm, const struct clock *clock,
                           uint64_t period_ns)
{
    *ticker = (struct ticker){.shm = shm,
                              .clock = *clock,
                              .period_ns = period_ns,
                              .history = NEW_ARRAY(struct tick, TICKER_HISTORY)};
    sem_init(&ticker->needed, 0, 0);
    add_tick(ticker, (struct tick){.time = clock->first, .is_last = true});
    if (!(errno = thread_start(&ticker->thread, run, ticker)))
        return NULL;
    ticker->shm = NULL;
    return error_errno("cannot start the coarse clock");
}

void ticker_stop(struct ticker *ticker)
{
    if (ticker->shm) {
        ticker->stopping = true;
        sem_post(&ticker->needed);
        pthread_join(ticker->thread, NULL);
    }
    ticker->shm = NULL;
}

void ticker_note_events(struct ticker *ticker, uint64_t count, uint64_t elapsed_ns)
{
    if (!ticker->clock.use_cpu_ticks || count * ticker->period_ns < WORTH_EVENTS * elapsed_ns)
        return;
    ticker->until_ns = monotonic_ns() + LASTS_NS;
    if (!ticker->shm->session->tick)
        sem_post(&ticker->needed);
}

// The oldest that are kept are left alone, as the ticker may be about to write over them.
static uint64_t oldest_index(uint64_t count)
{
    return count - MIN(count, TICKER_HISTORY / 2);
}

static uint64_t rounded_after(const struct ticker *ticker, const struct tick *tick,
                              uint64_t time_ns)
{
    uint64_t since_ns = time_ns - MIN(tick->time.ns, time_ns);
    return tick->time.ns + (tick->is_last ? since_ns - since_ns % ticker->period_ns : 0);
}

uint64_t ticker_round_ns(const struct ticker *ticker, uint64_t time_ns)
{
    if (!ticker)
        return time_ns;
    uint64_t count = ticker->count;
    uint64_t oldest = oldest_index(count);
    uint64_t after = PARTITION_POINT(i, oldest, count, tick_at(ticker, i)->time.ns <= time_ns);
    return after == oldest ? time_ns : rounded_after(ticker, tick_at(ticker, after - 1), time_ns);
}

struct clock_span ticker_span(const struct ticker *ticker, const struct clock *clock,
                              uint64_t raw_head)
{
    uint64_t now = clock->latest.ticks;
    uint64_t ticks = now - MAX(clock_age(now, raw_head), 0);
    uint64_t time_ns = clock_raw_ns(clock, raw_head);
    uint64_t count = ticker->count;
    uint64_t oldest = oldest_index(count);
    uint64_t after = PARTITION_POINT(i, oldest, count, tick_at(ticker, i)->time.ticks <= ticks);
    struct clock_span span = {.start = ticks << RAW_TICKS_SHIFT, .start_ns = time_ns};
    if (after == oldest)
        return span;
    const struct tick *tick = tick_at(ticker, after - 1);
    span.start_ns = rounded_after(ticker, tick, time_ns);
    span.ticks = (after < count ? tick_at(ticker, after)->time.ticks - 1 : now) - ticks;
    if (tick->is_last) {
        uint64_t left_ns = span.start_ns + ticker->period_ns - time_ns;
        span.ticks = MIN(span.ticks, (left_ns << 32) / (clock->long_rate + 1));
    } else { // Hooks have the tick's own time.
        span.ticks += ticks - tick->time.ticks;
        span.start = tick->time.ticks << RAW_TICKS_SHIFT;
    }
    return span;
}
