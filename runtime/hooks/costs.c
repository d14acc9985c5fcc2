// The first traced process calls the probes, with a ring of its own, and looks at what their hooks
// have read:
//
//   outer enters   leaf enters   leaf returns   leaf enters   leaf returns   outer returns
//              down          inside                       inside          up
//
// Each stretch is one hook's `after`, the next one's `before`, and a part of what the same
// functions count without hooks. So a function is given back a least prologue, which runs before
// its hook.
#include "hooks/costs.h"

#include <sys/mman.h>

#include "base/memory.h"
#include "hooks/emit.h"
#include "hooks/frame_array.h"
#include "session/connection.h"
#include "session/modules.h"

typedef void probe(void);
probe probe_fast_mcount INTERNAL, probe_fast_fentry INTERNAL, probe_fast_enter INTERNAL;
probe probe_slow_mcount INTERNAL, probe_slow_fentry INTERNAL, probe_slow_enter INTERNAL;
probe probe_plain INTERNAL, probe_plain_outer INTERNAL, probe_plain_leaf INTERNAL;

enum { DOWN, INSIDE, UP, STRETCH_COUNT };
enum { CAPACITY = 256, PROBE_EVENTS = 8, ROUNDS = 4, MOST_OWN = 16 };

// It is too large for a thread's stack.
struct bench {
    struct ring_writer writer;
    struct thread thread;
    struct counters_ledger ledger;
    struct hook_costs costs;
    struct hook_costs trial_costs;
    int64_t own[COUNTER_LIMIT]; // Of a call without hooks.
    int64_t least[STRETCH_COUNT][COUNTER_LIMIT];
    uint64_t values[PROBE_EVENTS + 1][COUNTER_LIMIT];
    bool has_readings;
    struct ring ring;
};

static bool add_probes(probe *start, probe *end, unsigned action)
{
    uint32_t size = (uintptr_t)end - (uintptr_t)start;
    return modules_add_own((uintptr_t)start, size, action);
}

// Gives how many calls and returns there were.
static size_t read_ring(struct bench *bench)
{
    size_t count = 0;
    for (uint64_t i = 0; i < bench->ring.head && count < PROBE_EVENTS; i++) {
        struct raw_event raw = bench->ring.raw_events[i];
        unsigned kind = (uint16_t)raw.head >> RAW_STAMP_BITS;
        uint64_t *values = bench->values[count];
        if (kind == RAW_COUNTER)
            values[(raw.body >> RAW_COUNTER_BITS) % COUNTER_LIMIT] =
                raw.body % (1ULL << RAW_COUNTER_BITS);
        if ((raw.head & RAW_STAMP_MASK) >= RAW_READING_STAMP) {
            counters_sum_readings(bench->writer.readings + i * settings.reading_count, values);
            bench->has_readings = true;
        }
        count += kind <= RAW_EXIT;
        for (size_t counter = 0; kind <= RAW_EXIT && counter < COUNTER_LIMIT; counter++)
            ONCE(bench->values[count][counter]) = values[counter];
    }
    return count;
}

// The first round only makes the sites. False if calls are missing, as while recording is off.
static bool run_probes(struct bench *bench, probe *first)
{
    static const uint8_t starts[STRETCH_COUNT] = {[DOWN] = 1, [INSIDE] = 4, [UP] = 5};
    bench->has_readings = false;
    for (int round = 0; round < ROUNDS; round++) {
        bench->ring.head = 0;
        bench->writer.limit = CAPACITY - 1;
        first();
        if (read_ring(bench) != PROBE_EVENTS)
            return false;
        for (int stretch = 0; stretch < STRETCH_COUNT; stretch++) {
            for (size_t counter = 0; counter < COUNTER_LIMIT; counter++) {
                int64_t growth = (int64_t)(bench->values[starts[stretch] + 1][counter] -
                                           bench->values[starts[stretch]][counter]);
                if (round <= 1 || growth < bench->least[stretch][counter])
                    bench->least[stretch][counter] = growth;
            }
        }
    }
    return true;
}

// Adds what the latest run shows to the costs. It is taken that a return has no `before`.
static void solve(struct bench *bench, enum reading_point entry, int32_t after[][COUNTER_LIMIT],
                  bool has_before)
{
    enum reading_point exit_point = entry == AT_ENTER ? AT_EXIT : AT_RETURN;
    for (size_t counter = 0; counter < COUNTER_LIMIT; counter++) {
        int64_t own = bench->own[counter];
        int64_t inside = bench->least[INSIDE][counter] - (own ? own - 1 : 0);
        after[entry][counter] = (int32_t)inside;
        after[exit_point][counter] = (int32_t)(bench->least[UP][counter] - own / 2);
        if (!has_before)
            bench->costs.before[entry][counter] =
                (int32_t)(bench->least[DOWN][counter] - (own + 1) / 2 - inside);
    }
}

