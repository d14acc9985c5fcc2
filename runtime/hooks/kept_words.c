#include "hooks/kept_words.h"

#include <stdatomic.h>

#include "base/memory.h"
#include "base/runtime.h"

enum { BUCKET_BITS = 14, WAYS = 8 };

struct entry {
    _Atomic uint64_t key; // 0 if it is free.
    uint64_t word;
    uint64_t check; // Fails if two threads have written at once.
};

// NULL if there is no memory.
static struct entry *bucket_of(uint64_t key)
{
    static struct entry *_Atomic table;
    struct entry *none = NULL;
    if (!table)
        atomic_compare_exchange_strong(&table, &none,
                                       memory_map_kept((sizeof *none * WAYS) << BUCKET_BITS));
    return table ? table + WAYS * (hash_word(key) >> (64 - BUCKET_BITS)) : NULL;
}

static struct entry *find(struct entry *bucket, uint64_t key)
{
    for (size_t way = 0; bucket && way < WAYS; way++)
        if (bucket[way].key == key)
            return &bucket[way];
    return NULL;
}

void kept_words_put(uint64_t key, uint64_t word)
{
    struct entry *bucket = bucket_of(key);
    if (!bucket)
        return;
    struct entry *entry = find(bucket, key);
    for (size_t way = 0; !entry && way < WAYS; way++)
        if (!bucket[way].key &&
            atomic_compare_exchange_strong(&bucket[way].key, &(uint64_t){0}, key))
            entry = &bucket[way];
    if (!entry)
        (entry = &bucket[hash_word(key) / UINT32_MAX % WAYS])->key = key;
    ONCE(entry->word) = word;
    ONCE(entry->check) = key ^ hash_word(word);
}

bool kept_words_take(uint64_t key, uint64_t *word)
{
    struct entry *entry = find(bucket_of(key), key);
    if (!entry)
        return false;
    *word = ONCE(entry->word);
    bool is_whole = ONCE(entry->check) == (key ^ hash_word(*word));
    atomic_compare_exchange_strong(&entry->key, &key, 0);
    return is_whole;
}
