#include "hooks/emit.h"

#include "counters/counters.h"
#include "hooks/sites.h"
#include "session/connection.h"

// How often in one lap of the ring the recorder is woken.
enum { WAKES_PER_LAP = 4 };

// A larger ring costs more than a few waits, and most threads end before they need it.
enum { FIRST_LAPS = 8 };

static bool is_full(const struct ring_writer *writer, struct ring *ring)
{
    uint64_t consumed = ring->consumed;
    return ring->head - consumed >= writer->mask;
}

// Counts must be exact, so a thread waits for the recorder. Signal handlers may run meanwhile.
static bool wait_for_room(const struct ring_writer *writer, struct ring *ring)
{
    UNCOUNTED;
    if (writer->may_grow && ring->head >= FIRST_LAPS * (writer->mask + 1) && thread_grow_ring())
        return true;
    // Pairs with ring_reader_release(): either it sees the flag, or this sees the room.
    ring->waiting = 1;
    connection_wake();
    return !is_full(writer, ring) || connection_wait(&ring->waiting, 1);
}

static bool has_restartable_sequences(void)
{
    return __rseq_size && (int32_t)ONCE(rseq_area()->cpu_id) >= 0;
}

// Writes the raw event at `index`, the head as just read. False if another writer got there first.
static bool swap_in(struct ring_writer *writer, struct ring *ring, uint64_t index, uint64_t head,
                    uint64_t body)
{
    // The fast path would write over an event that the head has not passed.
    ONCE(writer->limit) = 0;
    struct raw_event *raw = &ring->raw_events[index & writer->mask];
    struct raw_event old = {ONCE(raw->head), ONCE(raw->body)};
    // If that is of a later lap, the head shows it: pairs with its writer's move of the head.
    atomic_thread_fence(memory_order_acquire);
    uint64_t stamp = raw_lap_stamp(index, writer->mask + 1);
    bool written = (old.head & RAW_STAMP_MASK) != stamp && ring->head == index &&
                   arch_swap_event(raw, old, (struct raw_event){head | stamp, body});
    // Either way that raw event is now taken. Pairs with ring_reader_refresh() in the recorder.
    atomic_compare_exchange_strong(&ring->head, &index, index + 1);
    return written;
}

// Lets the fast path run up to the next point at which the recorder should be woken.
static void raise_limit(struct ring_writer *writer, struct ring *ring, uint64_t index)
{
    uint64_t step = (writer->mask + 1) / WAKES_PER_LAP;
    uint64_t end = ring->consumed + writer->mask;
    // A first ring is too small to be worth a wake: if it goes on filling, it is replaced.
    uint64_t next_wake = writer->may_grow ? end : (index | (step - 1)) + 1;
    if (settings.use_cpu_ticks && !this_thread.shared && has_restartable_sequences())
        writer->limit = next_wake < end ? next_wake : end;
    if (!writer->may_grow && index && index % step == 0) {
        UNCOUNTED;
        connection_wake();
    }
}

// `pause_ticks` is when this first had to wait, if it did. `label` is for a RAW_VALUE.
static bool emit_waiting(enum raw_kind kind, uint64_t label, uint64_t body, uint64_t *pause_ticks)
{
    while (thread_attach()) {
        struct ring_writer *writer = this_thread.writer;
        struct ring *ring = writer->ring;
        if (!ring)
            continue;
        uint64_t index = ring->head;
        if (is_full(writer, ring)) {
            if (!*pause_ticks)
                *pause_ticks = connection_ticks();
            wait_for_room(writer, ring);
            continue;
        }
        if (ONCE(this_thread.writer) != writer) // A handler has moved on to a larger ring.
            continue;
        uint64_t now = connection_ticks();
        bool pausing = *pause_ticks != 0;
        uint64_t head = (kind == RAW_VALUE && !pausing ? label : now) << RAW_TICKS_SHIFT |
                        (pausing ? RAW_PAUSE : kind) << RAW_STAMP_BITS;
        if (!swap_in(writer, ring, index, head, pausing ? now - *pause_ticks : body))
            continue;
        *pause_ticks = 0;
        raise_limit(writer, ring, index);
        if (!pausing || kind == RAW_PAUSE)
            return true;
    }
    return false;
}

static bool emit_alone(enum raw_kind kind, uint64_t body)
{
    uint64_t pause_ticks = 0;
    if (this_thread.writer && arch_append_event(RAW_TAG(kind), body))
        return true;
    if (kind <= RAW_EXIT) // Its pause must not come before the raw event that names the thread.
        sites_revise();
    return emit_waiting(kind, 0, body, &pause_ticks);
}

void emit_counter_values(void)
{
    if (this_thread.counters)
        counters_report(emit_alone);
}

bool emit(enum raw_kind kind, uint64_t body)
{
    if (kind <= RAW_DEAD)
        emit_counter_values();
    return emit_alone(kind, body);
}

void emit_pause(uint64_t start_ticks)
{
    if (!this_thread.writer ||
        !arch_append_event(RAW_TAG(RAW_PAUSE), connection_ticks() - start_ticks))
        emit_waiting(RAW_PAUSE, 0, 0, &start_ticks);
}

void emit_value(uint64_t label, uint64_t word)
{
    if (!this_thread.writer ||
        !arch_append_timeless(label << RAW_TICKS_SHIFT | RAW_TAG(RAW_VALUE), word))
        emit_waiting(RAW_VALUE, label, word, &(uint64_t){0});
}
