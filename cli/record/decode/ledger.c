#include "record/decode/ledger.h"

#include "trace/wire.h"

enum { CHUNK_ROWS = 4096, LEAST_SPARE = 64 };

void heap_log_flush(struct heap_log *log)
{
    if (log->info.op_count)
        writer_events(log->paths->code_map->writer, CHUNK_HEAP, &log->info,
                      (byte_vec[STREAM_KIND_COUNT]){[STREAM_VALUES] = log->rows}, 0);
    log->rows.count = log->previous_ns = 0;
    log->info = (struct chunk_info){0};
}

static void add_row(struct heap_log *log, uint64_t time_ns, const struct account *account,
                    int64_t bytes)
{
    const struct writer *writer = log->paths->code_map->writer;
    if (!log->until_bytes || writer->size_bytes >= log->until_bytes)
        return;
    put_varint(&log->rows, zigzag(time_ns - log->previous_ns));
    put_varint(&log->rows, account->thread);
    put_varint(&log->rows, call_paths_trace_id(log->paths, account->path));
    put_varint(&log->rows, zigzag(bytes));
    log->previous_ns = time_ns;
    log->end_ns = MAX(log->end_ns, time_ns);
    log->info.start_ns = log->info.op_count ? MIN(log->info.start_ns, time_ns) : time_ns;
    log->info.end_ns = MAX(log->info.end_ns, time_ns);
    if (++log->info.op_count == CHUNK_ROWS)
        heap_log_flush(log);
}

static struct account *settle(const struct ledger *ledger, struct account *account)
{
    if (account->peak_number != ledger->peak_number)
        account->peak_bytes = account->live_bytes;
    account->peak_number = ledger->peak_number;
    return account;
}

// Threads come and go, and their accounts must not pile up.
static void sweep(struct ledger *ledger)
{
    VEC_EACH(it, &ledger->accounts) {
        if (it->live_bytes || settle(ledger, it)->peak_bytes)
            continue;
        map_remove(&ledger->by_key, map_pair(it->thread, it->path));
        VEC_PUSH(&ledger->free, it - ledger->accounts.items);
    }
    while (ledger->free.count < MAX(ledger->by_key.count, LEAST_SPARE)) {
        VEC_PUSH(&ledger->free, ledger->accounts.count);
        VEC_PUSH(&ledger->accounts, {0});
    }
}

uint32_t ledger_open(struct ledger *ledger, uint32_t thread, uint32_t path)
{
    uint32_t found = map_get(&ledger->by_key, map_pair(thread, path));
    if (found)
        return found - 1;
    if (!ledger->free.count)
        sweep(ledger);
    uint32_t index = ledger->free.items[--ledger->free.count];
    ledger->accounts.items[index] =
        (struct account){thread, path, .peak_number = ledger->peak_number};
    map_put(&ledger->by_key, map_pair(thread, path), index + 1);
    return index;
}

void ledger_change(struct ledger *ledger, uint32_t account, int64_t bytes)
{
    if (!bytes)
        return;
    struct account *it = settle(ledger, &ledger->accounts.items[account]);
    it->live_bytes += bytes;
    ledger->live_bytes += bytes;
    ledger->peak_number += ledger->live_bytes > ledger->peak_bytes;
    ledger->peak_bytes = MAX(ledger->peak_bytes, ledger->live_bytes);
    add_row(ledger->log, ledger->time_ns, it, bytes);
}

void ledger_list(struct ledger *ledger, heap_record_vec *records)
{
    VEC_EACH(it, &ledger->accounts)
        if (settle(ledger, it)->peak_bytes || it->live_bytes)
            VEC_PUSH(records, {it->thread, call_paths_trace_id(ledger->log->paths, it->path),
                               it->peak_bytes, it->live_bytes, .leaked_bytes = it->leaked_bytes});
}

void ledger_fini(struct ledger *ledger)
{
    vec_fini(&ledger->accounts);
    map_fini(&ledger->by_key);
    vec_fini(&ledger->free);
}
