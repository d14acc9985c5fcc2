#include "base/error.h"

#include <errno.h>
#include <string.h>

struct error *error_new(const char *format, ...)
{
    struct error *error = NEW(struct error);
    error->message = FORMATTED(format);
    error->status = STATUS_ERROR;
    return error;
}

struct error *error_errno(const char *format, ...)
{
    const char *cause = strerror(errno);
    AUTO(free_pointer) char *what = FORMATTED(format);
    return error_new("%s: %s", what, cause);
}

struct error *error_within(struct error *error, const char *format, ...)
{
    if (!error)
        return NULL;
    AUTO(free_pointer) char *context = FORMATTED(format);
    AUTO(free_pointer) char *inner = error->message;
    error->message = string_format("%s: %s", context, inner);
    return error;
}

void error_free(struct error *error)
{
    if (!error)
        return;
    free(error->message);
    free(error->choices);
    free(error);
}
