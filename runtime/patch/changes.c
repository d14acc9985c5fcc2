#include "patch/changes.h"

#include "base/memory.h"
#include "session/connection.h"

// The recorder may read the list at any moment, so a full one is left as it is.
static struct change *next_change(void)
{
    enum { FIRST_CAPACITY = 1024 };
    static size_t capacity;
    size_t count = attachment.change_count;
    if (count == capacity) {
        size_t larger = count ? 4 * count : FIRST_CAPACITY;
        struct change *changes = memory_map_kept(larger * sizeof *changes);
        if (!changes)
            return NULL;
        copy_bytes(changes, attachment.changes, count * sizeof *changes);
        attachment.changes = changes;
        capacity = larger;
    }
    return &attachment.changes[count];
}

void changes_add(struct change change)
{
    if (!attachment.is_attached) {
        arch_write_code(change.address, change.new, change.size_bytes);
        return;
    }
    struct change *entry = next_change();
    if (!entry) {
        connection_count_loss(RUNTIME_LOST_PATCHES, 1);
        return;
    }
    copy_bytes(change.old, (const void *)change.address, change.size_bytes);
    *entry = change;
    attachment.change_count++;
}
