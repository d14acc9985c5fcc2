#include "trace/payloads.h"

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
