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
struct location {
    enum { NOWHERE, IN_MEMORY } kind;
    uintptr_t *address;
    uintptr_t more[2];
};
enum { IP = CPU_DWARF_RETURN, SP = CPU_DWARF_SP };

#define LOCAL(name) "_UL" CPU_MACHINE "_" name
#define GENERIC(name) "_U" CPU_MACHINE "_" name

struct library {
    int (*step)(struct cursor *cursor);
    int (*get)(struct cursor *cursor, int number, uintptr_t *value);
    int (*set)(struct cursor *cursor, int number, uintptr_t value);
    int (*locate)(struct cursor *cursor, int number, struct location *location);
};

#define LIBRARY(NAMED)                                                                             \
    (struct library)                                                                               \
    {                                                                                              \
        .step = NEXT((struct library){0}.step, NAMED("step")),                                     \
        .get = NEXT((struct library){0}.get, NAMED("get_reg")),                                    \
        .set = NEXT((struct library){0}.set, NAMED("set_reg")),                                    \
        .locate = NEXT((struct library){0}.locate, NAMED("get_save_loc"))                          \
    }

static struct library local_library(void)
{
    return LIBRARY(LOCAL);
}

// Where the frame that the cursor has just left has its return address, or NULL.
static uintptr_t *find_link(struct library library, struct cursor *cursor)
{
    struct location location = {0};
    uintptr_t sp = 0;
    if (CPU_HAS_LINK_REGISTER)
        return !library.locate(cursor, IP, &location) && location.kind == IN_MEMORY
                   ? location.address
                   : NULL;
    return library.get(cursor, SP, &sp) ? NULL : (uintptr_t *)sp - 1;
}

static int step(struct library library, struct cursor *cursor)
{
    int result = library.step(cursor);
    uintptr_t ip = 0;
    if (result <= 0 || library.get(cursor, IP, &ip) || ftrace_c_return_address(ip) == ip)
        return result;
    uintptr_t *link = find_link(library, cursor);
    uintptr_t held = link ? *link : 0;
    if (cpu_unsigned_address(held) == ip) {
        library.set(cursor, IP, ftrace_c_return_address(ip));
        *link = held; // That has written to it too.
    }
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
