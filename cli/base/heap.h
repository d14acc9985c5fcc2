// A priority queue. The entry with the least key, and then the least item, is entries.items[0].
#pragma once

#include "base/vec.h"

struct heap_entry {
    uint64_t key;
    size_t item;
};

// A zeroed one is empty.
struct heap {
    VEC(struct heap_entry) entries;
};

void heap_push(struct heap *heap, uint64_t key, size_t item);
void heap_pop(struct heap *heap);

// Raises the first entry's key.
void heap_rekey_first(struct heap *heap, uint64_t key);

void heap_fini(struct heap *heap);
