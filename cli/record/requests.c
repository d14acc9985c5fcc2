#include "record/requests.h"

#include <errno.h>

#include "record/decode/waits.h"

static struct extent add_ring(struct processes *processes, struct image *image, uint64_t full)
{
    VEC_EACH(stream, &image->streams)
        if ((*stream)->extent.offset == full)
            return stream_grow(*stream, processes->arena);
    struct stream *stream = full ? NULL : stream_new(processes->arena);
    if (!stream)
        return (struct extent){0};
    VEC_PUSH(&image->streams, stream);
    return stream->extent;
}

// The thread's id is only its own word, and may be that of a stranger.
static void follow_switches(struct processes *processes, const struct image *image,
                            struct task *task)
{
    bool is_known = image->pidfd >= 0 && proc_has_thread(image->pid, (pid_t)task->tid);
    int fd = waits_follow(task, is_known ? 0 : ESRCH);
    if (fd >= 0)
        watch_add(processes->watch, fd, (struct watch_event){WATCH_PERF_RING, 0});
}

// About the modules of an image, and their functions.
static struct reply answer_on_code(struct pipeline *pipeline, struct image *image,
                                   const struct request *request)
{
    struct catalog *catalog = &pipeline->catalog;
    struct mapping mapping;
    if (!proc_find_mapping(image->maps_fd, request->address, &mapping))
        return (struct reply){0};
    if (request->kind == REQUEST_PATCHES &&
        (!mapping.inode || !patcher_considers(&catalog->patcher, mapping.path))) {
        free(mapping.path);
        return (struct reply){0};
    }
    struct code_module *module = catalog_module(catalog, image->pid, &mapping);
    if (request->kind == REQUEST_MODULE && pipeline->probes.extent.size_bytes)
        space_map(&image->commons.space, mapping);
    free(TAKE(mapping.path));
    if (request->kind == REQUEST_MODULE || request->kind == REQUEST_FUNCTION)
        return catalog_answer(catalog, module, &mapping, request);
    if (request->kind == REQUEST_EXECUTABLE)
        image->loaded.count = 0;
    if (!module->binary || !mapping.inode)
        return (struct reply){0};
    if (request->kind == REQUEST_EXECUTABLE || request->kind == REQUEST_LIBRARY) {
        VEC_PUSH(&image->loaded, module);
        return (struct reply){0};
    }
    struct extent found = request->kind == REQUEST_PATCHES
                              ? module->patches
                              : libcalls_find(&pipeline->libcalls, catalog, &image->loaded, module);
    return (struct reply){.offset = found.offset, .size_bytes = found.size_bytes};
}

static struct reply answer_name(struct pipeline *pipeline, const struct request *request)
{
    enum function_kind kind = request->named.kind;
    AUTO(free_pointer) char *name = string_slice(request->named.text, sizeof request->named.text);
    uint32_t id = kind >= FUNCTION_SPAN && kind <= FUNCTION_REAL
                      ? catalog_named(&pipeline->catalog, kind, name)
                      : 0;
    if (id && kind >= FUNCTION_VALUE)
        probes_add_number(&pipeline->probes, &pipeline->catalog, id);
    return (struct reply){.id = id, .action = pipeline->catalog.rules.actions.items[id]};
}

struct reply requests_answer(struct processes *processes, struct image *image,
                             const struct request *request)
{
    if (request->kind == REQUEST_RING) {
        struct extent ring = add_ring(processes, image, request->ring.full);
        return (struct reply){.offset = ring.offset, .size_bytes = ring.size_bytes};
    }
    if (request->kind == REQUEST_MODULE || request->kind == REQUEST_FUNCTION ||
        request->kind >= REQUEST_EXECUTABLE)
        return answer_on_code(processes->pipeline, image, request);
    if (request->kind == REQUEST_NAME)
        return answer_name(processes->pipeline, request);
    if (request->kind == REQUEST_PROBE)
        return (struct reply){.id = probes_answer(&processes->pipeline->probes,
                                                  &processes->pipeline->catalog, request->number)};
    if (request->kind == REQUEST_WATCHED)
        return (struct reply){
            .start = meters_locate(&processes->pipeline->meters, request->number, image->maps_fd)};
    struct task *task = image_find_task(image, request->number);
    if (task && request->kind == REQUEST_TALLY) {
        struct extent table = task_add_tally(task, request->tally.bits);
        return (struct reply){.offset = table.offset, .size_bytes = table.size_bytes};
    }
    if (task && request->kind == REQUEST_RENAME)
        task_set_name(task, request->rename.name);
    if (task && request->kind == REQUEST_SWITCHES && processes->arena->settings.follows_switches)
        follow_switches(processes, image, task);
    return (struct reply){0};
}
