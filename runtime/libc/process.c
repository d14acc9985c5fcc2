// The start and end of a process. Hooks work before the one and after the other.

#include "hooks/api.h"

#include "base/memory.h"
#include "hooks/early.h"
#include "hooks/emit.h"
#include "hooks/thread.h"
#include "libc/environment.h"
#include "libc/real.h"
#include "patch/code.h"
#include "session/connection.h"
#include "session/own_calls.h"
#include <unistd.h>

static bool joins_at_once(void)
{
    return connection_reach() && settings.joins_at_once && connection_open();
}

static void watch_forks(void)
{
    OWN_CALLS;
    if (connection_reach()) // Without a recorder, the runtime may be unloaded again.
        memory_watch_forks();
}

// The session is mapped now, before the program can give up the rights to reach it. This comes
// before the runtime's other constructors.
__attribute__((constructor(101))) static void process_starts(void)
{
    bool has_joined = joins_at_once();
    environment_restore(environ);
    reals_resolve();
    thread_watch_exits();
    watch_forks();
    early_calls_emit();
    if (has_joined) {
        api_catch_signals();
        code_adapt();
        if (settings.follows_waits) // Its whole life counts.
            thread_attach();
        if (session.hooks_are_off)
            connection_ask((struct request){.kind = REQUEST_HOOKS});
    }
}

__attribute__((destructor)) static void process_ends(void)
{
    emit_counter_values();
    if (connection_process())
        emit(RAW_LEAVING, 0);
}

// Each module's start-up code calls this, if there is one, before its constructors.
EXPORT void __gmon_start__(void);

void __gmon_start__(void)
{
    if (joins_at_once())
        code_adapt();
}

// A -pg program has a __gmon_start__ of its own, which calls this. libc's would start gprof's
// SIGPROF timer, and write gmon.out.
EXPORT void __monstartup(unsigned long low, unsigned long high)
{
    (void)low;
    (void)high;
    if (joins_at_once())
        code_adapt();
}

EXPORT void _mcleanup(void)
{
}
