// cmocka, and what the unit tests share.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/error.h"

#define TEST(name) static void name(__attribute__((unused)) void **state)

// Compares a new string, and frees it.
#define assert_made(made, expected)                                                                \
    do {                                                                                           \
        AUTO_FREE char *made_ = (made);                                                            \
        assert_string_equal(made_, expected);                                                      \
    } while (0)

// Checks that a call fails with a message that holds `part`.
#define assert_refused(call, part)                                                                 \
    do {                                                                                           \
        AUTO(error_drop) struct error *refusal_ = (call);                                          \
        assert_non_null(refusal_ ? strstr(refusal_->message, part) : NULL);                        \
    } while (0)

// A number below `limit`, from a sequence that depends on the seed alone.
static inline uint32_t random_below(uint64_t *seed, uint32_t limit)
{
    *seed = *seed * 6364136223846793005ULL + 1442695040888963407ULL;
    return (*seed >> 33) % limit;
}
