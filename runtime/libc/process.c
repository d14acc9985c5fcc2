// The start and end of a process. Hooks work before the one and after the other.

#include "hooks/api.h"
#include "hooks/early.h"
#include "hooks/emit.h"
#include "hooks/thread.h"
#include "libc/real.h"
#include "patch/code.h"
#include "session/connection.h"
#include "session/join.h"

__attribute__((constructor)) static void process_starts(void)
{
    join_read_key();
    reals_resolve();
    thread_watch_exits();
    early_calls_emit();
    if (join_is_wanted_at_once() && connection_open()) {
        api_catch_signals();
        code_adapt();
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
    join_read_key();
    if (join_is_wanted_at_once() && connection_open())
        code_adapt();
}

// A -pg program would start gprof's SIGPROF timer and write gmon.out.
EXPORT void __monstartup(unsigned long low, unsigned long high)
{
    (void)low;
    (void)high;
}

EXPORT void _mcleanup(void)
{
}
