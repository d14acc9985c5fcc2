// Finds the functions that the runtime's own definitions hide.
#pragma once

#include "runtime.h"

// The next definition of `name`, looked up once and kept in `cache`. Not for hooks: it calls libc.
void *real_function(void *_Atomic *cache, const char *name);

// The same for a name that is known here, with its type.
#define REAL(name)                                                                                 \
    ({                                                                                             \
        static void *_Atomic cache_;                                                               \
        (__typeof__(&(name)))real_function(&cache_, #name);                                        \
    })
