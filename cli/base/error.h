// Errors are values: a function returns NULL for success, and its caller owns anything else.
// A message names the thing, the cause and, where there is one, the fix.
#pragma once

#include "base/memory.h"

enum { STATUS_ERROR = 2 };

struct error {
    char *message;
    char *choices; // The words that would have done, with ", " between them; or NULL.
    int status;    // For the process, if the error reaches main.
};

#define TRY(call)                                                                                  \
    do {                                                                                           \
        struct error *error_ = (call);                                                             \
        if (error_)                                                                                \
            return error_;                                                                         \
    } while (0)

RETURNS_NONNULL PRINTF(1) struct error *error_new(const char *format, ...);

// Appends ": " and the text for errno.
RETURNS_NONNULL PRINTF(1) struct error *error_errno(const char *format, ...);

// Puts context and ": " before the message. NULL stays NULL.
PRINTF(2) struct error *error_within(struct error *error, const char *format, ...);

void error_free(struct error *error);
DEFINE_DROP(error, error_free)
