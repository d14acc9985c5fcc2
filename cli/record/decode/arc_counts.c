#include "record/decode/arc_counts.h"

struct extent arc_counts_add(struct arc_counts *counts, struct shm *shm, uint32_t thread,
                             uint32_t bits)
{
    enum { TABLE_LIMIT = 64 };
    if (!counts->thread)
        counts->thread = thread;
    if (bits > ARC_TABLE_MOST_BITS || counts->tables.count == TABLE_LIMIT)
        return (struct extent){0};
    struct arc_table table = {.extent =
                                  shm_take(shm, arc_entry_count(bits) * sizeof(struct arc_entry))};
    if (table.extent.size_bytes) {
        VEC_RESIZE(&table.written, arc_entry_count(bits));
        VEC_PUSH(&counts->tables, table);
    }
    return table.extent;
}

// `record` has the runtime's ids.
static bool write_calls(struct calls_record record, bool is_sampled, struct code *code)
{
    struct code_map *code_map = &code->map;
    if (!record.callee ||
        MAX(record.callee, MAX(record.caller, record.holder)) >= code_map->functions.count)
        return false;
    // Sampled stacks show who really calls back, where a trace shows the nearest traced caller.
    const struct code_module *module = code_map->functions.items[record.holder].module;
    if (!record.caller || (is_sampled && module && !module->hooks)) {
        struct tail_chain chain = tailcalls_between(&code->tailcalls, code_map, record.holder,
                                                    record.offset, record.callee);
        record.caller = chain.count ? chain.functions[chain.count - 1]
                                    : tailcalls_owner(&code->tailcalls, code_map, record.holder);
    }
    const char *symbol = code_map->functions.items[record.callee].symbol;
    if (is_sampled && module && !module->hooks && symbol && strcmp(symbol, "main") == 0)
        record.caller = 0; // Sampled stacks start there too.
    record.caller = code_map_trace_id(code_map, record.caller);
    record.callee = code_map_trace_id(code_map, record.callee);
    record.holder = code_map_trace_id(code_map, record.holder);
    writer_record(code_map->writer, RECORD_CALLS, 0, &record);
    return true;
}

bool arc_counts_write(struct arc_counts *counts, struct code *code, bool is_sampled)
{
    bool is_sound = true;
    VEC_EACH(table, &counts->tables) {
        const struct arc_entry *entry =
            (const struct arc_entry *)(code->map.shm->base + table->extent.offset);
        for (uint64_t *written = table->written.items;
             written < table->written.items + table->written.count; written++, entry++) {
            uint64_t calls = entry->calls; // The runtime fills an entry in before it counts in it.
            if (calls != *written)
                is_sound &= calls > *written && calls <= INT64_MAX &&
                            write_calls((struct calls_record){.thread = counts->thread,
                                                              .caller = entry->caller,
                                                              .callee = entry->function,
                                                              .calls = calls - *written,
                                                              .holder = entry->holder,
                                                              .offset = entry->offset},
                                        is_sampled, code);
            *written = calls;
        }
    }
    return is_sound;
}

void arc_counts_fini(struct arc_counts *counts, struct shm *shm)
{
    VEC_EACH(table, &counts->tables) {
        shm_give_back(shm, table->extent);
        vec_fini(&table->written);
    }
    vec_fini(&counts->tables);
}
