#include "hooks/arc_counts.h"

#include <sys/mman.h>

#include "counters/counters.h"
#include "hooks/emit.h"
#include "hooks/thread.h"
#include "session/connection.h"
#include "session/parts.h"

// Set in a key so that the entry points never find it. They look at the two addresses alone.
#define HIDDEN ((uint64_t)1 << 63)

enum { HASH_BITS = 32 };

static _Atomic uint32_t epoch;

void arc_counts_forget_addresses(void)
{
    epoch++;
    threads_withdraw_arc_counts();
}

// If a signal handler does this too, one of the two tables stays empty.
static bool add_table(struct arc_counts *counts, size_t index)
{
    if (index == ARC_TABLE_LIMIT || counts->is_refused)
        return false;
    UNCOUNTED;
    uint64_t start = connection_ticks();
    struct reply reply = connection_ask(
        (struct request){REQUEST_ARC_TABLE, .arc_table = {this_thread.tid, arc_table_bits(index)}});
    struct arc_entry *table = part_map(&reply, PROT_READ | PROT_WRITE);
    atomic_compare_exchange_strong(&counts->tables[index], &(struct arc_entry *){NULL}, table);
    counts->is_refused = !table;
    emit_pause(start);
    return table;
}

// The entry points compute the same.
static struct arc_entry *first_place(struct arc_entry *table, uint32_t bits, uint64_t pc,
                                     uint64_t returns_to)
{
    return table + ((uint32_t)(pc * 8 + returns_to) * SITE_HASH_FACTOR >> (HASH_BITS - bits));
}

// A hidden entry comes back if the same code has been loaded again. NULL if there is no room.
static struct arc_entry *find_or_add(struct arc_entry *first, uint64_t pc,
                                     const struct arc_entry *wanted)
{
    for (struct arc_entry *entry = first; entry < first + ARC_TABLE_PROBES; entry++) {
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

static void hide_all(struct arc_entry *table, uint32_t bits)
{
    for (struct arc_entry *entry = table; entry < table + arc_entry_count(bits); entry++)
        if (entry->pc)
            entry->pc |= HIDDEN;
}

// The entry points get a table's address, with the shift for its hash in the low byte.
static void offer_to_fast_path(const struct arc_counts *counts, size_t index)
{
    struct ring_writer *writer = this_thread.writer;
    uintptr_t word = (uintptr_t)counts->tables[index] | (HASH_BITS - arc_table_bits(index));
    if (writer->arc_table == word || this_thread.shared || settings.reads_pmcs)
        return;
    writer->arc_table = word;
    if (!session.counts_arcs)
        session.counts_arcs = 1;
    // Pairs with arc_counts_forget_addresses(): either it withdraws this, or this sees its epoch.
    if (counts->epoch != epoch)
        writer->arc_table = 0;
}

void arc_counts_add(const struct site *site, uint32_t caller, bool is_called)
{
    const struct site_key *key = &site->key;
    struct arc_entry wanted = {
        .returns_to =
            key->returns_to ^ (caller ? HIDDEN | (uint64_t)caller << ENTRY_CALLER_SHIFT : 0),
        .function = site->plain,
        .caller = caller,
        .holder = is_called ? site->caller : 0,
        .offset = site->return_offset,
    };
    struct arc_counts *counts = this_thread.arc_counts;
    size_t index = 0;
    while (index + 1 < ARC_TABLE_LIMIT && counts->tables[index + 1])
        index++;
    for (; (index < ARC_TABLE_LIMIT && counts->tables[index]) || add_table(counts, index);
         index++) {
        struct arc_entry *table = counts->tables[index];
        if (counts->epoch != epoch) {
            counts->epoch = epoch;
            hide_all(table, arc_table_bits(index));
        }
        struct arc_entry *entry =
            find_or_add(first_place(table, arc_table_bits(index), key->pc, wanted.returns_to),
                        key->pc, &wanted);
        if (entry) {
            arch_increment(&entry->calls, this_thread.shared);
            offer_to_fast_path(counts, index);
            return;
        }
    }
    connection_count_loss(RUNTIME_LOST_NO_MEMORY, 1);
}
