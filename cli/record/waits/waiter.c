#include "record/waits/waiter.h"

#include <string.h>

void joiner_init(struct joiner *joiner, struct call_paths *paths, struct registry *registry,
                 struct wait_log *log, const count_vec *toggles_ns)
{
    *joiner = (struct joiner){.paths = paths,
                              .names.paths = paths,
                              .registry = registry,
                              .log = log,
                              .toggles_ns = toggles_ns};
}

void joiner_fini(struct joiner *joiner)
{

    object_names_fini(&joiner->names);
    objects_fini(&joiner->shared);
    objects_fini(&joiner->channels);
    map_fini(&joiner->pairs.peers);
}

uint32_t process_waits_thread(struct process_waits *process, const struct joiner *joiner,
                              uint32_t process_id, uint32_t tid)
{
    if (tid && !map_get(&process->threads, tid)) {
        uint32_t id = registry_thread_id(joiner->registry,
                                         &(struct thread_info){.process = process_id, .tid = tid});
        map_put(&process->threads, tid, id);
        map_put(&process->unseen, tid, id);
    }
    return map_get(&process->threads, tid);
}

void process_waits_fini(struct process_waits *process)
{
    objects_fini(&process->objects);
    map_fini(&process->threads);
    map_fini(&process->unseen);
}

void waiter_init(struct waiter *waiter, struct joiner *joiner, struct process_waits *process,
                 struct thread_info *info)
{
    *waiter = (struct waiter){.joiner = joiner, .process = process, .info = info};
    info->id = map_get(&process->unseen, info->tid);
    if (info->id)
        map_remove(&process->unseen, info->tid);
    map_put(&process->threads, info->tid, registry_thread_id(joiner->registry, info));
}

void waiter_fini(struct waiter *waiter)
{
    vec_fini(&waiter->open);
}

uint32_t waiter_at(struct waiter *waiter, uint32_t path)
{
    const struct path_node *nodes = waiter->joiner->paths->nodes.items;
    if (!nodes[waiter->root].outermost && nodes[path].outermost)
        waiter->root = nodes[path].outermost;
    return path;
}

static uint32_t add_kernel_stack(struct call_paths *paths, uint32_t path, const id_vec *stack)
{
    for (size_t i = stack ? stack->count : 0; i-- > 0;)
        path = call_paths_add(paths, path, stack->items[i]);
    return path;
}

static struct wait_row row_between(const struct waiter *waiter, enum wait_kind kind,
                                   uint64_t start_ns, uint64_t end_ns, uint64_t paused_ns)
{
    uint64_t whole_ns = end_ns - MIN(start_ns, end_ns);
    paused_ns = MIN(paused_ns, whole_ns);
    return (struct wait_row){.thread = waiter->info->id,
                             .kind = kind,
                             .flags = waiter->has_states ? WAIT_HAS_STATES : 0,
                             .end_ns = end_ns,
                             .wait_ns = whole_ns - paused_ns,
                             .paused_ns = paused_ns,
                             .count = 1,
                             .max_ns = whole_ns - paused_ns};
}

struct wait_row waiter_row(const struct waiter *waiter, const struct open_wait *wait,
                           uint64_t end_ns)
{
    struct wait_row row = row_between(waiter, wait->kind, wait->start_ns, end_ns,
                                      waiter->paused_ns - wait->paused_ns);
    row.flags |= wait->flags;
    row.object = wait->object;
    row.path = add_kernel_stack(waiter->joiner->paths, wait->path, wait->longest.kernel_stack);
    row.blocked_ns = MIN(wait->blocked_ns, row.wait_ns);
    return row;
}

struct wait_row waiter_life(const struct waiter *waiter, uint64_t end_ns)
{
    struct wait_row row =
        row_between(waiter, WAIT_LIFE, waiter->start_ns, end_ns, waiter->paused_ns);
    row.path = waiter->root;
    return row;
}

// A wait that toggles cut up is one for each part.
void waiter_store(const struct waiter *waiter, struct wait_row row, wait_row_vec *list)
{
    struct joiner *joiner = waiter->joiner;
    const count_vec *toggles = joiner->toggles_ns;
    if (row.kind != WAIT_LIFE &&
        !path_verdict_keeps(&joiner->paths->nodes.items[row.path].verdict, row.wait_ns))
        return;
    uint64_t start_ns = wait_start_ns(&row);
    size_t next = PARTITION_POINT(i, 0, toggles->count, toggles->items[i] <= start_ns);
    for (next += next % 2; next <= toggles->count; next += 2) {
        struct wait_row part = row;
        if (!wait_row_clip(&part, next ? toggles->items[next - 1] : 0,
                           next < toggles->count ? toggles->items[next] : UINT64_MAX))
            return;
        part.path = call_paths_trace_id(joiner->paths, row.path);
        part.waker_path = call_paths_trace_id(joiner->paths, row.waker_path);
        if (list)
            VEC_PUSH(list, part);
        else
            wait_log_add(joiner->log, &part);
    }
}

// What the kernel was at: a page fault, or a system call. 0 if its stack does not say.
static uint32_t name_cause(struct joiner *joiner, const id_vec *stack)
{
    for (size_t i = 0; stack && i < stack->count; i++) {
        const char *name = joiner->paths->code_map->functions.items[stack->items[i]].symbol;
        const char *call = strncmp(name, "__", 2) == 0 ? strstr(name, "_sys_") : NULL;
        if (call || strcmp(name, "handle_mm_fault") == 0)
            return object_names_of_text(&joiner->names, WAIT_OTHER,
                                        call ? call + strlen("_sys_") : "page fault");
    }
    return 0;
}

struct wait_row waiter_block_row(const struct waiter *waiter, const struct block *block,
                                 uint32_t hooked)
{
    struct joiner *joiner = waiter->joiner;
    struct wait_row row = row_between(waiter, block->is_preempted ? WAIT_READY : WAIT_OTHER,
                                      block->start_ns, block->end_ns, 0);
    row.path = hooked ? hooked : call_paths_add_unknown(joiner->paths, waiter->root);
    if (block->is_preempted)
        return row;
    row.flags |= block->is_uninterruptible ? 0 : WAIT_MAY_BE_IDLE;
    row.object = name_cause(joiner, block->kernel_stack);
    row.path = add_kernel_stack(joiner->paths, row.path, block->kernel_stack);
    row.blocked_ns = row.wait_ns;
    wait_row_set_waker(&row, block->woken.wake);
    return row;
}

void waiter_block(struct waiter *waiter, const struct block *block, uint32_t hooked)
{
    struct open_wait *wait = waiter->open.count ? &VEC_LAST(&waiter->open) : NULL;
    if (!wait || block->is_preempted) {
        waiter_store(waiter, waiter_block_row(waiter, block, wait ? wait->path : hooked), NULL);
        return;
    }
    wait->blocked_ns += block->end_ns - block->start_ns;
    if (block->end_ns - block->start_ns > wait->longest.end_ns - wait->longest.start_ns)
        wait->longest = *block;
    // A condition is woken once more, for its mutex.
    if (wait->kind != WAIT_CONDITION || wait->woken.key != wait->key ||
        block->woken.key == wait->key)
        wait->woken = block->woken;
}
