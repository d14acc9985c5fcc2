#include "record/attach/attach.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <time.h>

#include "base/files.h"
#include "base/monotonic.h"
#include "base/text.h"
#include "console/say.h"
#include "record/attach/changes.h"
#include "record/attach/loading.h"
#include "record/attach/release.h"
#include "record/target/running.h"
#include "symbols/imports.h"

struct error *attach_check(pid_t pid, const char *runtime)
{
    AUTO(vec_fini) count_vec filters = {0};
    TRY(running_check_access(pid));
    TRY(running_check_program(pid, runtime));
    return loading_rehearse(pid, runtime, &filters);
}

// The address of the runtime's struct attachment, or 0 if none is attached.
static uint64_t find_attachment(struct image *image)
{
    const struct region *runtime = image_find_module(image, RUNTIME_NAME);
    uint64_t address = runtime ? region_export(runtime, "ftrace_c_attachment") : 0;
    struct attachment it = {0};
    if (!address || !image_read(image, address, &it, sizeof it) || !it.is_attached)
        return 0;
    image->stub_pool = it.stub_pool;
    image->stub_pool_bytes = it.stub_pool_bytes;
    image->wrappers = (struct symbol){it.wrappers, .size_bytes = it.wrappers_bytes};
    return address;
}

static struct error *write_changes(struct attacher *attacher, struct image *image,
                                   enum direction direction, size_t *left_count)
{
    AUTO(hold_end) struct hold hold = {0};
    TRY(hold_begin(&hold, image, attacher->chore, &attacher->longest_ns));
    return changes_write(image, &hold, find_attachment(image), direction, left_count);
}

static uint64_t highest_seccomp_level(pid_t pid)
{
    uint64_t level = 0;
    AUTO(vec_fini) id_vec tids = proc_threads(pid);
    VEC_EACH(tid, &tids)
        level = MAX(level, proc_seccomp_level((pid_t)*tid));
    return level;
}

// Even a stop makes a thread call restart_syscall, which a filter that is not known may forbid.
static struct error *clear_up(struct attacher *attacher, struct image *image)
{
    enum { TRIES = 20, PAUSE_NS = 5000000 };
    uint64_t address = find_attachment(image);
    struct attachment attachment = {0};
    bool is_released = !address || !image_read(image, address, &attachment, sizeof attachment) ||
                       !attachment.is_in_use;

    for (long i = 0; i < TRIES && !is_released; i++) {
        if (highest_seccomp_level(image->pid) > attachment.seccomp_level)
            return error_new("it has taken a seccomp filter since, which might kill it if it were "
                             "stopped; its hooks stay, but do nothing");
        size_t left_count = 0;
        TRY(write_changes(attacher, image, UNDO, &left_count));
        log_at(2, "attach: the changes are undone");
        nanosleep(&(struct timespec){.tv_nsec = i * PAUSE_NS}, NULL);
        image_refresh(image);
        if (!left_count)
            TRY(release_runtime(image, address, attacher->chore, &attacher->longest_ns,
                                &is_released));
    }
    return is_released ? NULL
                       : error_new("a thread stays inside the runtime, as in a call of system() "
                                   "that has not ended; its memory is freed by the next attach");
}

// A call of the loader would free the text that dlerror() is yet to give.
static struct error *join(struct attacher *attacher, struct borrowed *thread,
                          const int fds[SENT_FD_COUNT], struct extent filters)
{
    struct image *image = thread->image;
    const struct region *libc = image_find_module(image, "libc.so");
    uint64_t dlerror = region_export(libc, "dlerror");
    uint64_t message_place = thread->errno_place - region_export(libc, "errno") +
                             region_export(libc, "__libc_dlerror_result");
    uint64_t message = 0;
    bool has_message =
        exports_find(libc->module->binary, "__libc_dlerror_result", &(GElf_Sym){0}) &&
        image_read(image, message_place, &message, sizeof message) && message &&
        image_write(image, message_place, &(uint64_t){0}, sizeof message);

    struct error *error = image_find_module(image, RUNTIME_NAME)
                              ? NULL
                              : loading_open(thread, fds[RUNTIME_FD], attacher->runtime);
    log_at(2, "attach: the runtime is loaded");
    image_refresh(image);
    const struct region *runtime = image_find_module(image, RUNTIME_NAME);
    uint64_t level = highest_seccomp_level(image->pid);
    if (runtime)
        image_write(image,
                    region_export(runtime, "ftrace_c_attachment") +
                        offsetof(struct attachment, seccomp_level),
                    &level, sizeof level);
    int64_t cause = error || !runtime
                        ? -1
                        : BORROW_CALL(thread, region_export(runtime, "ftrace_c_attach"),
                                      fds[SESSION_FD], filters.offset, filters.size_bytes);
    log_at(2, "attach: the runtime has joined");
    for (int i = 0; i < 2; i++) // The second frees what the first has given.
        BORROW_CALL(thread, dlerror, 0);
    if (has_message)
        image_write(image, message_place, &message, sizeof message);
    return error || !cause ? error
                           : error_new("the runtime could not start in it (%s)",
                                       strerror(cause < 0 ? ESRCH : (int)cause));
}

