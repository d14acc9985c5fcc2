// For --heap: the blocks and mappings that one process has allocated and not given back.
#pragma once

#include "base/map.h"
#include "record/decode/ledger.h"
#include "trace/writer.h"

struct allocation {
    uint64_t time_ns;
    uint64_t size_bytes;
    uint32_t thread;
    uint32_t path;
    uint32_t account; // It is set as the block is added.
};

// A zeroed one is empty.
struct blocks {
    struct ledger ledger;
    VEC(struct allocation) live; // The size is 0 in those that are free.
    id_vec free;
    struct map by_address; // To an index in `live`, plus one.
    VEC(struct mapped_range {
        uint64_t start;
        struct allocation block;
    }) ranges; // Sorted.
};

void blocks_add(struct blocks *blocks, uint64_t address, struct allocation block);

// Gives the block, whose size is 0 if it was not known.
struct allocation blocks_remove(struct blocks *blocks, uint64_t address);

void blocks_map(struct blocks *blocks, uint64_t start, struct allocation block);

// Whether any of it was known.
bool blocks_unmap(struct blocks *blocks, uint64_t start, uint64_t size_bytes);

// Writes the records of a process that has ended, and frees them. An exec leaks nothing.
void blocks_finish(struct blocks *blocks, bool is_replaced);
