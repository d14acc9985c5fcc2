#include "counters/counters.h"

#include <sys/mman.h>

#include "base/memory.h"
#include "counters/perf_counter.h"
#include "session/connection.h"

struct counters {
    bool *alive; // False in a forked child.
    bool started;
    bool has_system_calls;
    struct meter meters[METER_LIMIT];
    uint64_t left_out[COUNTER_LIMIT];
    uint64_t reported[COUNTER_LIMIT];
    uint8_t errors[COUNTER_LIMIT]; // An errno, once it is lost.
    bool loss_reported[COUNTER_LIMIT];
};

static const struct meter_plans *_Atomic plans;

// What a vfork child finds says nothing of its parent's. A group loses its registers as one.
static void lose_meter(struct counters *counters, const struct meter_plan *lost, int error)
{
    if (SYS(gettid) != this_thread.tid)
        return;
    for (const struct meter_plan *plan = plans->items; plan < plans->items + plans->count; plan++)
        if (plan == lost || (error == EBUSY && plan->leader == lost->leader))
            counters->errors[plan->counter] = error;
}

// The sums of the meters of one method, or of all. Those that make system calls go last, or first,
// so that the others do not count them.
enum order { CALLS_LAST, CALLS_FIRST, NO_CALLS };

// Returns the counters that have a meter on the CPU, as bits.
static unsigned read_meters(struct counters *counters, enum order order, uint64_t sums[])
{
    unsigned running = 0;
    for (size_t counter = 0; counter < COUNTER_LIMIT; counter++)
        ONCE(sums[counter]) = 0;
    for (int pass = 0; pass < (order == NO_CALLS ? 1 : 2); pass++) {
        for (uint32_t i = 0; i < plans->count; i++) {
            const struct meter_plan *plan = &plans->items[i];
            if ((plan->method == METER_READ) != (pass != (order == CALLS_FIRST)) ||
                counters->errors[plan->counter])
                continue;
            int error = meter_read(&counters->meters[i], counters->alive, &sums[plan->counter]);
            if (!error || (error == ENODEV && plan->on_some_cores))
                running |= 1U << plan->counter;
            else if (error != ENODEV)
                lose_meter(counters, plan, error);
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
        running = read_meters(counters, order, sums);
        missing = 0;
        for (uint32_t i = 0; i < plans->count; i++)
            if (plans->items[i].method == METER_PMC && !counters->errors[plans->items[i].counter])
                missing |= ~running & 1U << plans->items[i].counter;
    }
    for (uint32_t i = 0; i < plans->count && missing; i++)
        if (missing >> plans->items[i].counter & 1)
            lose_meter(counters, &plans->items[i], EBUSY);
    return running;
}

static void expect_no_change(struct counters *counters)
{
    for (uint32_t i = 0; i < plans->count; i++) {
        uint32_t counter = plans->items[i].counter;
        if (plans->items[i].method == METER_RING)
            counters->meters[i].watch.expected =
                (counters->left_out[counter] + counters->reported[counter]) *
                sizeof(struct perf_event_header);
    }
}

// NOLINTBEGIN(clang-analyzer-core.*): it does not know that `plans` never changes
static void rewind_in_order(const struct counters_mark *mark, enum order order)
{
    struct counters *counters = mark->counters;
    uint64_t sums[COUNTER_LIMIT];
    unsigned running = read_checked(counters, order, sums);
    for (uint32_t counter = 0; counter < plans->counter_count; counter++) {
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
    for (uint32_t counter = 0; counter < plans->counter_count; counter++) {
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

void counters_report(bool (*write_cell)(enum cell_kind kind, uint64_t body))
{
    struct counters_mark now;
    counters_mark(&now);
    struct counters *counters = now.counters;
    for (uint32_t counter = 0; counters && *counters->alive && counter < plans->counter_count;
         counter++) {
        uint64_t which = (uint64_t)counter << CELL_READING_BITS;
        uint64_t value = now.values[counter];
        if (counters->errors[counter] && !counters->loss_reported[counter]) {
            counters->loss_reported[counter] =
                write_cell(CELL_COUNTER_LOST, which | counters->errors[counter]);
        } else if (value > counters->reported[counter]) {
            write_cell(CELL_READING, which | value % (1ULL << CELL_READING_BITS));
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
    for (size_t i = 0; i < METER_LIMIT; i++)
        meter_close(&counters->meters[i], *counters->alive);
}

static bool load_plans(void)
{
    if (!plans)
        plans = link_map_part(
            &(struct reply){.offset = settings.meters_offset, .size_bytes = SESSION_PAGE_BYTES},
            PROT_READ);
    return plans != NULL;
}

// A meter that is not in a ring has to be read every time, so its watch never matches.
static struct watch *link_watches(struct counters *counters)
{
    static const uint64_t never = 1;
    struct watch *first = NULL;
    for (uint32_t i = 0; i < plans->count; i++) {
        struct meter *meter = &counters->meters[i];
        counters->has_system_calls |= meter->id != 0;
        if (plans->everywhere && !counters->errors[plans->items[i].counter]) {
            bool has_ring = meter->plan->method == METER_RING;
            meter->watch = (struct watch){
                has_ring ? (const volatile uint64_t *)&meter->page->data_head : &never, 0, first};
            first = &meter->watch;
        }
    }
    return first;
}

struct watch *counters_open(struct counters **place)
{
    if (!*place) {
        bool *alive = load_plans() ? memory_take_wiped(sizeof *alive) : NULL;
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
    meters_open(counters->meters, plans, counters->errors);
    return link_watches(counters);
}
