#include "counters/counters.h"

#include <sys/mman.h>

#include "base/memory.h"
#include "counters/perf_counter.h"
#include "session/connection.h"
#include "session/parts.h"

enum { ALL_COUNTERS = (1 << COUNTER_LIMIT) - 1 };

struct counters {
    bool *alive; // False in a forked child.
    bool started;
    bool has_system_calls;
    uint8_t in_rings; // A bit for each counter that could count those.
    struct perf_counter perf_counters[PERF_COUNTER_LIMIT];
    uint8_t errors[COUNTER_LIMIT]; // An errno, once it is lost.
    struct counters_ledger ledger;
};

static struct perf_counter_specs *_Atomic specs;
static const struct hook_costs no_costs;

// What a vfork child finds says nothing of its parent's. A group is lost as one.
static void lose_perf_counter(struct counters *counters, const struct perf_counter_spec *lost,
                              int error)
{
    long tid = SYS(gettid);
    if (tid > 0 && tid != this_thread.tid)
        return;
    for (const struct perf_counter_spec *spec = specs->items; spec < specs->items + specs->count;
         spec++)
        if (spec == lost || spec->leader == lost->leader)
            counters->errors[spec->counter] = error;
}

// The sums of the perf counters of one method, or of all. Those that make system calls go last, or
// first, so that the others do not count them.
enum order { CALLS_LAST, CALLS_FIRST, NO_CALLS };

