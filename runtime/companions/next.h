// A companion is a small library that defines another library's functions. It is preloaded only
// into programs that link that one, as any other would take its symbols for a sign that it is
// there.
#pragma once

#include <dlfcn.h>

#include "libc/companions.h"

// The other library's definition of a symbol, as a `type`.
#define NEXT(type, symbol)                                                                         \
    ({                                                                                             \
        static void *_Atomic next_;                                                                \
        if (!next_)                                                                                \
            next_ = dlsym(RTLD_NEXT, symbol);                                                      \
        (__typeof__(type))next_;                                                                   \
    })
