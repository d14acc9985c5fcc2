// Leads libunwind.so.8 past stubs.
//
// It takes a frame's CFA for its caller's stack pointer, and a stub's must be one word off that
// (see pool.S), so it would go astray. Here a cursor that arrives at a stub is moved on at once.
#include <ucontext.h>

#include "companions/next.h"

// From libunwind.h, which cannot be installed together with LLVM's.
struct cursor {
    uintptr_t opaque[ARCH_LIBUNWIND_CURSOR_WORDS];
};
enum { IP = CPU_DWARF_RETURN, SP = CPU_DWARF_SP };

#define LOCAL(name) "_UL" CPU_MACHINE "_" name
#define GENERIC(name) "_U" CPU_MACHINE "_" name

struct library {
    int (*step)(struct cursor *cursor);
    int (*get)(struct cursor *cursor, int number, uintptr_t *value);
    int (*set)(struct cursor *cursor, int number, uintptr_t value);
};

#define LIBRARY(NAMED)                                                                             \
    (struct library)                                                                               \
    {                                                                                              \
        .step = NEXT((struct library){0}.step, NAMED("step")),                                     \
        .get = NEXT((struct library){0}.get, NAMED("get_reg")),                                    \
        .set = NEXT((struct library){0}.set, NAMED("set_reg"))                                     \
    }

static struct library local_library(void)
{
    return LIBRARY(LOCAL);
}

static int step(struct library library, struct cursor *cursor)
{
    int result = library.step(cursor);
    uintptr_t ip = 0;
    uintptr_t sp = 0;
    if (result <= 0 || library.get(cursor, IP, &ip) || ftrace_c_return_address(ip) == ip ||
        library.get(cursor, SP, &sp) || ((uintptr_t *)sp)[-1] != ip)
        return result;
    library.set(cursor, IP, ftrace_c_return_address(ip));
    ((uintptr_t *)sp)[-1] = ip; // That has written to the slot too.
    return result;
}

EXPORT int local_step(struct cursor *cursor) __asm__(LOCAL("step"));
int local_step(struct cursor *cursor)
{
    return step(local_library(), cursor);
}

EXPORT int generic_step(struct cursor *cursor) __asm__(GENERIC("step"));
int generic_step(struct cursor *cursor)
{
    return step(LIBRARY(GENERIC), cursor);
}

EXPORT int unw_backtrace(void **addresses, int size);
int unw_backtrace(void **addresses, int size)
{
    struct library library = local_library();
    ucontext_t context;
    struct cursor cursor;
    NEXT(int (*)(ucontext_t *), ARCH_LIBUNWIND_GETCONTEXT)(&context);
    if (NEXT(int (*)(struct cursor *, ucontext_t *), LOCAL("init_local"))(&cursor, &context) < 0)
        return 0;
    int count = 0;
    uintptr_t ip = 0;
    while (count < size && step(library, &cursor) > 0 && !library.get(&cursor, IP, &ip))
        addresses[count++] = (void *)ip;
    return count;
}

// libunwind has this name for it too, which comes before libc's.
EXPORT __typeof__(unw_backtrace) backtrace __attribute__((alias("unw_backtrace")));

// A first walk may be in a signal handler or an allocator, where a lookup is not safe.
__attribute__((constructor)) static void look_up(void)
{
    unw_backtrace(NULL, 0);
}
