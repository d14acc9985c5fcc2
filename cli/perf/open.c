#include "perf/open.h"

#include <linux/hw_breakpoint.h>
#include <sys/syscall.h>

#include "base/files.h"

enum { PARANOID_KERNEL = 1, PARANOID_USER = 2 };

static int open_event(const struct perf_event_attr *attr, pid_t tid, int cpu, int leader)
{
    struct perf_event_attr sized = *attr;
    sized.size = sizeof sized;
    return (int)syscall(SYS_perf_event_open, &sized, tid, cpu, leader, PERF_FLAG_FD_CLOEXEC);
}

int perf_open(const struct perf_event_attr *attr, pid_t tid, int leader)
{
    return open_event(attr, tid, -1, leader);
}

int perf_open_on(const struct perf_event_attr *attr, pid_t tid, int cpu)
{
    return open_event(attr, tid, cpu, -1);
}

int perf_open_led(const struct perf_event_attr *attr, const struct event_spec *event, pid_t tid,
                  int *leader)
{
    AUTO(event_fini) struct event_spec slots = {0};
    AUTO(fd_close) int own = -1;
    leader = leader ? leader : &own;
    if (event->is_derived)
        error_free(pmu_find("slots", &slots));
    if (!slots.attrs.count || slots.attrs.items->type != attr->type)
        return perf_open(attr, tid, -1);
    struct perf_event_attr first = *attr;
    first.config = slots.attrs.items->config;
    if (*leader < 0)
        *leader = perf_open(&first, tid, -1);
    return *leader < 0 ? -1 : perf_open(attr, tid, *leader);
}

struct error *perf_denial(int level, const char *alternative, bool *is_paranoid)
{
    AUTO_FREE char *paranoid = file_text("/proc/sys/kernel/perf_event_paranoid");
    *is_paranoid = paranoid && strtol(paranoid, NULL, 10) > level && geteuid() != 0;
    if (!*is_paranoid)
        return error_new(
            "the system forbids perf_event_open; in a container, allow that call or add "
            "CAP_PERFMON%s",
            alternative);
    return error_new(
        "perf_event_paranoid is %s; run 'sysctl kernel.perf_event_paranoid=%d' as root%s", paranoid,
        level, alternative);
}

static bool is_denied(int cause)
{
    return cause == EACCES || cause == EPERM;
}

static struct error *explain(struct event_spec *event, const struct perf_event_attr *attr,
                             int cause)
{
    if (event->uses_pmc && !pmu_has_cores() && cause != ENOSYS)
        return error_new("this machine has no hardware counters (no PMU), as is usual in a virtual "
                         "one; software events work, such as task-clock and page-faults");
    if (is_denied(cause) && attr->exclude_kernel)
        return perf_denial(PARANOID_USER, "", &event->is_denied);
    if (is_denied(cause))
        return perf_denial(PARANOID_KERNEL,
                           event->in_kernel_only ? "; --sched shows context switches without that"
                                                 : ", or count user mode only, with :u",
                           &event->is_denied);
    if (cause == ENOSYS)
        return error_new("this kernel has no perf events");
    if (attr->type == PERF_TYPE_BREAKPOINT && attr->bp_type == HW_BREAKPOINT_R)
        return error_new("this CPU cannot watch reads alone; use :rw");
    if (attr->type == PERF_TYPE_BREAKPOINT && cause == EINVAL)
        return error_new(
            "the address must be a multiple of the size; give a smaller one, as in /1");
    if (event->uses_pmc)
        return error_new("this CPU does not count it (%s); 'ftrace-c list' shows what it does",
                         strerror(cause));
    return error_new("the kernel does not count it for one thread, or with these modifiers (%s); "
                     "'ftrace-c list' shows what it does",
                     strerror(cause));
}

// Gives a descriptor, or -1 and perhaps an error that says more than errno.
static int try_part(struct event_spec *event, struct perf_event_attr *attr, bool *narrowed,
                    struct error **error)
{
    struct perf_event_attr tried = *attr;
    tried.disabled = true;
    if (event->variable && !tried.bp_len)
        tried.bp_len = 1;
    int fd = perf_open_led(&tried, event, 0, NULL);
    if (fd < 0 && is_denied(errno) && !event->has_privileges && !event->in_kernel_only) {
        tried.exclude_kernel = tried.exclude_hv = true;
        fd = perf_open_led(&tried, event, 0, NULL);
        // Its PMU may be unable to tell the modes apart.
        if (fd < 0 && errno == EINVAL && !event->uses_pmc && !event->adds_one)
            *error = perf_denial(PARANOID_KERNEL, "", &event->is_denied);
        attr->exclude_kernel = attr->exclude_hv = *narrowed = true;
    }
    return fd;
}

struct error *perf_try_event(struct event_spec *event, bool *narrowed, id_vec *fds)
{
    const struct perf_event_attr first = *event->attrs.items;
    bool is_hybrid = event->attrs.count > 1;
    for (size_t i = 0; i < event->attrs.count;) {
        struct perf_event_attr *attr = &event->attrs.items[i];
        struct error *error = NULL;
        int fd = try_part(event, attr, narrowed, &error);
        TRY(error);
        if (fd < 0 && is_hybrid && event->attrs.count == 1) // No type of core has it.
            *attr = first;
        if (fd < 0 && (is_denied(errno) || event->attrs.count == 1))
            return explain(event, attr, errno);
        if (fd < 0) { // That type of core lacks it.
            memmove(attr, attr + 1, (--event->attrs.count - i) * sizeof *attr);
            event->on_some_cores = true;
            continue;
        }
        if (event->uses_pmc || attr->type == PERF_TYPE_BREAKPOINT) // These hold a register.
            close(fd);
        else
            VEC_PUSH(fds, fd);
        i++;
    }
    return NULL;
}

struct error *perf_explain_thread(pid_t tid)
{
    if (errno == EMFILE)
        return error_new(
            "each thread takes descriptors, and there are too few; raise 'ulimit -Hn'");
    return errno == ESRCH
               ? NULL
               : error_errno("cannot open a perf event on thread %d, which takes its owner or root",
                             tid);
}

void perf_close_all(id_vec *fds)
{
    VEC_EACH(fd, fds)
        close((int)*fd);
    vec_fini(fds);
}
