#include "trace/payloads.h"

void payloads_recycle(struct payloads *payloads)
{
    while (payloads->retired.count)
        VEC_PUSH(&payloads->free, payloads->retired.items[--payloads->retired.count]);
}

void payloads_unshare(struct payloads *payloads)
{
    VEC_UNSHARE(&payloads->slots);
    VEC_UNSHARE(&payloads->free);
    VEC_UNSHARE(&payloads->retired);
    VEC_UNSHARE(&payloads->open);
    VEC_EACH(handle, &payloads->free)
        *payloads_at(payloads, *handle) = (struct payload){0};
    VEC_EACH(payload, &payloads->slots) {
        if (payload->bytes.items)
            VEC_UNSHARE(&payload->bytes);
        if (payload->callers.items)
            VEC_UNSHARE(&payload->callers);
    }
}

void payloads_fini(struct payloads *payloads)
{
    VEC_EACH(payload, &payloads->slots) {
        vec_fini(&payload->bytes);
        vec_fini(&payload->callers);
    }
    vec_fini(&payloads->slots);
    vec_fini(&payloads->free);
    vec_fini(&payloads->retired);
    vec_fini(&payloads->open);
}
