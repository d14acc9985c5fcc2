#include "base/intern.h"

#include <xxhash.h>

// The number plus one, or else 0; `hash` is then where the text would go.
static uint32_t search(const struct intern *table, const char *text, uint64_t *hash)
{
    uint32_t found;
    for (*hash = XXH3_64bits(text, strlen(text)); (found = map_get(&table->by_hash, *hash));
         ++*hash)
        if (strcmp(table->strings.items[found - 1], text) == 0)
            break;
    return found;
}

uint32_t intern_add(struct intern *table, const char *text)
{
    uint64_t hash;
    uint32_t found = search(table, text, &hash);
    if (found)
        return found - 1;
    VEC_PUSH(&table->strings, string_copy(text));
    map_put(&table->by_hash, hash, table->strings.count);
    return table->strings.count - 1;
}

bool intern_find(const struct intern *table, const char *text, uint32_t *number)
{
    *number = search(table, text, &(uint64_t){0}) - 1;
    return *number != UINT32_MAX;
}

void intern_fini(struct intern *table)
{
    strings_fini(&table->strings);
    map_fini(&table->by_hash);
}
