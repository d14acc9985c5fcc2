#include "record/decode/kernel_wakes.h"

#include "base/text.h"

static struct thread_decoder *find_thread(const struct kernel_wakes *all, uint32_t tid)
{
    uint32_t number = map_get(&all->by_tid, tid);
    return number ? all->threads.items[number - 1] : NULL;
}

static void forget_thread(struct kernel_wakes *all, const struct thread_decoder *decoder)
{
    if (find_thread(all, decoder->kernel_tid) == decoder)
        map_remove(&all->by_tid, decoder->kernel_tid);
}

void kernel_wakes_register(struct thread_decoder *decoder, uint32_t tid)
{
    struct kernel_wakes *all = &decoder->context->kernel;
    if (!tid || tid == decoder->kernel_tid)
        return;
    forget_thread(all, decoder);
    VEC_PUSH(&all->threads, decoder);
    map_put(&all->by_tid, decoder->kernel_tid = tid, all->threads.count);
}

// A wake has no chain, so that field numbers its place among the told.
void kernel_wakes_share(struct thread_decoder *decoder, size_t first)
{
    struct kernel_wakes *all = &decoder->context->kernel;
    kernel_wakes_register(decoder, decoder->switches.leaving.leaving);
    for (size_t i = first; i < decoder->switches.waits.count; i++) {
        struct wait *it = &decoder->switches.waits.items[i];
        struct thread_decoder *woken = it->woken ? find_thread(all, it->woken) : NULL;
        if (!woken)
            continue;
        it->chain = all->free.count ? all->free.items[--all->free.count] : all->told.count + 1;
        *VEC_AT(&all->told, it->chain - 1) =
            (struct told_wake){decoder, .it.wake.time_ns = it->start_ns};
        heap_push(&woken->wakes, it->start_ns, it->chain);
    }
}

static void place(struct told_wake *told)
{
    struct thread_decoder *decoder = TAKE(told->waker);
    const struct waiter *waiter = &decoder->waiter;
    uint32_t path = thread_decoder_path(decoder);
    told->it.wake.thread = decoder->info->id;
    told->it.wake.path = path ? path : call_paths_add_unknown(waiter->joiner->paths, waiter->root);
    told->it.reported = waiter->last_wake;
    told->it.key = waiter->last_key;
}

void kernel_wakes_place(struct thread_decoder *decoder, const struct wait *wake)
{
    struct told_wake *told =
        wake->chain ? &decoder->context->kernel.told.items[wake->chain - 1] : NULL;
    if (told && told->waker == decoder && told->it.wake.time_ns == wake->start_ns)
        place(told);
}

// A thread may be woken while it is still on its way off the CPU.
struct kernel_wake kernel_wakes_take(struct thread_decoder *decoder, const struct wait *wait)
{
    enum { LEAVING_NS = 20000 };
    struct kernel_wakes *all = &decoder->context->kernel;
    struct kernel_wake last = {0};
    for (struct heap *due = &decoder->wakes;
         due->entries.count && due->entries.items->key <= wait->end_ns; heap_pop(due)) {
        struct told_wake *told = &all->told.items[due->entries.items->item - 1];
        if (told->waker)
            place(told);
        if (told->it.wake.time_ns + LEAVING_NS >= wait->start_ns)
            last = told->it;
        VEC_PUSH(&all->free, due->entries.items->item);
    }
    return last;
}

void kernel_wakes_stop(struct thread_decoder *decoder)
{
    for (size_t i = decoder->switches.taken; i < decoder->switches.waits.count; i++)
        if (decoder->switches.waits.items[i].woken)
            kernel_wakes_place(decoder, &decoder->switches.waits.items[i]);
    kernel_wakes_take(decoder, &(struct wait){.end_ns = UINT64_MAX});
    heap_fini(&decoder->wakes);
    forget_thread(&decoder->context->kernel, decoder);
}

// The innermost frames are those of the tracepoint itself.
const id_vec *kernel_wakes_stack(struct drain_context *context, uint32_t chain)
{
    static const char *const tracing[] = {"perf_trace_", "__traceiter_", "trace_event_", NULL};
    if (!chain)
        return NULL;
    id_vec **stack = VEC_AT(&context->kernel.stacks, chain);
    if (*stack)
        return *stack;
    struct kernel_frames *frames = &context->joiner->paths->kernel;
    const count_vec *addresses = &context->config->sched_points->chains.items[chain];
    size_t first = 0;
    for (const struct kernel_symbol *symbol;
         first < addresses->count &&
         (symbol = kallsyms_find(&frames->kallsyms, addresses->items[first])) &&
         text_prefix_size(symbol->name, tracing);)
        first++;
    *stack = NEW(id_vec);
    kernel_frames_add(frames, &context->code->map, addresses->items + first,
                      addresses->count - first, *stack);
    return *stack;
}

void kernel_wakes_fini(struct kernel_wakes *wakes)
{
    VEC_EACH(stack, &wakes->stacks) {
        if (*stack)
            vec_fini(*stack);
        free(*stack);
    }
    vec_fini(&wakes->stacks);
    vec_fini(&wakes->threads);
    map_fini(&wakes->by_tid);
    vec_fini(&wakes->told);
    vec_fini(&wakes->free);
}
