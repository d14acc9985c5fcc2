#include <fcntl.h>
#include <linux/mount.h>
#include <sys/syscall.h>

#include "base/files.h"
#include "base/text.h"
#include "perf/sources.h"

// Where tracefs is not mounted, root can have a private mount that leaves the system as it is.
static int open_events(void)
{
    static const char *const places[] = {"/sys/kernel/tracing/events",
                                         "/sys/kernel/debug/tracing/events"};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        int fd = open(places[i], O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (fd >= 0)
            return fd;
    }
    AUTO(fd_close) int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
    if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) != 0)
        return -1;
    AUTO(fd_close) int root = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);
    return root < 0 ? -1 : openat(root, "events", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

struct error *tracepoint_find(const char *name, struct event_spec *event)
{
    // Others may add an amount, as sched:sched_stat_runtime does.
    static const char *const counting_by_one[] = {
        "syscalls:", "raw_syscalls:",      "exceptions:",          "signal:", "kmem:",
        "filemap:",  "sched:sched_switch", "sched:sched_process_", NULL};
    static const char *const seen_from_user_mode[] = {"syscalls:", NULL};

    const char *colon = strchr(name, ':');
    if (!colon || colon == name || strchr(colon + 1, ':') || strpbrk(name, "=."))
        return NULL;
    if (strpbrk(name, "*?"))
        return error_new("wildcards are not supported; name each tracepoint, which 'ftrace-c list' "
                         "shows");
    AUTO(fd_close) int events = open_events();
    AUTO_FREE char *path =
        string_format("/proc/self/fd/%d/%.*s/%s/id", events, (int)(colon - name), name, colon + 1);
    AUTO_FREE char *id = events >= 0 ? file_text(path) : NULL;
    if (!id && (events < 0 || errno == EACCES))
        return error_new("if this is a tracepoint, it needs access to /sys/kernel/tracing; run as "
                         "root");
    if (!id)
        return NULL;
    VEC_PUSH(&event->attrs, {.type = PERF_TYPE_TRACEPOINT, .config = strtoull(id, NULL, 10)});
    event->adds_one = text_prefix_size(name, counting_by_one) > 0;
    event->in_kernel_only = text_prefix_size(name, seen_from_user_mode) == 0;
    return NULL;
}

char *tracepoint_format(const char *name)
{
    AUTO(fd_close) int events = open_events();
    AUTO_FREE char *path = string_format("/proc/self/fd/%d/%s/format", events, name);
    return events >= 0 ? file_text(path) : NULL;
}

void tracepoint_list(struct event_lister lister)
{
    AUTO(fd_close) int events = open_events();
    AUTO(strings_fini) string_vec systems = directory_entries(events, ".");
    VEC_EACH(system, &systems) {
        AUTO(strings_fini) string_vec points = directory_entries(events, *system);
        VEC_EACH(point, &points) {
            AUTO_FREE char *id = string_format("%s/%s/id", *system, *point);
            AUTO_FREE char *name = string_format("%s:%s", *system, *point);
            if (faccessat(events, id, R_OK, 0) == 0)
                lister.offer(lister.context, name, "tracepoint", "Times the kernel passed it");
        }
    }
}