static struct error *prepare(struct attacher *attacher, struct image *image)
{
    struct shm *shm = attacher->code->map.shm;
    AUTO(vec_fini) count_vec filters = {0};
    image->seccomp_level = proc_seccomp_level(proc_live_thread(image->pid));
    TRY(loading_rehearse(image->pid, attacher->runtime, &filters));
    struct extent list = shm_put_list(shm, filters.items, filters.count, sizeof *filters.items);
    AUTO(fd_close) int runtime = -1;
    TRY(loading_copy_runtime(attacher->runtime, &runtime));

    struct tracee found;
    TRY(borrow_find_thread(image, attacher->chore, &found));
    uint64_t start_ns = monotonic_ns();
    AUTO(borrow_end) struct borrowed thread;
    TRY(borrow_begin(&thread, image, attacher->chore, &found));
    log_at(2, "attach: thread %d is borrowed", found.tid);
    int fds[] = {-1, -1};
    struct error *error = loading_send(&thread, (int[]){shm->fd, runtime}, fds);
    log_at(2, "attach: the descriptors are sent");
    error = error ? error : join(attacher, &thread, fds, list);
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        if (fds[i] >= 0)
            BORROW_CALL(&thread, thread.system_call, SYS_close, fds[i]);
    attacher->longest_ns = MAX(attacher->longest_ns, monotonic_ns() - start_ns);
    return error;
}

// Does beforehand what the runtime is going to ask for, while a thread waits.
static struct error *study(struct attacher *attacher, struct image *image)
{
    struct code *code = attacher->code;
    const struct region *libc = image_find_module(image, "libc.so");
    if (!libc || !libc->module->binary)
        return error_new("its libc cannot be read, as after an upgrade; attach as root");
    if (image_find_module(image, "libunwind.so.8") && !(code->map.common_action & ACTION_COUNT_ARC))
        return error_new("it uses libunwind, which cannot pass a hooked return; use --count, or "
                         "start it under record");
    enum libcall_mode libcalls = code->map.shm->settings.libcalls;
    VEC_EACH(region, &image->code.regions) {
        struct code_module *module = region->module;
        bindings_find(&code->bindings, &code->map, module);
        if (libcalls && module->binary) // The executable is mapped lowest.
            libcalls_study(&code->libcalls, module,
                           libcalls == LIBCALLS_ALL || region == image->code.regions.items);
    }
    code_map_module(&code->map, image->pid, &(struct mapping){.path = "/memfd:/" RUNTIME_NAME});
    return NULL;
}

struct error *attach(struct attacher *attacher, pid_t pid)
{
    AUTO(image_close) struct image image = {0};
    TRY(running_check_program(pid, attacher->runtime)); // It may have been stopped for long.
    TRY(image_open(&image, pid, &attacher->code->map));
    TRY(study(attacher, &image));
    TRY(clear_up(attacher, &image));
    attacher->preparing = pid;
    TRY(prepare(attacher, &image));
    // A recorder that was killed may have left some hooks off.
    switcher_restore(&attacher->code->switcher, pid);
    size_t left_count = 0;
    TRY(write_changes(attacher, &image, MAKE, &left_count));
    log_at(2, "attach: the changes are made");
    attacher->preparing = 0;
    attacher->code->map.shm->session->lost[RUNTIME_LOST_PATCHES] += left_count;
    switcher_answer(&attacher->code->switcher, pid, HOOKS_AS_DUE);
    return NULL;
}

void attach_follow(struct attacher *attacher, pid_t pid)
{
    if (pid == attacher->preparing)
        return;
    AUTO(image_close) struct image image = {0};
    AUTO(error_drop) struct error *error = image_open(&image, pid, &attacher->code->map);
    if (!error)
        error = changes_write(&image, NULL, find_attachment(&image), MAKE, &(size_t){0});
}

struct error *detach(struct attacher *attacher, pid_t pid)
{
    AUTO(image_close) struct image image = {0};
    TRY(image_open(&image, pid, &attacher->code->map));
    if (find_attachment(&image))
        switcher_restore(&attacher->code->switcher, pid);
    return clear_up(attacher, &image);
}
