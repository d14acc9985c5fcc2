#include <dlfcn.h>

#include "real.h"

// dlsym and today's dlvsym are shims in this library. The old dlvsym is the way to libc's own.
void *libc_dlvsym(void *handle, const char *name, const char *version);
__asm__(".symver libc_dlvsym, dlvsym@" ARCH_LIBC_BASE_VERSION);

void *real_function(void *_Atomic *cache, const char *name)
{
    static void *(*_Atomic libc_dlsym)(void *, const char *);
    if (!*cache) {
        if (!libc_dlsym)
            libc_dlsym = libc_dlvsym(RTLD_NEXT, "dlsym", ARCH_LIBC_BASE_VERSION);
        *cache = libc_dlsym(RTLD_NEXT, name);
    }
    return *cache;
}
