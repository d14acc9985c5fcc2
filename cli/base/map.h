// A hash table from 64-bit keys to non-zero 32-bit values. A zeroed one is empty.
#pragma once

#include <stddef.h>
#include <stdint.h>

struct map_entry {
    uint64_t key;
    uint32_t value;
} __attribute__((packed, aligned(4)));

struct map {
    struct map_entry *entries;
    size_t count;
    size_t mask;
};

static inline uint64_t map_pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

static inline struct map_entry *map_probe(const struct map *map, uint64_t key)
{
    size_t at =
        (((key >> 32) * 0x9e3779b97f4a7c15ULL + (uint32_t)key * 0xc2b2ae3d27d4eb4fULL) >> 32) &
        map->mask;
    while (map->entries[at].value && map->entries[at].key != key)
        at = (at + 1) & map->mask;
    return &map->entries[at];
}

// The key's value, or 0.
static inline uint32_t map_get(const struct map *map, uint64_t key)
{
    return map->entries ? map_probe(map, key)->value : 0;
}

void map_put(struct map *map, uint64_t key, uint32_t value);
void map_remove(struct map *map, uint64_t key);
void map_fini(struct map *map);
