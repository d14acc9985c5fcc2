#include "hooks/emit.h"

#include "counters/counters.h"
#include "hooks/sites.h"
#include "session/connection.h"

// How often in one lap of the ring the recorder is woken.
enum { WAKES_PER_LAP = 4 };

static bool is_full(const struct lane *lane, struct ring *ring)
{
    uint64_t consumed = ring->consumed;
    return ring->head - consumed > lane->mask;
}

// Counts must be exact, so a thread waits for the recorder. Signal handlers may run meanwhile.
static bool wait_for_room(const struct lane *lane, struct ring *ring)
{
    UNCOUNTED;
    if (lane->may_grow && thread_grow_ring())
        return true;
    // Pairs with stream_release(): either it sees the flag, or this sees the room.
    ring->waiting = 1;
    link_wake();
    return !is_full(lane, ring) || link_wait(&ring->waiting, 1);
}

static bool has_restartable_sequences(void)
{
    return __rseq_size && (int32_t)ONCE(rseq_area()->cpu_id) >= 0;
}

// Writes the cell at `index`, the head as just read. False if another writer got there first.
static bool swap_in(struct lane *lane, struct ring *ring, uint64_t index, uint64_t head,
                    uint64_t body)
{
    ONCE(lane->limit) = 0; // The fast way would write over a cell that the head has not passed.
    struct cell *cell = &ring->cells[index & lane->mask];
    struct cell old = {ONCE(cell->head), ONCE(cell->body)};
    uint64_t stamp = cell_lap_stamp(index, lane->mask + 1);
    bool written = (old.head & CELL_STAMP_MASK) != stamp && ring->head == index &&
                   arch_swap_cell(cell, old, (struct cell){head | stamp, body});
    // Either way that cell is now taken. Pairs with stream_refresh() in the recorder.
    atomic_compare_exchange_strong(&ring->head, &index, index + 1);
    return written;
}

// Lets the fast way run up to the next point at which the recorder should be woken.
static void raise_limit(struct lane *lane, struct ring *ring, uint64_t index)
{
    uint64_t step = (lane->mask + 1) / WAKES_PER_LAP;
    uint64_t end = ring->consumed + lane->mask + 1;
    // A first ring is too small to be worth a wake: if it ever fills, it is replaced.
    uint64_t next_wake = lane->may_grow ? end : (index | (step - 1)) + 1;
    if (settings.use_cpu_ticks && !this_thread.shared && has_restartable_sequences())
        lane->limit = next_wake < end ? next_wake : end;
    if (!lane->may_grow && index && index % step == 0) {
        UNCOUNTED;
        link_wake();
    }
}

// Writes one cell. `pause_ticks` is when this first had to wait, if it did. `label` is for a
// CELL_VALUE.
static bool emit_waiting(enum cell_kind kind, uint64_t label, uint64_t body, uint64_t *pause_ticks)
{
    while (thread_attach()) {
        struct lane *lane = this_thread.lane;
        struct ring *ring = lane->ring;
        if (!ring)
            continue;
        uint64_t index = ring->head;
        if (is_full(lane, ring)) {
            if (!*pause_ticks)
                *pause_ticks = link_ticks();
            wait_for_room(lane, ring);
            continue;
        }
        if (ONCE(this_thread.lane) != lane) // A handler has moved on to a larger ring.
            continue;
        uint64_t now = link_ticks();
        bool pausing = *pause_ticks != 0;
        uint64_t head = (kind == CELL_VALUE && !pausing ? label : now) << CELL_TICKS_SHIFT |
                        (pausing ? CELL_PAUSE : kind) << CELL_STAMP_BITS;
        if (!swap_in(lane, ring, index, head, pausing ? now - *pause_ticks : body))
            continue;
        *pause_ticks = 0;
        raise_limit(lane, ring, index);
        if (!pausing || kind == CELL_PAUSE)
            return true;
    }
    return false;
}

static bool emit_alone(enum cell_kind kind, uint64_t body)
{
    uint64_t pause_ticks = 0;
    if (this_thread.lane && arch_append_cell(CELL_TAG(kind), body))
        return true;
    if (kind <= CELL_EXIT) // Its pause must not come before the cell that names the thread.
        sites_revise();
    return emit_waiting(kind, 0, body, &pause_ticks);
}

void emit_readings(void)
{
    if (this_thread.counters)
        counters_report(emit_alone);
}

bool emit(enum cell_kind kind, uint64_t body)
{
    if (kind <= CELL_DEAD)
        emit_readings();
    return emit_alone(kind, body);
}

void emit_pause(uint64_t start_ticks)
{
    emit_waiting(CELL_PAUSE, 0, 0, &start_ticks);
}

void emit_value(uint64_t label, uint64_t word)
{
    if (!this_thread.lane ||
        !arch_append_timeless(label << CELL_TICKS_SHIFT | CELL_TAG(CELL_VALUE), word))
        emit_waiting(CELL_VALUE, label, word, &(uint64_t){0});
}