// Returns the counters that have a perf counter on the CPU, as bits.
static unsigned read_perf_counters(struct counters *counters, enum order order, unsigned wanted,
                                   uint64_t sums[])
{
    unsigned running = 0;
    for (size_t counter = 0; counter < COUNTER_LIMIT; counter++)
        ONCE(sums[counter]) = 0;
    for (int pass = 0; pass < (order == NO_CALLS ? 1 : 2); pass++) {
        for (uint32_t i = 0; i < specs->count; i++) {
            const struct perf_counter_spec *spec = &specs->items[i];
            if ((spec->method == PERF_COUNTER_READ) != (pass != (order == CALLS_FIRST)) ||
                !(wanted >> spec->counter & 1) || counters->errors[spec->counter])
                continue;
            int error = perf_counter_read(counters->perf_counters, i, counters->alive,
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
static unsigned read_checked(struct counters *counters, enum order order, unsigned wanted,
                             uint64_t sums[])
{
    enum { TRIES = 3 };
    unsigned running = 0;
    unsigned missing = 0;
    for (int try = 0; try < TRIES && (!try || missing); try++) {
        running = read_perf_counters(counters, order, wanted, sums);
        missing = 0;
        for (uint32_t i = 0; i < specs->count; i++)
            if (specs->items[i].method == PERF_COUNTER_PMC &&
                !counters->errors[specs->items[i].counter])
                missing |= wanted & ~running & 1U << specs->items[i].counter;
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
                (counters->ledger.left_out[counter] + counters->ledger.reported[counter]) *
                sizeof(struct perf_event_header);
    }
}

// Values may be just below 0, when a hook's cost has been taken off.
static bool is_above(uint64_t value, uint64_t other)
{
    return (int64_t)(value - other) > 0;
}

// Tells the fast path what is left out. A counter's first part takes all of that.
static void set_biases(const struct counters *counters)
{
    struct pmc *pmc = this_thread.writer->pmcs.items;
    unsigned done = 0;
    for (const struct perf_counter_spec *spec = specs->items;
         spec < specs->items + specs->count && pmc->page; spec++) {
        if (spec->method != PERF_COUNTER_PMC)
            continue;
        pmc++->bias = done >> spec->counter & 1 ? 0 : -counters->ledger.left_out[spec->counter];
        done |= 1U << spec->counter;
    }
}

// Tells the fast path which pages to read, and which of them are off on this type of core. It fails
// when another goes off. With a counter lost, it has none.
static void set_pages(const struct counters *counters, struct pmc_list *list)
{
    size_t count = 0;
    bool is_whole = true;
    for (uint32_t i = 0; i < specs->count; i++) {
        const struct perf_counter *perf = &counters->perf_counters[i];
        if (specs->items[i].method != PERF_COUNTER_PMC)
            continue;
        is_whole &= perf->page && !counters->errors[specs->items[i].counter];
        list->states[count].may_be_off = perf->is_off;
        ONCE(list->items[count].page) = is_whole ? perf->page : NULL;
        count++;
    }
    if (!is_whole)
        ONCE(list->items->page) = NULL;
}

// NOLINTBEGIN(clang-analyzer-core.*): it does not know that `specs` never changes
static void rewind_in_order(const struct counters_mark *mark, enum order order)
{
    struct counters *counters = mark->counters;
    struct counters_ledger *ledger = &counters->ledger;
    uint64_t sums[COUNTER_LIMIT];
    unsigned running = read_checked(counters, order, mark->wanted, sums);
    for (uint32_t counter = 0; counter < specs->counter_count; counter++) {
        uint64_t kept = is_above(mark->values[counter], ledger->reported[counter])
                            ? mark->values[counter]
                            : ledger->reported[counter];
        if (running >> counter & 1 && !is_above(kept + ledger->left_out[counter], sums[counter]))
            ledger->left_out[counter] = sums[counter] - kept;
    }
    expect_no_change(counters);
    if (mark->wanted & specs->corrected)
        set_biases(counters);
}

static void mark_in_order(struct counters *counters, enum order order, unsigned wanted,
                          struct counters_mark *mark)
{
    mark->counters = counters;
    mark->wanted = wanted;
    unsigned running = read_checked(counters, order, wanted, mark->values);
    for (uint32_t counter = 0; counter < specs->counter_count; counter++)
        mark->values[counter] =
            running >> counter & 1 ? mark->values[counter] - counters->ledger.left_out[counter] : 0;
}

void counters_mark(struct counters_mark *mark)
{
    struct counters *counters = this_thread.counters;
    mark->counters = NULL;
    if (!counters || !*counters->alive)
        return;
    unsigned held = counters->ledger.is_held ? specs->corrected : 0;
    mark_in_order(counters, CALLS_LAST, ALL_COUNTERS & ~held, mark);
    for (uint32_t counter = 0; held >> counter; counter++)
        if (held >> counter & 1)
            mark->values[counter] = counters->ledger.held[counter];
}

void counters_rewind(const struct counters_mark *mark)
{
    if (mark->counters && *mark->counters->alive)
        rewind_in_order(mark, CALLS_FIRST);
}

void counters_restart(void)
{
    struct counters_mark zero = {.counters = this_thread.counters, .wanted = ALL_COUNTERS};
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
        if (counters->errors[counter] && !counters->ledger.loss_reported[counter]) {
            counters->ledger.loss_reported[counter] =
                write_event(RAW_COUNTER_LOST, which | counters->errors[counter]);
        } else if (is_above(value, counters->ledger.reported[counter])) {
            write_event(RAW_COUNTER, which | value % (1ULL << RAW_COUNTER_BITS));
            counters->ledger.reported[counter] = value;
        }
    }
    if (counters && counters->has_system_calls && *counters->alive)
        rewind_in_order(&now, NO_CALLS);
    else if (counters)
        expect_no_change(counters);
}

// Sums the corrected counters. Gives those that run. Its own system calls are left out of the rest.
static unsigned read_corrected(struct counters *counters, uint64_t sums[COUNTER_LIMIT])
{
    struct counters_mark others;
    bool is_seen = counters->has_system_calls && counters->in_rings;
    if (is_seen)
        mark_in_order(counters, NO_CALLS, counters->in_rings, &others);
    unsigned running = read_checked(counters, CALLS_LAST, specs->corrected, sums);
    if (is_seen)
        rewind_in_order(&others, NO_CALLS);
    return running;
}

void counters_peek(uint64_t values[COUNTER_LIMIT])
{
    read_corrected(this_thread.counters, values);
}

void counters_sum_readings(const uint64_t *readings, uint64_t values[COUNTER_LIMIT])
{
    for (uint32_t counter = 0; counter < specs->counter_count; counter++) {
        uint64_t sum = 0;
        const uint64_t *reading = readings;
        for (const struct perf_counter_spec *spec = specs->items;
             spec < specs->items + specs->count; spec++)
            if (spec->method == PERF_COUNTER_PMC)
                sum += *reading++ * (spec->counter == counter);
        if (specs->corrected >> counter & 1)
            values[counter] += reading_growth(values[counter], sum, specs->reading_bits);
    }
}

static const struct hook_costs *costs_of(const struct counters_ledger *ledger)
{
    return ledger->trial_costs                 ? ledger->trial_costs
           : specs->costs_state == COSTS_KNOWN ? &specs->costs
                                               : &no_costs;
}

void counters_hold(struct counters_hold *hold)
{
    struct counters *counters = this_thread.counters;
    struct ring_writer *writer = this_thread.writer;
    if (!specs->corrected || !*counters->alive || this_thread.shared)
        return;
    struct counters_ledger *ledger = &counters->ledger;
    uint64_t values[COUNTER_LIMIT];
    unsigned running = specs->corrected;
    hold->serial = ++ledger->hold_count;
    if (ONCE(writer->has_reading)) {
        ONCE(writer->has_reading) = false;
        for (uint32_t counter = 0; counter < specs->counter_count; counter++)
            ONCE(values[counter]) = ledger->reported[counter];
        counters_sum_readings(writer->readings +
                                  (writer->ring->head & writer->mask) * settings.reading_count,
                              values);
    } else {
        running = read_corrected(counters, values);
        for (uint32_t counter = 0; counter < specs->counter_count; counter++)
            values[counter] -= ledger->left_out[counter];
        set_pages(counters, &writer->pmcs);
    }
    for (uint32_t counter = 0; counter < specs->counter_count; counter++)
        ledger->held[counter] = running >> counter & 1
                                    ? values[counter] - costs_of(ledger)->before[hold->at][counter]
                                    : ledger->reported[counter];
    ledger->is_held = true;
}

// With no hold, the thread has just got its counters. After a signal handler's hooks, the counts
// that those have told must stand.
void counters_release(const struct counters_hold *hold)
{
    struct counters *counters = this_thread.counters;
    struct counters_ledger *ledger = &counters->ledger;
    bool is_own = ledger->is_held && hold->serial == ledger->hold_count;
    if (!specs->corrected || !*counters->alive ||
        (!is_own && (hold->serial || ledger->hold_count))) {
        ledger->is_held = false;
        return;
    }
    const uint64_t *kept = is_own ? ledger->held : ledger->reported;
    const int32_t *after = costs_of(ledger)->after_slow_path[hold->at];
    uint64_t sums[COUNTER_LIMIT];
    ledger->hold_count += !is_own;
    uint64_t serial = ledger->hold_count;
    unsigned running = read_corrected(counters, sums);
    for (uint32_t counter = 0; counter < specs->counter_count; counter++)
        if (running >> counter & 1 && ONCE(ledger->hold_count) == serial)
            ledger->left_out[counter] = sums[counter] + after[counter] - kept[counter];
    set_biases(counters);
    ledger->is_held = false;
}

// NOLINTEND(clang-analyzer-core.*)

bool counters_need_costs(void)
{
    const struct counters *counters = this_thread.counters;
    bool is_due = specs->costs_state == COSTS_UNKNOWN && specs->corrected && *counters->alive &&
                  !counters->ledger.trial_costs;
    for (uint32_t counter = 0; is_due && counter < specs->counter_count; counter++)
        is_due = !(specs->corrected >> counter & 1 && counters->errors[counter]);
    return is_due;
}

void counters_try_costs(const struct hook_costs *costs)
{
    this_thread.counters->ledger.trial_costs = costs;
}

void counters_publish_costs(const struct hook_costs *costs)
{
    if (atomic_compare_exchange_strong(&specs->costs_state, &(uint32_t){COSTS_UNKNOWN},
                                       COSTS_CLAIMED)) {
        specs->costs = *costs;
        specs->costs_state = COSTS_KNOWN; // Pairs with the loads above and in the recorder.
    }
}

void counters_save(struct counters_ledger *ledger)
{
    *ledger = this_thread.counters->ledger;
}

void counters_restore(const struct counters_ledger *ledger)
{
    this_thread.counters->ledger = *ledger;
    expect_no_change(this_thread.counters);
}

void counters_lose(int error)
{
    for (size_t counter = 0; this_thread.counters && counter < COUNTER_LIMIT; counter++)
        if (!this_thread.counters->errors[counter])
            this_thread.counters->errors[counter] = error;
    if (this_thread.counters && *this_thread.counters->alive)
        set_pages(this_thread.counters, &this_thread.writer->pmcs);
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
                         PROT_READ | PROT_WRITE);
    return specs != NULL;
}

// A perf counter that is not in a ring has to be read every time, so its guard never matches. Those
// that the fast path can read come first, for it to skip.
static void link_guards(struct counters *counters, struct ring_writer *writer)
{
    static const uint64_t never = 1;
    writer->guards = NULL;
    for (int of_pmcs = 0; of_pmcs < 2; of_pmcs++) {
        writer->pmcs.items[settings.reading_count] =
            (struct pmc){.bias = (uintptr_t)writer->guards};
        for (uint32_t i = 0; specs->everywhere && i < specs->count; i++) {
            struct perf_counter *perf = &counters->perf_counters[i];
            unsigned method = specs->items[i].method;
            if ((method == PERF_COUNTER_PMC) != of_pmcs ||
                counters->errors[specs->items[i].counter])
                continue;
            perf->guard = (struct counter_guard){
                .word = method == PERF_COUNTER_RING
                            ? (const volatile uint64_t *)&perf->page->data_head
                            : &never,
                .next = writer->guards};
            writer->guards = &perf->guard;
        }
    }
}

void counters_open(struct counters **place, struct ring_writer *writer)
{
    if (!*place) {
        bool *alive = load_specs() ? memory_take_wiped(sizeof *alive) : NULL;
        struct counters *fresh = alive ? memory_take(sizeof *fresh) : NULL;
        if (!fresh)
            return;
        fresh->alive = alive;
        *place = fresh;
    }
    struct counters *counters = *place;
    counters_close(counters);
    counters->started = false;
    counters->ledger = (struct counters_ledger){0};
    __builtin_memset(counters->errors, 0, sizeof counters->errors);
    *counters->alive = true;
    perf_counters_open(counters->perf_counters, specs, counters->errors);
    for (uint32_t i = 0; i < specs->count; i++) {
        counters->has_system_calls |= counters->perf_counters[i].id != 0;
        counters->in_rings |= (specs->items[i].method == PERF_COUNTER_RING)
                              << specs->items[i].counter;
    }
    link_guards(counters, writer);
    set_pages(counters, &writer->pmcs);
}
