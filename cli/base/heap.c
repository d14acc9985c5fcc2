#include "base/heap.h"

static bool precedes(struct heap_entry a, struct heap_entry b)
{
    return a.key < b.key || (a.key == b.key && a.item < b.item);
}

void heap_push(struct heap *heap, uint64_t key, size_t item)
{
    struct heap_entry entry = {key, item};
    VEC_PUSH(&heap->entries, entry);
    struct heap_entry *entries = heap->entries.items;
    size_t at = heap->entries.count - 1;
    for (; at > 0 && precedes(entry, entries[(at - 1) / 2]); at = (at - 1) / 2)
        entries[at] = entries[(at - 1) / 2];
    entries[at] = entry;
}

void heap_rekey_first(struct heap *heap, uint64_t key)
{
    struct heap_entry *entries = heap->entries.items;
    struct heap_entry entry = {key, entries[0].item};
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < heap->entries.count; at = child) {
        child += child + 1 < heap->entries.count && precedes(entries[child + 1], entries[child]);
        if (!precedes(entries[child], entry))
            break;
        entries[at] = entries[child];
    }
    entries[at] = entry;
}

void heap_pop(struct heap *heap)
{
    heap->entries.items[0] = heap->entries.items[--heap->entries.count];
    heap_rekey_first(heap, heap->entries.items[0].key);
}

void heap_fini(struct heap *heap)
{
    vec_fini(&heap->entries);
}
