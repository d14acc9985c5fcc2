#include <dlfcn.h>
#include <sched.h>
#include <unistd.h>

#include "libc/shims.h"

#include "counters/counters.h"
#include "hooks/emit.h"
#include "hooks/frames.h"
#include "hooks/stubs.h"
#include "libc/real.h"
#include "patch/code.h"
#include "session/connection.h"
#include "session/join.h"

// Where an exec function takes its environment from, if not from a numbered argument.
enum { ENVIRON = -1, AFTER_NULL = -2 };

struct shimmed_call {
    const uintptr_t *registers;
    uintptr_t *slot;
    int argument;
};

static uintptr_t argument(const struct shimmed_call *call, int index)
{
    return index < CPU_ARGUMENT_REGISTERS ? call->registers[index]
                                          : call->slot[1 + index - CPU_ARGUMENT_REGISTERS];
}

// After a tail call the return address is a stub, and the dl functions would take the runtime for
// their caller. Give them the real address, and end the traced call here.
static void show_caller(const struct shimmed_call *call)
{
    if (stub_contains(*call->slot)) {
        frames_return((uintptr_t)call->slot);
        *call->slot = *stub_destination(*call->slot);
    }
}

// A -pg executable has its own __gmon_start__, so nothing tells of a dlopen. But a lookup nearly
// always comes next.
static void before_dlsym(const struct shimmed_call *call)
{
    show_caller(call);
    code_adapt();
}

static void before_dlopen(const struct shimmed_call *call)
{
    show_caller(call);
    if (argument(call, call->argument) & RTLD_DEEPBIND)
        join_notify(HELLO_DEEPBIND, (const char *)argument(call, call->argument - 1));
}

static void before_dlmopen(const struct shimmed_call *call)
{
    before_dlopen(call);
    if (argument(call, 0) != LM_ID_BASE)
        join_notify(HELLO_NAMESPACE, (const char *)argument(call, 1));
}

// The child borrows this thread's ring and frames while the thread is stopped.
static void before_vfork(const struct shimmed_call *call)
{
    (void)call;
    thread_identify();
}

static void before_clone(const struct shimmed_call *call)
{
    thread_identify();
    if ((argument(call, call->argument) & (CLONE_VM | CLONE_VFORK | CLONE_SETTLS)) != CLONE_VM)
        return;
    this_thread.shared = true; // From now on two CPUs may write to one ring.
    if (thread_attach()) {
        this_thread.writer->limit = 0;
        this_thread.writer->arc_table = 0;
    }
    counters_lose(EXDEV);
}

static char *const *environment_of(const struct shimmed_call *call)
{
    int index = call->argument;
    if (index == ENVIRON)
        return environ;
    if (index == AFTER_NULL) {
        for (index = 1; argument(call, index);)
            index++;
        index++;
    }
    return (char *const *)argument(call, index);
}

static bool preloads_runtime(const char *list)
{
    static const char name[] = "libftrace-c.so";
    for (; list && *list; list++)
        if (same_bytes(list, name, sizeof name - 1))
            return true;
    return false;
}

static void announce_program(const struct shimmed_call *call, const char *program)
{
    char *const *environment = environment_of(call);
    bool followed = environment_find(environment, SESSION_VARIABLE "=") &&
                    preloads_runtime(environment_find(environment, "LD_PRELOAD="));
    join_notify(followed ? HELLO_EXEC : HELLO_ENVIRONMENT_CLEARED, program);
}

// A vfork child does not speak for the process.
static void announce_leaving(bool by_exec)
{
    if (connection_process() && SYS(getpid) == connection_pid())
        emit(RAW_LEAVING, by_exec);
}

// Without counters it makes no difference, and a sandbox may allow no other system call.
static void before_exit(const struct shimmed_call *call)
{
    (void)call;
    if (this_thread.counters)
        announce_leaving(false);
}

static void leave_for(const struct shimmed_call *call, const char *program)
{
    announce_program(call, program);
    announce_leaving(true);
}

static void before_exec(const struct shimmed_call *call)
{
    leave_for(call, (const char *)argument(call, 0));
}

static void before_exec_at(const struct shimmed_call *call)
{
    char *const *argv = (char *const *)argument(call, call->argument - 1);
    leave_for(call, argv ? argv[0] : NULL);
}

static void before_spawn(const struct shimmed_call *call)
{
    announce_program(call, (const char *)argument(call, 1));
}

static void before_shell(const struct shimmed_call *call)
{
    announce_program(call, "/bin/sh");
}

static const struct {
    void (*before)(const struct shimmed_call *);
    int argument;
} shims[] = {
#define SHIM(name, before, argument) {before, argument},
#include "libc/shims.def"
#undef SHIM
};

REAL_LISTED static struct real reals[] = {
#define SHIM(name, before, argument) {#name, NULL},
#include "libc/shims.def"
};

void *shim_before(unsigned index, const uintptr_t *registers, uintptr_t *slot)
{
    emit_counter_values();
    UNCOUNTED;
    reals_resolve(); // A library's constructor may run before the runtime's.
    shims[index].before(&(struct shimmed_call){
        .registers = registers, .slot = slot, .argument = shims[index].argument});
    return reals[index].function;
}
