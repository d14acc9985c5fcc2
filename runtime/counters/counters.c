#include "counters/counters.h"

#include <sys/mman.h>

#include "base/memory.h"
#include "counters/perf_counter.h"
#include "session/connection.h"
#include "session/parts.h"

struct counters {
    bool *alive; // False in a forked child.
    bool started;
    bool has_system_calls;
    struct perf_counter perf_counters[PERF_COUNTER_LIMIT];
    uint64_t left_out[COUNTER_LIMIT];
    uint64_t reported[COUNTER_LIMIT];
    uint8_t errors[COUNTER_LIMIT]; // An errno, once it is lost.
    bool loss_reported[COUNTER_LIMIT];
};

static const struct perf_counter_specs *_Atomic specs;

// What a vfork child finds says nothing of its parent's. A group loses its registers as one.
static void lose_perf_counter(struct counters *counters, const struct perf_counter_spec *lost,
                              int error)
{
    long tid = SYS(gettid);
    if (tid > 0 && tid != this_thread.tid)
        return;
    for (const struct perf_counter_spec *spec = specs->items; spec < specs->items + specs->count;
         spec++)
        if (spec == lost || (error == EBUSY && spec->leader == lost->leader))
            counters->errors[spec->counter] = error;
}

// The sums of the perf counters of one method, or of all. Those that make system calls go last, or
// first, so that the others do not count them.
enum order { CALLS_LAST, CALLS_FIRST, NO_CALLS };

// Returns the counters that have a perf counter on the CPU, as bits.
static unsigned read_perf_counters(struct counters *counters, enum order order, uint64_t sums[])
{
    unsigned running = 0;
    for (size_t counter = 0; counter < COUNTER_LIMIT; counter++)
        ONCE(sums[counter]) = 0;
    for (int pass = 0; pass < (order == NO_CALLS ? 1 : 2); pass++) {
        for (uint32_t i = 0; i < specs->count; i++) {
            const struct perf_counter_spec *spec = &specs->items[i];
            if ((spec->method == PERF_COUNTER_READ) != (pass != (order == CALLS_FIRST)) ||
                counters->errors[spec->counter])
                continue;
            int error = perf_counter_read(&counters->perf_counters[i], counters->alive,
                                          &sums[spec->counter]);
            if (!error || (error == ENODEV && spec->on_some_cores))
                running |= 1U << spec->counter;
            else if (error != ENODEV)
                lose_perf_counter(counters, spec, error);
        }
    }
    return running;
}

// A pinned event leaves the CPU for good when something else takes its register. It also seems to
// be off while the thread moves between types of core, and to a vfork child.
static unsigned read_checked(struct counters *counters, enum order order, uint64_t sums[])
{
    enum { TRIES = 3 };
    unsigned running = 0;
    unsigned missing = 0;
    for (int try = 0; try < TRIES && (!try || missing); try++) {
        running = read_perf_counters(counters, order, sums);
        missing = 0;
        for (uint32_t i = 0; i < specs->count; i++)
            if (specs->items[i].method == PERF_COUNTER_PMC &&
                !counters->errors[specs->items[i].counter])
                missing |= ~running & 1U << specs->items[i].counter;
    }
    for (uint32_t i = 0; i < specs->count && missing; i++)
        if (missing >> specs->items[i].counter & 1)
            lose_perf_counter(counters, &specs->items[i], EBUSY);
    return running;
}

static void expect_no_change(struct counters *counters)
{
    for (uint32_t i = 0; i < specs->count; i++) {
        uint32_t counter = specs->items[i].counter;
        if (specs->items[i].method == PERF_COUNTER_RING)
            counters->perf_counters[i].guard.expected =
                (counters->left_out[counter] + counters->reported[counter]) *
                sizeof(struct perf_event_header);
    }
}

// NOLINTBEGIN(clang-analyzer-core.*): it does not know that `specs` never changes
static void rewind_in_order(const struct counters_mark *mark, enum order order)
{
    struct counters *counters = mark->counters;
    uint64_t sums[COUNTER_LIMIT];
    unsigned running = read_checked(counters, order, sums);
    for (uint32_t counter = 0; counter < specs->counter_count; counter++) {
        uint64_t kept = mark->values[counter] > counters->reported[counter]
                            ? mark->values[counter]
                            : counters->reported[counter];
        if (running >> counter & 1 && sums[counter] >= kept)
            counters->left_out[counter] = sums[counter] - kept;
    }
    expect_no_change(counters);
}

