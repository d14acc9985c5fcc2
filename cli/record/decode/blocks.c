#include "record/decode/blocks.h"

#include <ftrace-c/session.h>
#include <unistd.h>

void blocks_add(struct blocks *blocks, uint64_t address, struct leak_record block)
{
    blocks_remove(blocks, address); // It may have been freed in a way that the runtime cannot see.
    uint32_t index =
        blocks->free.count ? blocks->free.items[--blocks->free.count] : blocks->live.count;
    *VEC_AT(&blocks->live, index) = block;
    map_put(&blocks->by_address, address, index + 1);
}

struct leak_record blocks_remove(struct blocks *blocks, uint64_t address)
{
    uint32_t found = map_get(&blocks->by_address, address);
    if (!found)
        return (struct leak_record){0};
    struct leak_record block = blocks->live.items[found - 1];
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

void blocks_map(struct blocks *blocks, uint64_t start, struct leak_record block)
{
    blocks_unmap(blocks, start, block.size_bytes);
    if (start + block.size_bytes > start)
        insert(blocks, (struct mapped_range){start, block});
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

void blocks_finish(struct blocks *blocks, struct writer *writer)
{
    VEC_EACH(range, &blocks->ranges)
        VEC_PUSH(&blocks->live, range->block);
    VEC_EACH(block, &blocks->live)
        if (writer && block->size_bytes)
            writer_record(writer, RECORD_LEAK, 0, block);
    vec_fini(&blocks->live);
    vec_fini(&blocks->free);
    vec_fini(&blocks->ranges);
    map_fini(&blocks->by_address);
}
