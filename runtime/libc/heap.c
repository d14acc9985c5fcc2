// For --heap: the allocation functions. Only the runtime in heap/ has them, so that no other
// recording pays for them. C++'s `new` comes here through malloc.
//
// A block is reported after it is got and before it is given back, so the raw events of two threads
// that have one address in turn are in that order in time.
#include <stdarg.h>
#include <sys/mman.h>

#define RUNTIME_DEFINES_ALLOCATORS
#include "libc/real.h"

#include "hooks/emit.h"

static void *got(enum raw_kind kind, void *block, size_t size)
{
    if (block && block != MAP_FAILED && thread_attach()) {
        cpu_ticks_ordered();
        emit_value(value_label(0, false, true), size);
        emit(kind, (uintptr_t)block);
    }
    return block;
}

static void *giving_back(void *block)
{
    if (block)
        emit(RAW_FREED, (uintptr_t)block);
    return block;
}

EXPORT void *malloc(size_t size)
{
    return got(RAW_ALLOCATED, REAL(malloc)(size), size);
}

EXPORT void *calloc(size_t count, size_t size)
{
    return got(RAW_ALLOCATED, REAL(calloc)(count, size), count * size);
}

EXPORT void *realloc(void *old, size_t size)
{
    void *block = REAL(realloc)(giving_back(old), size);
    if (old && size && !block)
        emit(RAW_NOT_FREED, 0);
    return got(RAW_ALLOCATED, block, size);
}

EXPORT void free(void *block)
{
    REAL(free)(giving_back(block));
}

EXPORT void *memalign(size_t alignment, size_t size)
{
    return got(RAW_ALLOCATED, REAL(memalign)(alignment, size), size);
}

EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
    return got(RAW_ALLOCATED, REAL(aligned_alloc)(alignment, size), size);
}

EXPORT int posix_memalign(void **block, size_t alignment, size_t size)
{
    int error = REAL(posix_memalign)(block, alignment, size);
    got(RAW_ALLOCATED, error ? NULL : *block, size);
    return error;
}

EXPORT void *valloc(size_t size)
{
    return got(RAW_ALLOCATED, REAL(valloc)(size), size);
}

EXPORT void *pvalloc(size_t size)
{
    return got(RAW_ALLOCATED, REAL(pvalloc)(size), size);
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
    return flags & MAP_ANONYMOUS ? got(RAW_MAPPED, block, size) : block;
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
    void *wanted = flags & MREMAP_FIXED ? va_arg(list, void *) : NULL;
    va_end(list);
    void *block = REAL(mremap)(start, old_size, size, flags, wanted);
    if (block != MAP_FAILED)
        unmapping(start, old_size);
    return got(RAW_REMAPPED, block, size);
}
