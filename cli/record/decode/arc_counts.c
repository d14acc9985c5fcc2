#include "record/decode/arc_counts.h"

struct extent tallies_add(struct tallies *tallies, struct arena *arena, uint32_t bits)
{
    enum { TABLE_LIMIT = 64 };
    if (bits > TALLY_MOST_BITS || tallies->tables.count == TABLE_LIMIT)
        return (struct extent){0};
    struct tally_table table = {
        .extent = arena_take(arena, tally_entry_count(bits) * sizeof(struct tally_entry))};
    if (table.extent.size_bytes) {
        VEC_RESIZE(&table.written, tally_entry_count(bits));
        VEC_PUSH(&tallies->tables, table);
    }
    return table.extent;
}

// `record` has the runtime's ids.
static bool write_calls(struct calls_record record, bool is_sampled, struct catalog *catalog,
                        struct tails *tails)
{
    if (!record.callee ||
        MAX(record.callee, MAX(record.caller, record.holder)) >= catalog->functions.count)
        return false;
    // Sampled stacks show who really calls back, where a trace shows the nearest traced caller.
    const struct code_module *module = catalog->functions.items[record.holder].module;
    if (!record.caller || (is_sampled && module && !module->hooks)) {
        struct tail_chain chain =
            tails_between(tails, catalog, record.holder, record.offset, record.callee);
        record.caller = chain.count ? chain.functions[chain.count - 1]
                                    : tails_owner(tails, catalog, record.holder);
    }
    const char *symbol = catalog->functions.items[record.callee].symbol;
    if (is_sampled && module && !module->hooks && symbol && strcmp(symbol, "main") == 0)
        record.caller = 0; // Sampled stacks start there too.
    record.caller = catalog_trace_id(catalog, record.caller);
    record.callee = catalog_trace_id(catalog, record.callee);
    record.holder = catalog_trace_id(catalog, record.holder);
    writer_record(catalog->writer, RECORD_CALLS, 0, &record);
    catalog->writer->call_count += catalog->writer->failure ? 0 : record.calls;
    return true;
}

bool tallies_write(struct tallies *tallies, struct catalog *catalog, struct tails *tails)
{
    bool is_sound = true;
    VEC_EACH(table, &tallies->tables) {
        const struct tally_entry *entry =
            (const struct tally_entry *)(catalog->arena->base + table->extent.offset);
        for (uint64_t *written = table->written.items;
             written < table->written.items + table->written.count; written++, entry++) {
            uint64_t calls = entry->calls; // The runtime fills an entry in before it counts in it.
            if (calls != *written)
                is_sound &= calls > *written && calls <= INT64_MAX &&
                            write_calls((struct calls_record){tallies->thread, entry->caller,
                                                              entry->function, calls - *written,
                                                              entry->holder, entry->offset},
                                        tallies->is_sampled, catalog, tails);
            *written = calls;
        }
    }
    return is_sound;
}

void tallies_fini(struct tallies *tallies, struct arena *arena)
{
    VEC_EACH(table, &tallies->tables) {
        arena_give_back(arena, table->extent);
        vec_fini(&table->written);
    }
    vec_fini(&tallies->tables);
}
