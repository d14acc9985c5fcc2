#include <dlfcn.h>
#include <sched.h>

#include "libc/shims.h"

#include "counters/counters.h"
#include "hooks/emit.h"
#include "hooks/frames.h"
#include "hooks/stubs.h"
#include "libc/launch.h"
#include "libc/real.h"
#include "patch/code.h"
#include "session/connection.h"

struct shimmed_call {
    const uintptr_t *registers;
    uintptr_t *slot;
    int argument;
};

static uintptr_t argument(const struct shimmed_call *call, int index)
{
    return call->registers[index];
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

static void tell_library(enum request_kind kind, uintptr_t name)
{
    if (name)
        connection_ask_with_text((struct request){.kind = kind},
                                 (const char *[]){(const char *)name, NULL}, NULL);
}

static void before_dlopen(const struct shimmed_call *call)
{
    show_caller(call);
    if (argument(call, call->argument) & RTLD_DEEPBIND)
        tell_library(REQUEST_DEEPBIND, argument(call, call->argument - 1));
}

static void before_dlmopen(const struct shimmed_call *call)
{
    before_dlopen(call);
    if (argument(call, 0) != LM_ID_BASE)
        tell_library(REQUEST_DLMOPEN, argument(call, 1));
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

// Without counters it makes no difference, so the system call is spared.
static void before_exit(const struct shimmed_call *call)
{
    (void)call;
    if (this_thread.counters)
        launch_announce_leaving(false);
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