__attribute__((noinline)) static void count_leaf(struct bench *bench)
{
    counters_peek(bench->values[0]);
    probe_plain_leaf();
    counters_peek(bench->values[1]);
}

__attribute__((noinline)) static void count_outer(struct bench *bench)
{
    counters_peek(bench->values[0]);
    probe_plain_outer();
    counters_peek(bench->values[1]);
}

static void measure_own(struct bench *bench)
{
    for (int i = 0; i < 2 * ROUNDS; i++) {
        (i % 2 ? count_outer : count_leaf)(bench);
        for (size_t counter = 0; counter < COUNTER_LIMIT; counter++) {
            int64_t growth = (int64_t)(bench->values[1][counter] - bench->values[0][counter]);
            if (i < 2 || growth < bench->least[i % 2][counter])
                bench->least[i % 2][counter] = growth;
        }
    }
    for (size_t counter = 0; counter < COUNTER_LIMIT; counter++) {
        int64_t own = (bench->least[1][counter] - bench->least[0][counter]) / 2;
        bench->own[counter] = own < 0 ? 0 : own > MOST_OWN ? MOST_OWN : own;
    }
}

// The slow path applies the costs itself, and so must see only the `before` of the kind in hand.
static bool measure_kind(struct bench *bench, enum reading_point entry, probe *fast, probe *slow)
{
    __builtin_memset(&bench->trial_costs, 0, sizeof bench->trial_costs);
    if (!run_probes(bench, fast))
        return false;
    bool has_readings = bench->has_readings;
    if (has_readings)
        solve(bench, entry, bench->costs.after, false);
    copy_bytes(bench->trial_costs.before[entry], bench->costs.before[entry],
               sizeof *bench->costs.before);
    if (!run_probes(bench, slow))
        return false;
    solve(bench, entry, bench->costs.after_slow_path, has_readings);
    return true;
}

// A kind of hook that cannot be measured, such as one without stubs, has no costs.
static void measure(struct bench *bench, struct frame *frames)
{
    bench->thread = this_thread;
    bench->writer = *this_thread.writer;
    bench->writer.tick_mask = 0;
    bench->writer.may_grow = true; // Then it wakes no one.
    writer_use_ring(&bench->writer, &bench->ring, CAPACITY, settings.reading_count);
    counters_save(&bench->ledger);
    counters_try_costs(&bench->trial_costs);
    frames->scope = SCOPE_UNLIMITED;
    this_thread.top = frames;
    this_thread.writer = &bench->writer;
    this_thread.strayed = false;

    measure_own(bench);
    bool is_known = measure_kind(bench, AT_MCOUNT, probe_fast_mcount, probe_slow_mcount);
    is_known |= measure_kind(bench, AT_FENTRY, probe_fast_fentry, probe_slow_fentry);
    is_known |= measure_kind(bench, AT_ENTER, probe_fast_enter, probe_slow_enter);

    this_thread = bench->thread;
    counters_restore(&bench->ledger);
    if (is_known)
        counters_publish_costs(&bench->costs);
}

static void measure_once(void)
{
    enum { MOST_TRIES = 3 };
    static _Atomic bool is_busy;
    static unsigned tries;
    if (tries == MOST_TRIES || session.is_disabled || this_thread.shared ||
        !this_thread.writer->ring || atomic_exchange(&is_busy, true))
        return;
    UNCOUNTED;
    uint64_t mask = signals_block();
    uint64_t start = connection_ticks();
    size_t size = sizeof(struct bench) + CAPACITY * ring_event_bytes(&settings);
    struct bench *bench = memory_map(size);
    struct frame *frames = frames_new();
    bool has_probes = tries++ || (add_probes(probe_fast_mcount, probe_slow_mcount, 0) &&
                                  add_probes(probe_slow_mcount, probe_plain, ACTION_COUNT));
    if (bench && frames && has_probes)
        measure(bench, frames);
    if (bench)
        SYS(munmap, bench, size);
    emit_pause(start);
    signals_restore(mask);
    is_busy = false;
}

void costs_end_hook(const struct counters_hold *hold)
{
    if (counters_need_costs())
        measure_once();
    counters_release(hold);
}
