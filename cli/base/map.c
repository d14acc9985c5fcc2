#include "base/map.h"

#include "base/memory.h"

static void map_grow(struct map *map)
{
    size_t capacity = map->entries ? 2 * (map->mask + 1) : 64;
    struct map larger = {.entries = NEW_ARRAY(struct map_entry, capacity),
                         .count = map->count,
                         .mask = capacity - 1};
    for (size_t i = 0; map->entries && i <= map->mask; i++)
        if (map->entries[i].value)
            *map_probe(&larger, map->entries[i].key) = map->entries[i];
    free(map->entries);
    *map = larger;
}

// A collision is a mispredicted branch, so a table that still fits in the cache is kept sparse.
static bool is_crowded(const struct map *map)
{
    enum { CACHED_ENTRIES = 1 << 16 };
    return (map->mask < CACHED_ENTRIES - 1 ? 8 : 2) * map->count > map->mask;
}

void map_put(struct map *map, uint64_t key, uint32_t value)
{
    if (!map->entries || is_crowded(map))
        map_grow(map);
    struct map_entry *entry = map_probe(map, key);
    map->count += !entry->value;
    *entry = (struct map_entry){key, value};
}

void map_fini(struct map *map)
{
    free(map->entries);
    *map = (struct map){0};
}

// Later entries of the same run move up, so that no search ends at the gap.
void map_remove(struct map *map, uint64_t key)
{
    if (!map_get(map, key))
        return;
    size_t at = map_probe(map, key) - map->entries;
    map->entries[at].value = 0;
    map->count--;
    while (map->entries[at = (at + 1) & map->mask].value) {
        struct map_entry entry = map->entries[at];
        map->entries[at].value = 0;
        *map_probe(map, entry.key) = entry;
    }
}
