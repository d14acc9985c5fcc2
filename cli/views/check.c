#include "views/check.h"

#include <fcntl.h>
#include <gnu/libc-version.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/files.h"
#include "base/text.h"
#include "perf/sources.h"
#include "record/shm/clock.h"
#include "record/target/advice.h"
#include "record/target/explain.h"
#include "record/target/preload.h"
#include "record/target/proc.h"
#include "symbols/debug_info.h"
#include "symbols/libraries.h"

static bool check_runtime(struct out *out)
{
    AUTO_FREE char *path = NULL;
    AUTO(error_drop) struct error *error = preload_locate(RUNTIME_NAME, &path);
    out_field(out, "runtime:", "%s", error ? error->message : path);
    return !error;
}

static void check_limit(struct out *out, const char *title, int resource, const char *effect)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        out_field(out, title, "no limit");
    else
        out_field(out, title, "limited to %s, %s", text_size(limit.rlim_cur).text, effect);
}

bool check_machine(struct out *out)
{
    bool has_runtime = check_runtime(out);
    AUTO(error_drop) struct error *no_proc = proc_check();
    if (no_proc)
        out_field(out, "processes:", "%s", no_proc->message);
    struct clock clock;
    clock_init(&clock, false, &(struct session_settings){0});
    out_field(out, "clock:", "%s%s", clock_name(&clock),
              clock.use_cpu_ticks ? "" : " (slower: the kernel does not trust the CPU's counter)");
    AUTO(fd_close) int pidfd = (int)syscall(SYS_pidfd_open, getpid(), 0);
    out_field(out, "kernel:", "%s",
              pidfd >= 0 ? "can follow processes"
                         : "no pidfd_open (Linux 5.3): calls left open by a child end late");
    out_field(out, "libc:", "glibc %s", gnu_get_libc_version());
    check_limit(out, "file size:", RLIMIT_FSIZE, "which bounds the trace and its buffers");
    check_limit(out, "memory:", RLIMIT_AS, "of which the runtime needs about 20 MB");
    AUTO_FREE char *paranoid = file_text("/proc/sys/kernel/perf_event_paranoid");
    out_field(out, "PMU:", "%s",
              pmu_has_cores() ? "has hardware counters" : "none, so software events only");
    out_field(out, "perf events:", "%s%s", paranoid ? "perf_event_paranoid is " : "not available",
              paranoid ? paranoid : "");
    return has_runtime && !no_proc;
}

static char *describe_names(const char *path)
{
    AUTO(binary_drop) struct binary *binary = NULL;
    AUTO(error_drop)
    struct error *error = binary_open(open(path, O_RDONLY | O_CLOEXEC), path, &binary);
    if (error)
        return string_copy("unreadable");
    if (binary_has_source_lines(binary))
        return string_copy("has names and source lines");
    AUTO_FREE char *obstacle = debug_info_obstacle(binary->debug_info);
    if (binary_is_stripped(binary))
        return string_format("stripped, so most functions will show as offsets%s%s",
                             obstacle ? "; " : "", obstacle ? obstacle : "");
    return string_format("has names but no source lines (%s)", obstacle ? obstacle : "add -g");
}

// Returns whether the module calls any hook.
static bool check_module(struct out *out, const char *title, const char *path)
{
    unsigned hooks = inspect_file(path).hooks;
    AUTO_FREE char *flags = inspect_describe_hooks(hooks);
    AUTO_FREE char *names = hooks ? describe_names(path) : NULL;
    if (hooks)
        out_field(out, title, "%s: instrumented with %s; %s", path, flags, names);
    else
        out_field(out, title, "%s: not instrumented", path);
    return hooks != 0;
}

bool check_program(const char *path, struct out *out)
{
    struct inspection inspection = inspect_file(path);
    if (!inspection.is_elf) {
        out_field(out, "program:", "%s: a script, or not a readable ELF file", path);
        out_field(out,
                  "verdict:", "instrumented programs that it runs will be traced; check those");
        return true;
    }
    AUTO_FREE char *obstacle = explain_obstacle(path, &inspection);
    if (obstacle) {
        AUTO_FREE char *ways = advice_ways(path, WAY_PATCH | WAY_LIBCALL);
        out_field(out, "verdict:", "%s%s%s", obstacle, *ways ? ", or use " : "", ways);
        return false;
    }
    bool instrumented = check_module(out, "program:", path);
    AUTO(strings_fini) string_vec found = {0};
    AUTO(strings_fini) string_vec missing = {0};
    libraries_list(path, &(struct library_search){0}, &found, &missing);
    VEC_EACH(library, &found)
        instrumented |= check_module(out, "library:", *library);
    VEC_EACH(library, &missing)
        out_field(out, "library:", "%s: not found", *library);

    AUTO_FREE char *advice = instrumented ? NULL : advice_to_trace(path, 0);
    if (missing.count)
        out_field(out, "verdict:",
                  "it cannot start; install the missing library, or set LD_LIBRARY_PATH");
    else if (instrumented)
        out_field(out, "verdict:", "it can be traced");
    else
        out_field(out, "verdict:", "nothing that it loads at its start is instrumented; %s",
                  advice);
    return instrumented && !missing.count;
}
