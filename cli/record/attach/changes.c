#include "record/attach/changes.h"

typedef VEC(struct change) change_vec;

// The process may write anything there, but can only have its own memory changed by that.
static change_vec take_list(const struct image *image, uint64_t address, enum direction direction)
{
    enum { MOST_CHANGES = 1 << 24 };
    struct attachment attachment = {0};
    change_vec list = {0};
    image_read(image, address, &attachment, sizeof attachment);
    uint64_t count = attachment.change_count;
    uint64_t first = direction == MAKE ? MIN(attachment.made_count, count) : 0;
    image_write(image, address + offsetof(struct attachment, made_count), &count, sizeof count);
    VEC_RESIZE(&list, MIN(count - first, MOST_CHANGES));
    if (!image_read(image, (uintptr_t)attachment.changes + first * sizeof *list.items, list.items,
                    list.count * sizeof *list.items))
        list.count = 0;
    VEC_EACH(change, &list)
        change->size_bytes = MIN(change->size_bytes, CHANGE_BYTES);
    return list;
}

static bool is_inside(const struct change *change, uint64_t address)
{
    return address - change->address < change->size_bytes &&
           (address > change->address || change->is_detour);
}

static bool is_inside_any(const void *opaque, struct unwound_frame frame)
{
    const struct map *inside = opaque;
    return map_get(inside, frame.address);
}

// A stretch of the process's memory. One write for each change would hold it up for too long.
struct window {
    const struct image *image;
    uint64_t start;
    size_t size_bytes;
    size_t changed_from, changed_to;
    uint8_t bytes[LEAST_PAGE_BYTES];
};

static void window_flush(struct window *it)
{
    if (it->changed_from < it->changed_to)
        image_write(it->image, it->start + it->changed_from, it->bytes + it->changed_from,
                    it->changed_to - it->changed_from);
    it->changed_from = sizeof it->bytes;
    it->changed_to = 0;
}

// NULL if it is not mapped. A window stays inside one page, unless the change itself does not.
static uint8_t *window_show(struct window *it, const struct change *change)
{
    if (change->address < it->start ||
        change->address + change->size_bytes > it->start + it->size_bytes) {
        window_flush(it);
        bool straddles = change->address % sizeof it->bytes + change->size_bytes > sizeof it->bytes;
        it->start = straddles ? change->address : change->address & -sizeof it->bytes;
        it->size_bytes = straddles ? change->size_bytes : sizeof it->bytes;
        if (!image_read(it->image, it->start, it->bytes, it->size_bytes))
            it->size_bytes = 0;
    }
    return it->size_bytes ? it->bytes + (change->address - it->start) : NULL;
}

// The first unit of a patch may have been switched off since.
static void write_one(struct window *window, const struct change *change, enum direction direction)
{
    uint8_t *bytes = window_show(window, change);
    size_t size = change->size_bytes;
    size_t loose = direction == UNDO && size == CPU_PATCH_BYTES ? CPU_INSTRUCTION_ALIGNMENT : 0;
    if (!bytes || memcmp(bytes + loose, (direction == UNDO ? change->new : change->old) + loose,
                         size - loose) != 0)
        return;
    memcpy(bytes, direction == UNDO ? change->old : change->new, size);
    window->changed_from = MIN(window->changed_from, (size_t)(bytes - window->bytes));
    window->changed_to = MAX(window->changed_to, (size_t)(bytes - window->bytes) + size);
}

struct error *changes_write(struct image *image, struct hold *hold, uint64_t attachment,
                            enum direction direction, size_t *left_count)
{
    AUTO(vec_fini) change_vec list = take_list(image, attachment, direction);
    AUTO(map_fini) struct map inside = {0};
    AUTO(vec_fini) count_vec occupied = {0};
    for (size_t i = 0; hold && i < list.count; i++)
        for (uint64_t at = list.items[i].address, end = at + list.items[i].size_bytes; at < end;
             at += CPU_INSTRUCTION_ALIGNMENT)
            if (is_inside(&list.items[i], at))
                map_put(&inside, at, true);
    if (hold)
        TRY(hold_clear(hold, is_inside_any, &inside, &occupied));

    struct window window = {image, .changed_from = sizeof window.bytes};
    *left_count = 0;
    for (size_t i = 0; i < list.count; i++) {
        const struct change *change = &list.items[direction == UNDO ? list.count - 1 - i : i];
        bool is_occupied = false;
        VEC_EACH(address, &occupied)
            is_occupied |= is_inside(change, *address);
        *left_count += is_occupied;
        if (!is_occupied)
            write_one(&window, change, direction);
        if (!hold) // Other threads may write to the words between two changes.
            window_flush(&window);
    }
    window_flush(&window);
    return NULL;
}
