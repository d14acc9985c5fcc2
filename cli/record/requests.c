#include "record/requests.h"

#include "base/text.h"
#include "console/say.h"
#include "record/code/callsites.h"
#include "record/code/generated.h"
#include "record/decode/waits.h"

static struct reply reply_with(struct extent extent)
{
    return (struct reply){.offset = extent.offset, .size_bytes = extent.size_bytes};
}

// The thread's id is only its own word, and may be that of a stranger.
static void follow_switches(const struct process *process, struct thread *thread,
                            struct poller *poller)
{
    int fd = waits_follow(
        &thread->decoder,
        process->pidfd >= 0 ? proc_find_thread(process->pid, (pid_t)thread->info.tid) : 0);
    if (fd >= 0)
        poller_add(poller, fd, (struct poller_event){POLLER_PERF_RING, 0});
}

static struct reply answer_callsite(struct code *code, struct code_module *module,
                                    const struct mapping *mapping, const struct request *request)
{
    uint64_t address = request->address - mapping->start + mapping->file_offset;
    uint32_t function = request->callsite.function;
    if (!code->map.keeps_callsites || !module->binary ||
        !binary_code_address(module->binary, address, &address))
        return (struct reply){0};
    uint32_t id =
        callsites_find(&code->map, function, module, address, request->callsite.is_inlined);
    if (id != function)
        fetch_lists_share(&code->fetch_lists, function, id);
    return (struct reply){.id = id};
}

static struct reply note_lost_probe(struct code_map *code_map, const struct code_module *module,
                                    const struct mapping *mapping, uint64_t address)
{
    VEC_EACH(probe, &module->probes) {
        uint64_t in_file = 0;
        if (binary_code_address(module->binary, address - mapping->start + mapping->file_offset,
                                &in_file) &&
            probe->origin == in_file)
            static_probes_note_loss(probe, module->path, REFUSAL_NO_ROOM, code_map->notes);
    }
    return (struct reply){0};
}

static bool may_have_patches(struct patcher *patcher, const struct mapping *mapping)
{
    if (!mapping->inode || patcher_considers(patcher, mapping->path))
        return mapping->inode;
    patcher_pass_over(patcher, mapping->path);
    return patcher_seeks_probes(patcher, mapping->path);
}

// About the modules of a process, and their functions.
static struct reply answer_on_code(struct code *code, struct process *process,
                                   const struct request *request)
{
    struct code_map *code_map = &code->map;
    struct mapping mapping;
    if (!proc_find_mapping(process->maps_fd, request->address, &mapping))
        return (struct reply){0};
    if (request->kind == REQUEST_GENERATED) {
        bool is_generated = generated_has(code_map, process->pid, &mapping, request->address);
        free(mapping.path);
        return (struct reply){.id = is_generated};
    }
    if ((request->kind == REQUEST_RETURN_SITE && !mapping.inode) ||
        (request->kind == REQUEST_CALLSITE &&
         (!mapping.inode || callsites_leave_out(mapping.path)))) {
        free(mapping.path);
        return (struct reply){0};
    }
    if (request->kind == REQUEST_PATCHES && !may_have_patches(&code_map->patcher, &mapping)) {
        free(mapping.path);
        return (struct reply){0};
    }
    struct code_module *module = code_map_module(code_map, process->pid, &mapping);
    if ((request->kind == REQUEST_MODULE ||
         (request->kind == REQUEST_PATCHES && module->probes.count)) &&
        process->context.drain->config->has_values)
        maps_read(&process->state.maps, process->maps_fd);
    free(TAKE(mapping.path));
    if (request->kind == REQUEST_MODULE && process->pidfd >= 0)
        switcher_update_module(&code->switcher, process->pid, module, &mapping);
    if (request->kind == REQUEST_MODULE || request->kind == REQUEST_FUNCTION)
        return code_map_answer(code_map, module, &mapping, request);
    if (request->kind == REQUEST_CALLSITE)
        return answer_callsite(code, module, &mapping, request);
    if (request->kind == REQUEST_NO_ROOM)
        return note_lost_probe(code_map, module, &mapping, request->address);
    struct joiner *joiner = process->context.drain->joiner;
    if (request->kind == REQUEST_RETURN_SITE && joiner)
        return (struct reply){
            .site = call_paths_add_site(joiner->paths, module, &mapping, request->address)};
    if (request->kind == REQUEST_EXECUTABLE)
        process->loaded.count = 0;
    if (!module->binary || !mapping.inode)
        return (struct reply){0};
    if (request->kind == REQUEST_BINDINGS)
        return reply_with(bindings_find(&code->bindings, code_map, module));
    if (request->kind == REQUEST_EXECUTABLE || request->kind == REQUEST_LIBRARY) {
        VEC_PUSH(&process->loaded, module);
        return (struct reply){0};
    }
    return reply_with(request->kind == REQUEST_PATCHES
                          ? module->patches
                          : libcalls_find(&code->libcalls, code_map, &process->loaded, module));
}

