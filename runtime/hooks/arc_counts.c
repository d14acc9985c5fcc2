#include "hooks/arc_counts.h"

#include <sys/mman.h>

#include "counters/counters.h"
#include "hooks/emit.h"
#include "hooks/thread.h"
#include "session/connection.h"

// Set in a key so that the entry points never find it. They look at the two addresses alone.
#define HIDDEN ((uint64_t)1 << 63)

enum { HASH_BITS = 32 };

static _Atomic uint32_t epoch;

static uint32_t bits_of(size_t table)
{
    return TALLY_LEAST_BITS + table * TALLY_GROWTH_BITS;
}

void tallies_close(struct tallies *tallies)
{
    for (size_t i = 0; i < TALLY_LIMIT && tallies->tables[i]; i++)
        SYS(munmap, tallies->tables[i], tally_entry_count(bits_of(i)) * sizeof(struct tally_entry));
    *tallies = (struct tallies){.epoch = 0};
}

void tallies_forget_addresses(void)
{
    epoch++;
    threads_withdraw_tallies();
}

// If a signal handler does this too, one of the two tables stays empty.
static bool add_table(struct tallies *tallies, size_t index)
{
    if (index == TALLY_LIMIT || tallies->is_refused)
        return false;
    UNCOUNTED;
    uint64_t start = link_ticks();
    struct reply reply =
        link_ask((struct request){REQUEST_TALLY, .tally = {this_thread.tid, bits_of(index)}});
    struct tally_entry *table = link_map_part(&reply, PROT_READ | PROT_WRITE);
    atomic_compare_exchange_strong(&tallies->tables[index], &(struct tally_entry *){NULL}, table);
    tallies->is_refused = !table;
    emit_pause(start);
    return table;
}

// The entry points compute the same.
static struct tally_entry *first_place(struct tally_entry *table, uint32_t bits, uint64_t pc,
                                       uint64_t returns_to)
{
    return table + ((uint32_t)(pc * 8 + returns_to) * SITE_HASH_FACTOR >> (HASH_BITS - bits));
}

// An entry that was hidden comes back if the same code has been loaded again. NULL if there is no
// room.
static struct tally_entry *find_or_add(struct tally_entry *first, uint64_t pc,
                                       const struct tally_entry *wanted)
{
    for (struct tally_entry *entry = first; entry < first + TALLY_PROBES; entry++) {
        uint64_t held = entry->pc;
        if (!held && atomic_compare_exchange_strong(&entry->pc, &held, HIDDEN)) {
            entry->returns_to = wanted->returns_to;
            entry->function = wanted->function;
            entry->caller = wanted->caller;
            entry->holder = wanted->holder;
            entry->offset = wanted->offset;
        } else if ((held & ~HIDDEN) != pc || entry->returns_to != wanted->returns_to ||
                   entry->function != wanted->function || entry->caller != wanted->caller ||
                   entry->holder != wanted->holder) {
            continue;
        }
        if (held != pc)
            entry->pc = pc;
        return entry;
    }
    return NULL;
}

static void hide_all(struct tally_entry *table, uint32_t bits)
{
    for (struct tally_entry *entry = table; entry < table + tally_entry_count(bits); entry++)
        if (entry->pc)
            entry->pc |= HIDDEN;
}

// The entry points get a table's address, with the shift for its hash in the low byte.
static void offer_to_fast_way(const struct tallies *tallies, size_t index)
{
    struct lane *lane = this_thread.lane;
    uintptr_t word = (uintptr_t)tallies->tables[index] | (HASH_BITS - bits_of(index));
    if (lane->tally == word || this_thread.shared)
        return;
    lane->tally = word;
    // Pairs with tallies_forget_addresses(): either it withdraws this, or this sees its epoch.
    if (tallies->epoch != epoch)
        lane->tally = 0;
}

void tally_add(const struct site *site, uint32_t caller, bool is_called)
{
    const struct site_key *key = &site->key;
    struct tally_entry wanted = {
        .returns_to =
            key->returns_to ^ (caller ? HIDDEN | (uint64_t)caller << ENTRY_CALLER_SHIFT : 0),
        .function = site->function,
        .caller = caller,
        .holder = is_called ? site->caller : 0,
        .offset = site->return_offset,
    };
    struct tallies *tallies = this_thread.tallies;
    size_t index = 0;
    while (index + 1 < TALLY_LIMIT && tallies->tables[index + 1])
        index++;
    for (; (index < TALLY_LIMIT && tallies->tables[index]) || add_table(tallies, index); index++) {
        struct tally_entry *table = tallies->tables[index];
        if (tallies->epoch != epoch) {
            tallies->epoch = epoch;
            hide_all(table, bits_of(index));
        }
        struct tally_entry *entry = find_or_add(
            first_place(table, bits_of(index), key->pc, wanted.returns_to), key->pc, &wanted);
        if (entry) {
            arch_increment(&entry->calls, this_thread.shared);
            offer_to_fast_way(tallies, index);
            return;
        }
    }
    link_count_loss(RUNTIME_LOST_NO_MEMORY, 1);
}
