#include "base/memory.h"

#include <setjmp.h>
#include <stdio.h>
#include <unwind.h>

#include "base/host.h"

struct guard {
    jmp_buf landing;
    uintptr_t frame;
    struct _Unwind_Exception exception;
};

static _Thread_local struct guard *innermost;

struct error *memory_guard(struct error *(*function)(void *context), void *context)
{
    struct guard *const outer = innermost;
    struct guard guard = {.frame = (uintptr_t)__builtin_frame_address(0)};
    innermost = &guard;
    struct error *volatile error = &error_no_memory;
    if (!setjmp(guard.landing))
        error = function(context);
    innermost = outer;
    return error;
}

// The unwinder asks this before it runs each frame's scope guards.
static _Unwind_Reason_Code stop_at_guard(UNUSED int version, _Unwind_Action actions,
                                         UNUSED _Unwind_Exception_Class class,
                                         UNUSED struct _Unwind_Exception *exception,
                                         struct _Unwind_Context *context, void *opaque)
{
    struct guard *guard = opaque;
    if (actions & _UA_END_OF_STACK || _Unwind_GetCFA(context) > guard->frame)
        longjmp(guard->landing, 1);
    return _URC_NO_REASON;
}

void memory_fail(void)
{
    if (innermost)
        _Unwind_ForcedUnwind(&innermost->exception, stop_at_guard, innermost);
    if (host.out_of_memory)
        host.out_of_memory();
    __builtin_trap();
}

void *checked(void *memory)
{
    if (!memory)
        memory_fail();
    return memory;
}

void *zeroed(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size));
}

void *resized(void *memory, size_t count, size_t size)
{
    return checked(reallocarray(memory, count ? count : 1, size));
}

char *string_copy(const char *text)
{
    return checked(strdup(text));
}

char *string_slice(const char *text, size_t size)
{
    return checked(strndup(text, size));
}

char *string_vformat(const char *format, va_list arguments)
{
    char *text = NULL;
    return checked(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *string_format(const char *format, ...)
{
    return FORMATTED(format);
}
