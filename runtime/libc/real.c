#include <dlfcn.h>

#include "libc/real.h"

#include "session/own_calls.h"

// The linker gives these to the section of REAL_LISTED.
extern struct real __start_real_list[] INTERNAL;
extern struct real __stop_real_list[] INTERNAL;

void *real_function(struct real *real)
{
    static void *(*_Atomic libc_dlsym)(void *, const char *);
    if (!real->function) {
        if (!libc_dlsym)
            libc_dlsym = libc_dlvsym(RTLD_NEXT, "dlsym", ARCH_LIBC_BASE_VERSION);
        real->function = libc_dlsym(RTLD_NEXT, real->name);
    }
    return real->function;
}

void reals_resolve(void)
{
    static _Atomic bool is_done;
    if (is_done)
        return;
    OWN_CALLS;

    for (struct real *real = __start_real_list; real < __stop_real_list; real++)
        real_function(real);
    is_done = true;
}
