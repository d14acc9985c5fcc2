#include "base/error.h"

#include "base/host.h"

struct error error_no_memory = {.message = "out of memory", .status = STATUS_ERROR};

char *message_words(const char *format)
{
    AUTO_FREE char *text = string_copy(format);
    for (const struct term *term = host.terms; term && term->name; term++) {
        for (const char *at; (at = strstr(text, term->name));) {
            AUTO_FREE char *old = TAKE(text);
            text = string_format("%.*s%s%s", (int)(at - old), old, term->text,
                                 at + strlen(term->name));
        }
    }
    return TAKE(text);
}

char *message_format(const char *format, ...)
{
    return WORDED(format);
}

struct error *error_new(const char *format, ...)
{
    AUTO(error_drop) struct error *error = NEW(struct error);
    error->message = WORDED(format);
    error->status = STATUS_ERROR;
    return TAKE(error);
}

struct error *error_errno(const char *format, ...)
{
    const char *cause = strerror(errno);
    AUTO_FREE char *what = WORDED(format);
    return error_new("%s: %s", what, cause);
}

struct error *error_within(struct error *error, const char *format, ...)
{
    if (!error || error == &error_no_memory)
        return error;
    AUTO_FREE char *context = WORDED(format);
    AUTO_FREE char *inner = TAKE(error->message);
    error->message = string_format("%s: %s", context, inner);
    return error;
}

struct error *error_append(struct error *error, const char *words)
{
    AUTO_FREE char *start = TAKE(error->message);
    AUTO_FREE char *end = message_words(words);
    error->message = string_format("%s%s", start, end);
    return error;
}

struct error *error_of_kind(enum error_kind kind, struct error *error)
{
    error->kind = kind;
    return error;
}

void error_free(struct error *error)
{
    if (!error || error == &error_no_memory)
        return;
    free(error->message);
    free(error->choices);
    free(error);
}
