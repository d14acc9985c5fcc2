// For --heap: the allocation functions. Only the runtime in heap/ has them, so that no other
// recording pays for them. C++'s `new` comes here through malloc, or else through companions/new.c.
//
// A block is reported after it is got and before it is given back, so the raw events of two threads
// that have one address in turn are in that order in time.
#include <dlfcn.h>
#include <stdarg.h>
#include <sys/mman.h>

#define RUNTIME_DEFINES_ALLOCATORS
#include "libc/real.h"

#include "hooks/emit.h"
#include "libc/companions.h"
#include "session/connection.h"
#include "session/own_calls.h"

// What an allocator itself allocates or maps is what it hands out, and must not count twice.
static __thread __attribute__((tls_model("initial-exec"))) unsigned allocator_depth;
static __thread __attribute__((tls_model("initial-exec"))) size_t allocation_count;

#define ALLOCATOR(call)                                                                            \
    ({                                                                                             \
        ONCE(allocator_depth)++;                                                                   \
        __auto_type result_ = (call);                                                              \
        ONCE(allocator_depth)--;                                                                   \
        result_;                                                                                   \
    })

static void *got(enum raw_kind kind, void *block, size_t size)
{
    allocation_count += kind == RAW_ALLOCATED && block;
    if (block && block != MAP_FAILED && !allocator_depth && thread_attach()) {
        if (settings.use_cpu_ticks) // Another thread may have just freed the block.
            cpu_await_tick();
        emit_value(value_label(0, false, true), size);
        emit(kind, (uintptr_t)block);
    }
    return block;
}

static void *giving_back(void *block)
{
    if (block && !allocator_depth)
        emit(RAW_FREED, (uintptr_t)block);
    return block;
}

size_t ftrace_c_allocation_count(void)
{
    return allocation_count;
}

void *ftrace_c_allocated(void *block, size_t size)
{
    return got(RAW_ALLOCATED, block, size);
}

void *ftrace_c_freeing(void *block)
{
    return giving_back(block);
}

EXPORT void *malloc(size_t size)
{
    return got(RAW_ALLOCATED, ALLOCATOR(REAL(malloc)(size)), size);
}

EXPORT void *calloc(size_t count, size_t size)
{
    return got(RAW_ALLOCATED, ALLOCATOR(REAL(calloc)(count, size)), count * size);
}

EXPORT void *realloc(void *old, size_t size)
{
    giving_back(old);
    void *block = ALLOCATOR(REAL(realloc)(old, size));
    if (old && size && !block && !allocator_depth)
        emit(RAW_NOT_FREED, 0);
    return got(RAW_ALLOCATED, block, size);
}

EXPORT void free(void *block)
{
    REAL(free)(giving_back(block));
}

EXPORT void *memalign(size_t alignment, size_t size)
{
    return got(RAW_ALLOCATED, ALLOCATOR(REAL(memalign)(alignment, size)), size);
}

EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
    return got(RAW_ALLOCATED, ALLOCATOR(REAL(aligned_alloc)(alignment, size)), size);
}

EXPORT int posix_memalign(void **block, size_t alignment, size_t size)
{
    int error = ALLOCATOR(REAL(posix_memalign)(block, alignment, size));
    got(RAW_ALLOCATED, error ? NULL : *block, size);
    return error;
}

EXPORT void *valloc(size_t size)
{
    return got(RAW_ALLOCATED, ALLOCATOR(REAL(valloc)(size)), size);
}

EXPORT void *pvalloc(size_t size)
{
    return got(RAW_ALLOCATED, ALLOCATOR(REAL(pvalloc)(size)), size);
}

// It also maps memory in `new`, in `free`, at its start and in threads of its own.
static bool is_allocator(void *caller)
{
    struct dl_find_object allocator;
    uintptr_t address = ftrace_c_return_address((uintptr_t)caller);
    void *function = REAL(malloc);
    OWN_CALLS;
    return _dl_find_object(function, &allocator) == 0 &&
           address >= (uintptr_t)allocator.dlfo_map_start &&
           address < (uintptr_t)allocator.dlfo_map_end;
}

static void unmapping(void *start, size_t size)
{
    emit_value(value_label(0, false, true), size);
    emit(RAW_UNMAPPED, (uintptr_t)start);
}

EXPORT void *mmap(void *start, size_t size, int protection, int flags, int fd, off_t offset)
{
    void *block = REAL(mmap)(start, size, protection, flags, fd, offset);
    if (block != MAP_FAILED && flags & MAP_FIXED)
        unmapping(block, size);
    return flags & MAP_ANONYMOUS && !is_allocator(__builtin_return_address(0))
               ? got(RAW_MAPPED, block, size)
               : block;
}

EXPORT __typeof__(mmap) mmap64 __attribute__((alias("mmap")));

EXPORT int munmap(void *start, size_t size)
{
    unmapping(start, size);
    return REAL(munmap)(start, size);
}

EXPORT void *mremap(void *start, size_t old_size, size_t size, int flags, ...)
{
    va_list list;
    va_start(list, flags);
    // NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): wrong for a file that is built twice
    void *wanted = flags & MREMAP_FIXED ? va_arg(list, void *) : NULL;
    va_end(list);
    void *block = REAL(mremap)(start, old_size, size, flags, wanted);
    if (block != MAP_FAILED)
        unmapping(start, old_size);
    return got(RAW_REMAPPED, block, size);
}
