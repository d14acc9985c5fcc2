// For --heap: C++'s `new` and `delete`, where a library has its own that do not call malloc, as
// jemalloc, tcmalloc and the sanitizers have.
#include "companions/next.h"

// Those that have fewer parameters ignore the rest. Nothing is left to undo if one throws.
#define NEW(symbol)                                                                                \
    EXPORT void *symbol(size_t size, size_t second, size_t third);                                 \
    void *symbol(size_t size, size_t second, size_t third)                                         \
    {                                                                                              \
        __typeof__(&(symbol)) next = NEXT(&(symbol), #symbol);                                     \
        size_t count = ftrace_c_allocation_count();                                                \
        void *block = next(size, second, third);                                                   \
        return count == ftrace_c_allocation_count() ? ftrace_c_allocated(block, size) : block;     \
    }

// If that goes on to free(), the second report finds no block.
#define DELETE(symbol)                                                                             \
    EXPORT void symbol(void *block, size_t second, size_t third);                                  \
    void symbol(void *block, size_t second, size_t third)                                          \
    {                                                                                              \
        NEXT(&(symbol), #symbol)(ftrace_c_freeing(block), second, third);                          \
    }

// Of one object and of an array; plain, aligned and nothrow; and for `delete`, sized.
#define BOTH(define, one, many, parameters) define(one##parameters) define(many##parameters)

// clang-format off
BOTH(NEW, _Znw, _Zna, m)
BOTH(NEW, _Znw, _Zna, mRKSt9nothrow_t)
BOTH(NEW, _Znw, _Zna, mSt11align_val_t)
BOTH(NEW, _Znw, _Zna, mSt11align_val_tRKSt9nothrow_t)
BOTH(DELETE, _Zdl, _Zda, Pv)
BOTH(DELETE, _Zdl, _Zda, Pvm)
BOTH(DELETE, _Zdl, _Zda, PvRKSt9nothrow_t)
BOTH(DELETE, _Zdl, _Zda, PvSt11align_val_t)
BOTH(DELETE, _Zdl, _Zda, PvmSt11align_val_t)
BOTH(DELETE, _Zdl, _Zda, PvSt11align_val_tRKSt9nothrow_t)
// clang-format on
