#include "record/requests.h"

#include <errno.h>

#include "record/decode/waits.h"

static struct extent add_ring(struct processes *processes, struct process *process, uint64_t full)
{
    VEC_EACH(reader, &process->readers)
        if ((*reader)->extent.offset == full)
            return ring_reader_grow(*reader, processes->shm);
    struct ring_reader *reader = full ? NULL : ring_reader_new(processes->shm);
    if (!reader)
        return (struct extent){0};
    VEC_PUSH(&process->readers, reader);
    return reader->extent;
}

// The thread's id is only its own word, and may be that of a stranger.
static void follow_switches(struct processes *processes, const struct process *process,
                            struct thread *thread)
{
    bool is_known = process->pidfd >= 0 && proc_has_thread(process->pid, (pid_t)thread->tid);
    int fd = waits_follow(thread, is_known ? 0 : ESRCH);
    if (fd >= 0)
        poller_add(processes->poller, fd, (struct poller_event){POLLER_PERF_RING, 0});
}

// About the modules of an image, and their functions.
static struct reply answer_on_code(struct pipeline *pipeline, struct process *process,
                                   const struct request *request)
{
    struct code_map *code_map = &pipeline->code_map;
    struct mapping mapping;
    if (!proc_find_mapping(process->maps_fd, request->address, &mapping))
        return (struct reply){0};
    if (request->kind == REQUEST_PATCHES &&
        (!mapping.inode || !patcher_considers(&code_map->patcher, mapping.path))) {
        free(mapping.path);
        return (struct reply){0};
    }
    struct code_module *module = code_map_module(code_map, process->pid, &mapping);
    if (request->kind == REQUEST_MODULE && pipeline->fetch_lists.extent.size_bytes)
        maps_map(&process->state.maps, mapping);
    free(TAKE(mapping.path));
    if (request->kind == REQUEST_MODULE || request->kind == REQUEST_FUNCTION)
        return code_map_answer(code_map, module, &mapping, request);
    if (request->kind == REQUEST_EXECUTABLE)
        process->loaded.count = 0;
    if (!module->binary || !mapping.inode)
        return (struct reply){0};
    if (request->kind == REQUEST_EXECUTABLE || request->kind == REQUEST_LIBRARY) {
        VEC_PUSH(&process->loaded, module);
        return (struct reply){0};
    }
    struct extent found =
        request->kind == REQUEST_PATCHES
            ? module->patches
            : libcalls_find(&pipeline->libcalls, code_map, &process->loaded, module);
    return (struct reply){.offset = found.offset, .size_bytes = found.size_bytes};
}

static struct reply answer_name(struct pipeline *pipeline, const struct request *request)
{
    enum function_kind kind = request->named.kind;
    AUTO(free_pointer) char *name = string_slice(request->named.text, sizeof request->named.text);
    uint32_t id = kind >= FUNCTION_SPAN && kind <= FUNCTION_REAL
                      ? code_map_named(&pipeline->code_map, kind, name)
                      : 0;
    if (id && kind >= FUNCTION_VALUE)
        fetch_lists_add_number(&pipeline->fetch_lists, &pipeline->code_map, id);
    return (struct reply){.id = id, .action = pipeline->code_map.rules.actions.items[id]};
}

struct reply requests_answer(struct processes *processes, struct process *process,
                             const struct request *request)
{
    if (request->kind == REQUEST_RING) {
        struct extent ring = add_ring(processes, process, request->ring.full);
        return (struct reply){.offset = ring.offset, .size_bytes = ring.size_bytes};
    }
    if (request->kind == REQUEST_MODULE || request->kind == REQUEST_FUNCTION ||
        request->kind >= REQUEST_EXECUTABLE)
        return answer_on_code(processes->pipeline, process, request);
    if (request->kind == REQUEST_NAME)
        return answer_name(processes->pipeline, request);
    if (request->kind == REQUEST_FETCH_LIST)
        return (struct reply){.id = fetch_lists_answer(&processes->pipeline->fetch_lists,
                                                       &processes->pipeline->code_map,
                                                       request->number)};
    if (request->kind == REQUEST_BREAKPOINT)
        return (struct reply){.start = perf_counters_locate(&processes->pipeline->perf_counters,
                                                            request->number, process->maps_fd)};
    struct thread *thread = process_find_thread(process, request->number);
    if (thread && request->kind == REQUEST_ARC_TABLE) {
        struct extent table = thread_add_arc_table(thread, request->arc_table.bits);
        return (struct reply){.offset = table.offset, .size_bytes = table.size_bytes};
    }
    if (thread && request->kind == REQUEST_RENAME)
        thread_set_name(thread, request->rename.name);
    if (thread && request->kind == REQUEST_SWITCHES && processes->shm->settings.follows_switches)
        follow_switches(processes, process, thread);
    return (struct reply){0};
}
