// Keeps the runtime's own calls into libc out of the trace, where -P or -l would show them.
#pragma once

#include <link.h>

#include "base/thread_state.h"

struct own_calls {
    bool is_outermost;
    uint64_t signal_mask;
    struct frame *top;
    struct ring_writer *writer;
};

struct own_calls own_calls_begin(void);
void own_calls_end(const struct own_calls *calls);

// From here to the end of the block, hooks do nothing, and nothing can be written to the ring.
#define OWN_CALLS                                                                                  \
    __attribute__((cleanup(own_calls_end), unused)) struct own_calls own_calls_ = own_calls_begin()

// dlsym and today's dlvsym are shims in this library. The old dlvsym is the way to libc's own.
void *libc_dlvsym(void *handle, const char *name, const char *version);
__asm__(".symver libc_dlvsym, dlvsym@" ARCH_LIBC_BASE_VERSION);

// libc's own dl_iterate_phdr(). A sanitizer's would crash while that is still looking things up.
void own_iterate_modules(int (*take)(struct dl_phdr_info *, size_t, void *), void *context);