void counters_mark(struct counters_mark *mark)
{
    struct counters *counters = this_thread.counters;
    mark->counters = counters && *counters->alive ? counters : NULL;
    if (!mark->counters)
        return;
    unsigned running = read_checked(counters, CALLS_LAST, mark->values);
    for (uint32_t counter = 0; counter < specs->counter_count; counter++) {
        bool usable =
            running >> counter & 1 && mark->values[counter] >= counters->left_out[counter];
        mark->values[counter] = usable ? mark->values[counter] - counters->left_out[counter] : 0;
    }
}

void counters_rewind(const struct counters_mark *mark)
{
    if (mark->counters && *mark->counters->alive)
        rewind_in_order(mark, CALLS_FIRST);
}

void counters_restart(void)
{
    struct counters_mark zero = {.counters = this_thread.counters};
    if (zero.counters && !zero.counters->started) {
        zero.counters->started = true;
        counters_rewind(&zero);
    }
}

void counters_report(bool (*write_event)(enum raw_kind kind, uint64_t body))
{
    struct counters_mark now;
    counters_mark(&now);
    struct counters *counters = now.counters;
    for (uint32_t counter = 0; counters && *counters->alive && counter < specs->counter_count;
         counter++) {
        uint64_t which = (uint64_t)counter << RAW_COUNTER_BITS;
        uint64_t value = now.values[counter];
        if (counters->errors[counter] && !counters->loss_reported[counter]) {
            counters->loss_reported[counter] =
                write_event(RAW_COUNTER_LOST, which | counters->errors[counter]);
        } else if (value > counters->reported[counter]) {
            write_event(RAW_COUNTER, which | value % (1ULL << RAW_COUNTER_BITS));
            counters->reported[counter] = value;
        }
    }
    if (counters && counters->has_system_calls && *counters->alive)
        rewind_in_order(&now, NO_CALLS);
    else if (counters)
        expect_no_change(counters);
}

// NOLINTEND(clang-analyzer-core.*)

void counters_lose(int error)
{
    for (size_t counter = 0; this_thread.counters && counter < COUNTER_LIMIT; counter++)
        if (!this_thread.counters->errors[counter])
            this_thread.counters->errors[counter] = error;
}

void counters_close(struct counters *counters)
{
    for (size_t i = 0; i < PERF_COUNTER_LIMIT; i++)
        perf_counter_close(&counters->perf_counters[i], *counters->alive);
}

static bool load_specs(void)
{
    if (!specs)
        specs = part_map(&(struct reply){.offset = settings.perf_counters_offset,
                                         .size_bytes = LEAST_PAGE_BYTES},
                         PROT_READ);
    return specs != NULL;
}

// A perf counter that is not in a ring has to be read every time, so its guard never matches.
static struct counter_guard *link_guards(struct counters *counters)
{
    static const uint64_t never = 1;
    struct counter_guard *first = NULL;
    for (uint32_t i = 0; i < specs->count; i++) {
        struct perf_counter *perf = &counters->perf_counters[i];
        counters->has_system_calls |= perf->id != 0;
        if (specs->everywhere && !counters->errors[specs->items[i].counter]) {
            bool has_ring = perf->spec->method == PERF_COUNTER_RING;
            perf->guard = (struct counter_guard){
                .word = has_ring ? (const volatile uint64_t *)&perf->page->data_head : &never,
                .expected = 0,
                .next = first};
            first = &perf->guard;
        }
    }
    return first;
}

struct counter_guard *counters_open(struct counters **place)
{
    if (!*place) {
        bool *alive = load_specs() ? memory_take_wiped(sizeof *alive) : NULL;
        struct counters *fresh = alive ? memory_take(sizeof *fresh) : NULL;
        if (!fresh)
            return NULL;
        fresh->alive = alive;
        *place = fresh;
    }
    struct counters *counters = *place;
    counters_close(counters);
    counters->started = false;
    for (size_t counter = 0; counter < COUNTER_LIMIT; counter++)
        ONCE(counters->left_out[counter]) = counters->reported[counter] =
            counters->errors[counter] = counters->loss_reported[counter] = 0;
    *counters->alive = true;
    perf_counters_open(counters->perf_counters, specs, counters->errors);
    return link_guards(counters);
}
