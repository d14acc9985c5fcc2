#include "trace/blobs.h"

uint32_t blobs_add(struct blobs *blobs)
{
    if (!blobs->free.count) {
        if (blobs->slots.count == EVENT_HANDLE_LIMIT)
            return 0;
        VEC_RESIZE(&blobs->slots, blobs->slots.count + 1);
        return blobs->slots.count;
    }
    uint32_t handle = blobs->free.items[--blobs->free.count];
    struct blob *blob = blobs_at(blobs, handle);
    blob->bytes.count = blob->callers.count = 0;
    return handle;
}

void blobs_recycle(struct blobs *blobs)
{
    while (blobs->retired.count)
        VEC_PUSH(&blobs->free, blobs->retired.items[--blobs->retired.count]);
}

void blobs_unshare(struct blobs *blobs)
{
    VEC_UNSHARE(&blobs->slots);
    VEC_UNSHARE(&blobs->free);
    VEC_UNSHARE(&blobs->retired);
    VEC_UNSHARE(&blobs->open);
    VEC_EACH(handle, &blobs->free)
        *blobs_at(blobs, *handle) = (struct blob){0};
    VEC_EACH(blob, &blobs->slots) {
        if (blob->bytes.items)
            VEC_UNSHARE(&blob->bytes);
        if (blob->callers.items)
            VEC_UNSHARE(&blob->callers);
    }
}

void blobs_fini(struct blobs *blobs)
{
    VEC_EACH(blob, &blobs->slots) {
        vec_fini(&blob->bytes);
        vec_fini(&blob->callers);
    }
    vec_fini(&blobs->slots);
    vec_fini(&blobs->free);
    vec_fini(&blobs->retired);
    vec_fini(&blobs->open);
}