static struct reply answer_name(struct code *code, const struct request *request)
{
    enum function_kind kind = request->named.kind;
    AUTO_FREE char *name = string_slice(request->named.text, sizeof request->named.text);
    uint32_t id =
        kind >= FUNCTION_SPAN && kind <= FUNCTION_REAL ? code_map_named(&code->map, kind, name) : 0;
    if (id && kind >= FUNCTION_VALUE)
        fetch_lists_add_number(&code->fetch_lists, &code->map, id);
    return (struct reply){.id = id, .action = code->map.rules.actions.items[id]};
}

static struct reply answer_on_thread(struct process *process, const struct request *request,
                                     struct poller *poller, struct sampler *sampler)
{
    struct drain_context *context = process->context.drain;
    struct thread *thread = process_find_thread(process, request->number);
    if (thread && request->kind == REQUEST_ARC_TABLE) {
        pid_t tid = sampler ? proc_find_thread(process->pid, (pid_t)thread->info.tid) : 0;
        uint32_t id = sampler ? sampler_register(sampler, tid ? (uint32_t)tid : thread->info.tid)
                              : registry_thread_id(context->registry, &thread->info);
        return reply_with(arc_counts_add(&thread->decoder.arc_counts, context->code->map.shm, id,
                                         request->arc_table.bits));
    }
    if (thread && request->kind == REQUEST_RENAME)
        registry_name_thread(context->registry, &thread->info, request->rename.name);
    if (thread && request->kind == REQUEST_SWITCHES && context->config->options.follows_switches)
        follow_switches(process, thread, poller);
    if (sampler && request->kind == REQUEST_TRAMPOLINES)
        sampler_add_trampolines(sampler, process->pid, request->trampolines);
    return (struct reply){0};
}

struct reply requests_answer(struct process *process, const struct request *request,
                             struct poller *poller, struct sampler *sampler)
{
    const struct record_config *config = process->context.drain->config;
    struct code *code = process->context.drain->code;
    if (request->kind == REQUEST_RING) {
        struct extent ring = process_add_ring(process, code->map.shm, request->ring.full);
        log_at(2, "process %d gets a ring of %s", process->pid, text_size(ring.size_bytes).text);
        return reply_with(ring);
    }
    if (request->kind == REQUEST_MODULE || request->kind == REQUEST_FUNCTION ||
        request->kind >= REQUEST_EXECUTABLE) {
        struct reply reply = answer_on_code(code, process, request);
        fetch_lists_check(&code->fetch_lists, &code->map);
        return reply;
    }
    if (request->kind == REQUEST_HOOKS) {
        switcher_answer(&code->switcher, process->pid, request->number);
        return (struct reply){0};
    }
    if (request->kind == REQUEST_NAME)
        return answer_name(code, request);
    if (request->kind == REQUEST_FETCH_LIST) {
        uint32_t place = fetch_lists_answer(&code->fetch_lists, &code->map, request->number);
        return (struct reply){.id = place,
                              .action = place ? code->map.rules.actions.items[request->number] : 0};
    }
    if (request->kind == REQUEST_BREAKPOINT)
        return (struct reply){.start = perf_counters_locate(&config->perf_counters, request->number,
                                                            process->maps_fd)};
    return answer_on_thread(process, request, poller, sampler);
}
