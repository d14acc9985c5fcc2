#include "base/intern.h"

#include <xxhash.h>

uint32_t intern_add(struct intern *table, const char *text)
{
    uint64_t hash = XXH3_64bits(text, strlen(text));
    for (uint32_t found; (found = map_get(&table->by_hash, hash)); hash++)
        if (strcmp(table->strings.items[found - 1], text) == 0)
            return found - 1;
    VEC_PUSH(&table->strings, string_copy(text));
    map_put(&table->by_hash, hash, table->strings.count);
    return table->strings.count - 1;
}

void intern_fini(struct intern *table)
{
    strings_fini(&table->strings);
    map_fini(&table->by_hash);
}
