#include "record/stuck_threads.h"

#include <inttypes.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/files.h"
#include "base/text.h"
#include "record/attach/image.h"
#include "record/sample/off_cpu.h"
#include "record/sample/stack_names.h"

// Its address, or 0. glibc waits with no deadline for the word to be other than "contended".
static uint64_t find_mutex(pid_t tid)
{
    enum { NUMBER, ADDRESS, OPERATION, VALUE, DEADLINE, WORD_COUNT, CONTENDED = 2 };
    AUTO_FREE char *path = string_format("/proc/%d/syscall", tid);
    AUTO_FREE char *text = file_text(path);
    uint64_t words[WORD_COUNT] = {0};
    char *at = text;
    for (size_t i = 0; text && i < WORD_COUNT; i++)
        words[i] = strtoull(at, &at, 0);
    return words[NUMBER] == SYS_futex && (words[OPERATION] & ~FUTEX_PRIVATE_FLAG) == FUTEX_WAIT &&
                   words[VALUE] == CONTENDED && !words[DEADLINE]
               ? words[ADDRESS]
               : 0;
}

// 0 if the thread is in a followed call after all.
static uint32_t find_path(struct image *image, struct drain_context *context, pid_t tid)
{
    struct call_paths *paths = context->joiner->paths;
    struct stack_sample sample;
    AUTO(vec_fini) byte_vec copy = {0};
    AUTO(namer_fini) struct namer namer;
    namer_init(&namer, context->code);
    if (!off_cpu_read(tid, &sample, &copy))
        return 0;
    struct named_stack stack = {0};
    namer_name_stack(&namer, &image->code, &(trampoline_run_vec){0}, &sample, &stack);
    AUTO(vec_fini) id_vec functions = stack.functions;
    VEC_EACH(frame, &namer.frames) {
        const struct code_module *module = image_module_at(image, frame->address);
        if (module && strcmp(path_base(module->path), RUNTIME_NAME) == 0)
            return 0;
    }
    size_t in_libc = 0;
    while (in_libc < functions.count &&
           call_paths_ownership(paths, functions.items[in_libc]) == OF_LANGUAGE)
        in_libc++;
    uint32_t path = 0;
    for (size_t i = functions.count; i > in_libc; i--)
        path = call_paths_add(paths, path, functions.items[i - 1]);
    return call_paths_add(paths, path, call_paths_call(paths, CALL_pthread_mutex_lock));
}

static char *name_mutex(const struct image *image, uint64_t address)
{
    VEC_EACH(region, &image->code.regions) {
        struct code_module *module = region->module;
        char *name = module->binary
                         ? variables_name(&module->variables, module->binary,
                                          address - region_bias(region), sizeof(pthread_mutex_t))
                         : NULL;
        if (name)
            return name;
    }
    return string_format("at %#" PRIx64, address);
}

static void store(struct process *process, struct image *image, pid_t tid)
{
    struct drain_context *context = process->context.drain;
    struct joiner *joiner = context->joiner;
    uint64_t address = find_mutex(tid);
    pthread_mutex_t mutex;
    if (!address || !image_read(image, address, &mutex, sizeof mutex) ||
        !proc_find_thread(process->pid, mutex.__data.__owner))
        return;
    uint32_t path = find_path(image, context, tid);
    if (!path)
        return;
    struct thread_info info = {.process = process->id, .tid = proc_status_number(tid, "NSpid")};
    const struct thread *thread = process_find_thread(process, info.tid);
    info.id = process_waits_thread(&process->state.waits, joiner, process->id, info.tid);
    AUTO_FREE char *comm = string_format("/proc/%d/comm", tid);
    AUTO_FREE char *thread_name = file_text(comm);
    registry_name_thread(context->registry, &info, thread_name ? thread_name : "");

    AUTO_FREE char *name = name_mutex(image, address);
    struct waiter waiter = {.joiner = joiner, .info = &info, .start_ns = context->clock.first.ns};
    struct open_wait wait = {.kind = WAIT_MUTEX,
                             .flags = WAIT_IS_UNFINISHED,
                             .path = path,
                             .object = object_names_of_text(&joiner->names, WAIT_MUTEX, name),
                             .start_ns =
                                 MAX(waiter.start_ns, thread ? thread->decoder.waiter.time_ns : 0)};
    struct wait_row row = waiter_row(&waiter, &wait, context->clock.latest.ns);
    row.waker =
        process_waits_thread(&process->state.waits, joiner, process->id, mutex.__data.__owner);
    waiter_store(&waiter, row, NULL);
    if (!thread)
        waiter_store(&waiter, waiter_life(&waiter, row.end_ns), NULL);
}

void stuck_threads_store(struct process *process)
{
    AUTO(image_close) struct image image = {0};
    AUTO(error_drop)
    struct error *error = image_open(&image, process->pid, &process->context.drain->code->map);
    AUTO(vec_fini) id_vec tids = error ? (id_vec){0} : proc_threads(process->pid);
    VEC_EACH(tid, &tids)
        store(process, &image, (pid_t)*tid);
}
