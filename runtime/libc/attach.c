// The start and end of a recording in a process that was running before: see ftrace-c/attach.h.
//
// The runtime is never unloaded, as its stubs may be on any stack. A release instead returns it to
// how it was loaded: all that is not LASTING is zero again.
#include <sys/mman.h>

#include "base/memory.h"
#include "base/sandbox.h"
#include "hooks/stubs.h"
#include "hooks/thread.h"
#include "libc/real.h"
#include "patch/code.h"
#include "session/connection.h"
#include "session/join.h"
#include "session/parts.h"

extern char __bss_start[] INTERNAL;

// The linker gives these to the section of WRAPPER, in the builds that have any.
extern char __start_wrappers[] __attribute__((weak));
extern char __stop_wrappers[] __attribute__((weak));

EXPORT attach_function ftrace_c_attach;
EXPORT release_function ftrace_c_release;

static bool obey_filters(uint64_t offset, uint64_t size_bytes)
{
    const uint64_t *list = part_map(&(struct reply){offset, .size_bytes = size_bytes}, PROT_READ);
    if (!list)
        return !size_bytes;
    for (const uint64_t *at = list + 1; at <= list + *list; at += 1 + *at) {
        struct sock_fprog filter = {*at, (struct sock_filter *)(at + 1)};
        char *entry = memory_map_kept(sandbox_entry_size(sandbox_entry, &filter));
        if (!entry)
            return false;
        sandbox_extend(entry, sandbox_entry, &filter);
        sandbox_entry = entry;
    }
    return true;
}

long ftrace_c_attach(long fd, uint64_t filters_offset, uint64_t filters_bytes)
{
    if (atomic_exchange(&attachment.is_in_use, true))
        return EBUSY;
    connection_closed = true;
    attachment.is_attached = true;
    attachment.stub_pool = (uintptr_t)stub_pool;
    attachment.stub_pool_bytes = STUB_POOL_BYTES;
    attachment.thread_offset = (char *)&this_thread - (char *)__builtin_thread_pointer();
    attachment.thread_bytes = sizeof this_thread;
    attachment.wrappers = (uintptr_t)__start_wrappers;
    attachment.wrappers_bytes = __stop_wrappers - __start_wrappers;
    reals_resolve_globally();
    if (!connection_map(fd) || !obey_filters(filters_offset, filters_bytes) || !stubs_reuse())
        return ENOMEM;
    connection_closed = false;
    if (!connection_open())
        return ESRCH;
    memory_watch_forks();
    code_adapt();
    return 0;
}

static bool replace_with_zeros(char *start, size_t size)
{
    return SYS(mmap, start, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
               -1) == (long)start;
}

void ftrace_c_release(void)
{
    connection_closed = true;
    threads_close_counters();
    if (!replace_with_zeros((char *)&session, sizeof session))
        return;
    char *pages = (char *)whole_pages((uintptr_t)__bss_start);
    struct kept_memory *kept = atomic_exchange(&attachment.kept, NULL);
    attachment.change_count = attachment.made_count = 0;
    __builtin_memset(__bss_start, 0, pages - __bss_start);
    replace_with_zeros(pages, memory_bss_end() - pages);
    memory_give_back(kept);
    attachment.is_in_use = false;
}
