#include "record/target/running.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>

#include "base/files.h"
#include "base/text.h"
#include "record/target/explain.h"
#include "record/target/proc.h"

static struct inspection inspect_executable(pid_t pid)
{
    AUTO_FREE char *path = string_format("/proc/%d/exe", proc_live_thread(pid));
    AUTO(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct inspection inspection = inspect_program(proc_live_thread(pid), fd);
    inspection.is_privileged = false; // That is the loader's concern only when a program starts.
    return inspection;
}

struct error *running_find(struct program *program, pid_t pid)
{
    pid_t leader = (pid_t)proc_status_number(pid, "Tgid");
    if (!leader || proc_has_ended(proc_live_thread(pid)))
        return error_new("there is no process %d; 'pgrep NAME' finds one's id", pid);
    if (leader != pid)
        return error_new("%d is a thread of process %d; give that", pid, leader);
    if (pid == getpid())
        return error_new("process %d is the recorder itself", pid);
    AUTO_FREE char *link = string_format("/proc/%d/exe", proc_live_thread(pid));
    char text[PATH_MAX];
    ssize_t size = readlink(link, text, sizeof text);
    if (size < 0 && errno == ENOENT)
        return error_new("process %d is a thread of the kernel, and runs no program", pid);
    if (size < 0)
        return error_new("process %d is another user's, or has privileges or has given some up; "
                         "attach as root, with CAP_SYS_PTRACE",
                         pid);
    struct mapping mapping;
    mapping_set_path(&mapping, string_slice(text, size));
    *program = (struct program){.path = mapping.path, .inspection = inspect_executable(pid)};
    return NULL;
}

struct error *running_check_access(pid_t pid)
{
    AUTO(vec_fini) id_vec tids = proc_threads(pid);
    VEC_EACH(tid, &tids) {
        uint32_t tracer = proc_status_number((pid_t)*tid, "TracerPid");
        if (tracer)
            return error_new("process %u is debugging or tracing it; end that first", tracer);
    }
    AUTO_FREE char *path = string_format("/proc/%d/mem", proc_live_thread(pid));
    AUTO(fd_close) int fd = open(path, O_RDWR | O_CLOEXEC); // It takes the same right as ptrace.
    AUTO_FREE char *scope = file_text("/proc/sys/kernel/yama/ptrace_scope");
    if (fd >= 0)
        return NULL;
    if (scope && *scope == '3')
        return error_new("kernel.yama.ptrace_scope is 3, which forbids ptrace until a reboot");
    if (scope && *scope != '0')
        return error_new(
            "kernel.yama.ptrace_scope is %s; attach as root, or set it to 0 with sysctl", scope);
    return error_new("the system forbids ptrace on it; attach as root, with CAP_SYS_PTRACE");
}

struct search {
    int memory_fd;
    byte_vec runtime; // The start of its file, which has its build id.
    bool has_session;
    bool is_recorded;
    bool has_runtime_file; // And not a copy in memory.
    bool has_other_runtime;
};

static bool look_at(const struct mapping *mapping, void *opaque)
{
    struct search *search = opaque;
    uint8_t start[LEAST_PAGE_BYTES];
    if (mapping->file_offset ||
        (!mapping_is_session(mapping) && strcmp(path_base(mapping->path), RUNTIME_NAME) != 0) ||
        pread(search->memory_fd, start, sizeof start, (off_t)mapping->start) != sizeof start)
        return false;
    uint32_t recorder = 0;
    memcpy(&recorder, start + offsetof(struct session, recorder), sizeof recorder);
    if (mapping_is_session(mapping)) {
        search->has_session = true;
        search->is_recorded |= !(recorder & FUTEX_OWNER_DIED);
    } else {
        search->has_runtime_file |= !strstr(mapping->path, "memfd:");
        search->has_other_runtime |= search->runtime.count < sizeof start ||
                                     memcmp(start, search->runtime.items, sizeof start) != 0;
    }
    return false;
}

struct error *running_check_program(pid_t pid, const char *runtime)
{
    AUTO(program_fini) struct program program = {0};
    TRY(running_find(&program, pid));
    AUTO_FREE char *obstacle = explain_obstacle(program.path, &program.inspection);
    if (obstacle)
        return error_new("%s", obstacle);
    AUTO_FREE char *path = string_format("/proc/%d/mem", proc_live_thread(pid));
    AUTO(fd_close) int memory_fd = open(path, O_RDONLY | O_CLOEXEC);
    AUTO(fd_close) int maps_fd = proc_open_maps(proc_live_thread(pid));
    struct search search = {.memory_fd = memory_fd};
    error_free(file_read(runtime, LEAST_PAGE_BYTES, &search.runtime));
    proc_search_maps(maps_fd, look_at, &search, &(struct mapping){0});
    vec_fini(&search.runtime);
    if (search.is_recorded)
        return error_new(
            "a recording of it is under way; end that first, or steer it with 'ftrace-c ctl'");
    if (search.has_other_runtime || (search.has_session && search.has_runtime_file))
        return error_new(
            "it was started under ftrace-c, or attached to by another version; restart it");
    return NULL;
}

static bool has_hooks(const struct mapping *mapping, void *pid)
{
    AUTO(fd_close) int fd = mapping->is_code ? proc_open_mapped(*(pid_t *)pid, mapping) : -1;
    return fd >= 0 && inspect_program(*(pid_t *)pid, fd).hooks;
}

bool running_has_hooks(pid_t pid)
{
    pid = proc_live_thread(pid);
    AUTO(fd_close) int maps_fd = proc_open_maps(pid);
    struct mapping found = {0};
    bool has_any = proc_search_maps(maps_fd, has_hooks, &pid, &found);
    free(found.path);
    return has_any;
}
