#include "record/decode/blocks.h"

#include <ftrace-c/session.h>
#include <unistd.h>

static struct allocation enter(struct blocks *blocks, struct allocation block)
{
    block.account = ledger_open(&blocks->ledger, block.thread, block.path);
    ledger_change(&blocks->ledger, block.account, (int64_t)block.size_bytes);
    return block;
}

static void take_off(struct blocks *blocks, const struct allocation *block, uint64_t size_bytes)
{
    ledger_change(&blocks->ledger, block->account, -(int64_t)size_bytes);
}

void blocks_add(struct blocks *blocks, uint64_t address, struct allocation block)
{
    blocks_remove(blocks, address); // It may have been freed in a way that the runtime cannot see.
    uint32_t index =
        blocks->free.count ? blocks->free.items[--blocks->free.count] : blocks->live.count;
    *VEC_AT(&blocks->live, index) = enter(blocks, block);
    map_put(&blocks->by_address, address, index + 1);
}

struct allocation blocks_remove(struct blocks *blocks, uint64_t address)
{
    uint32_t found = map_get(&blocks->by_address, address);
    if (!found)
        return (struct allocation){0};
    struct allocation block = blocks->live.items[found - 1];
    take_off(blocks, &block, block.size_bytes);
    blocks->live.items[found - 1].size_bytes = 0;
    VEC_PUSH(&blocks->free, found - 1);
    map_remove(&blocks->by_address, address);
    return block;
}

static uint64_t end_of(const struct mapped_range *range)
{
    return range->start + range->block.size_bytes;
}

// The first range that ends after an address.
static size_t first_after(const struct blocks *blocks, uint64_t address)
{
    return PARTITION_POINT(i, 0, blocks->ranges.count, end_of(&blocks->ranges.items[i]) <= address);
}

static void insert(struct blocks *blocks, struct mapped_range range)
{
    size_t index = first_after(blocks, range.start);
    struct mapped_range *at = VEC_RESERVE(&blocks->ranges, 1) + index;
    memmove(at + 1, at, (blocks->ranges.count++ - index) * sizeof *at);
    *at = range;
}

void blocks_map(struct blocks *blocks, uint64_t start, struct allocation block)
{
    blocks_unmap(blocks, start, block.size_bytes);
    if (start + block.size_bytes > start)
        insert(blocks, (struct mapped_range){start, enter(blocks, block)});
}

bool blocks_unmap(struct blocks *blocks, uint64_t start, uint64_t size_bytes)
{
    uint64_t end = (start + size_bytes + getpagesize() - 1) & -(uint64_t)getpagesize();
    size_t first = first_after(blocks, start);
    size_t past = first;
    while (end > start && past < blocks->ranges.count && blocks->ranges.items[past].start < end)
        past++;
    if (past == first)
        return false;
    struct mapped_range *items = blocks->ranges.items;
    for (const struct mapped_range *it = items + first; it < items + past; it++)
        take_off(blocks, &it->block, MIN(end_of(it), end) - MAX(it->start, start));
    struct mapped_range head = items[first];
    struct mapped_range tail = items[past - 1];
    memmove(items + first, items + past, (blocks->ranges.count - past) * sizeof *items);
    blocks->ranges.count -= past - first;
    if (head.start < start) {
        head.block.size_bytes = start - head.start;
        insert(blocks, head);
    }
    if (end_of(&tail) > end) {
        tail.block.size_bytes = end_of(&tail) - end;
        insert(blocks, (struct mapped_range){end, tail.block});
    }
    return true;
}

// A leak from a time that the trace no longer has, or never had, is only added to its path's.
static void write_all(struct blocks *blocks, bool is_replaced)
{
    struct ledger *ledger = &blocks->ledger;
    struct writer *writer = ledger->log->paths->code_map->writer;
    uint64_t from_ns = writer->chunk_buffer ? writer->chunk_buffer->whole_from_ns : 0;
    VEC_EACH(range, &blocks->ranges)
        VEC_PUSH(&blocks->live, range->block);
    VEC_EACH(it, &blocks->live) {
        if (is_replaced)
            take_off(blocks, it, it->size_bytes);
        else if (it->size_bytes && it->path &&
                 (it->time_ns < from_ns || it->time_ns > ledger->log->end_ns))
            ledger->accounts.items[it->account].leaked_bytes += it->size_bytes;
        else if (it->size_bytes && it->path)
            writer_record(writer, RECORD_LEAK, 0,
                          &(struct leak_record){it->thread, it->time_ns, it->size_bytes,
                                                call_paths_trace_id(ledger->log->paths, it->path)});
    }
    AUTO(vec_fini) heap_record_vec records = {0};
    ledger_list(ledger, &records);
    VEC_EACH(record, &records)
        writer_record(writer, RECORD_HEAP, 0, record);
}

void blocks_finish(struct blocks *blocks, bool is_replaced)
{
    if (blocks->ledger.log)
        write_all(blocks, is_replaced);
    ledger_fini(&blocks->ledger);
    vec_fini(&blocks->live);
    vec_fini(&blocks->free);
    vec_fini(&blocks->ranges);
    map_fini(&blocks->by_address);
}
