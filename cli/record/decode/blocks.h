// For --heap: the blocks and mappings that one process has allocated and not given back.
#pragma once

#include "base/map.h"
#include "trace/writer.h"

// A zeroed one is empty.
struct blocks {
    VEC(struct leak_record) live; // The size is 0 in those that are free.
    id_vec free;
    struct map by_address; // To an index in `live`, plus one.
    VEC(struct mapped_range {
        uint64_t start;
        struct leak_record block;
    }) ranges; // Sorted.
};

void blocks_add(struct blocks *blocks, uint64_t address, struct leak_record block);

// Gives the block, whose size is 0 if it was not known.
struct leak_record blocks_remove(struct blocks *blocks, uint64_t address);

void blocks_map(struct blocks *blocks, uint64_t start, struct leak_record block);

// Whether any of it was known.
bool blocks_unmap(struct blocks *blocks, uint64_t start, uint64_t size_bytes);

// Writes a record for each, if there is a writer, and frees them.
void blocks_finish(struct blocks *blocks, struct writer *writer);
