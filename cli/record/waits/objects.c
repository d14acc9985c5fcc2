#include "record/waits/objects.h"

struct object *objects_get(struct objects *objects, uint64_t key)
{
    struct object *object = objects_find(objects, key);
    if (object)
        return object;
    map_put(&objects->by_key, key, objects->items.count + 1);
    return VEC_ADD(&objects->items);
}

void objects_sweep(struct objects *objects, uint64_t time_ns)
{
    struct objects kept = {0};
    for (size_t i = 0; objects->by_key.entries && i <= objects->by_key.mask; i++) {
        struct map_entry entry = objects->by_key.entries[i];
        struct object *object = entry.value ? &objects->items.items[entry.value - 1] : NULL;
        if (object && (object->holders.count || object->last.time_ns >= time_ns)) {
            *objects_get(&kept, entry.key) = *object;
            *object = (struct object){0};
        }
    }
    objects_fini(objects);
    *objects = kept;
}

void objects_fini(struct objects *objects)
{
    VEC_EACH(object, &objects->items)
        vec_fini(&object->holders);
    vec_fini(&objects->items);
    map_fini(&objects->by_key);
}

// Only readers share a lock, so any other holder's release has been missed.
void object_take(struct object *object, struct holder holder)
{
    enum { MOST_HOLDERS = 4096 };
    const struct holder *last = object->holders.count ? &VEC_LAST(&object->holders) : NULL;
    if (last && (last->toggle_count != holder.toggle_count || last->is_reader != holder.is_reader ||
                 (!holder.is_reader && last->thread != holder.thread)))
        object->holders.count = 0;
    if (!object->holders.capacity) // Most never have a second.
        VEC_COPY(&object->holders, (&(__typeof__(object->holders)){&holder, 1, 1}));
    else if (object->holders.count < MOST_HOLDERS)
        VEC_PUSH(&object->holders, holder);
}

struct holder object_release(struct object *object, uint32_t thread, uint32_t toggle_count)
{
    struct holder *holders = object->holders.items;
    size_t end = object->holders.count;
    while (end && holders[end - 1].thread != thread)
        end--;
    if (!end) { // A mutex may be unlocked by another thread than took it.
        object->holders.count *= object->holders.count && holders->is_reader;
        return (struct holder){0};
    }
    struct holder holder = holders[end - 1];
    for (object->holders.count--; end <= object->holders.count; end++)
        holders[end - 1] = holders[end];
    return holder.toggle_count == toggle_count ? holder
                                               : (struct holder){.is_reader = holder.is_reader};
}
