// Errors are values: a function returns NULL for success, and its caller owns anything else.
// A message names the thing, the cause and, where there is one, the fix.
#pragma once

#include "base/memory.h"

enum { STATUS_ERROR = 2 };

// For a caller that acts on what went wrong. None reads the message to find out.
enum error_kind {
    ERROR_OTHER,
    ERROR_MISTYPED,       // The message suggests a word that is near.
    ERROR_NOT_IN_SUMMARY, // What was asked for cannot go with recording a summary.
};

struct error {
    enum error_kind kind;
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

// These put the host's terms in place of the settings that `format` names; see host.h.
RETURNS_NONNULL char *message_words(const char *format);
RETURNS_NONNULL PRINTF(1) char *message_format(const char *format, ...);
RETURNS_NONNULL PRINTF(1) struct error *error_new(const char *format, ...);

// Appends ": " and the text for errno.
RETURNS_NONNULL PRINTF(1) struct error *error_errno(const char *format, ...);

// Puts context and ": " before the message. NULL stays NULL.
PRINTF(2) struct error *error_within(struct error *error, const char *format, ...);

// Adds to the end of the message.
RETURNS_NONNULL struct error *error_append(struct error *error, const char *words);
RETURNS_NONNULL struct error *error_of_kind(enum error_kind kind, struct error *error);
void error_free(struct error *error);
DEFINE_DROP(error, error_free)

// FORMATTED() for a message.
#define WORDED(format)                                                                             \
    ({                                                                                             \
        AUTO_FREE char *worded = message_words(format);                                            \
        (format) = worded;                                                                         \
        FORMATTED(format);                                                                         \
    })
