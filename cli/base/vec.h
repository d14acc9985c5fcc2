// Growable arrays. A zeroed one is empty. Growing moves the items.
#pragma once

#include "base/memory.h"

#define VEC(type)                                                                                  \
    struct {                                                                                       \
        type *items; /* NOLINT(bugprone-macro-parentheses): a type */                              \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

typedef VEC(uint8_t) byte_vec;
typedef VEC(uint32_t) id_vec;
typedef VEC(uint64_t) count_vec;
typedef VEC(char *) string_vec; // Owns its strings.

RETURNS_NONNULL void *vec_grow(void *items, size_t *capacity, size_t needed, size_t item_size);

void *vec_copy(const void *items, size_t count, size_t item_size);

static inline void *vec_reserve(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    return items && needed <= *capacity ? items : vec_grow(items, capacity, needed, item_size);
}

static inline void *vec_resize(void *items, size_t *count, size_t *capacity, size_t wanted,
                               size_t item_size)
{
    items = vec_reserve(items, capacity, wanted, item_size);
    if (wanted > *count)
        memset((char *)items + *count * item_size, 0, (wanted - *count) * item_size);
    *count = wanted;
    return items;
}

#define VEC_ITEM_SIZE(vec) sizeof(__typeof__(*(vec)->items))

// Makes room for `extra` more items.
#define VEC_RESERVE(vec, extra)                                                                    \
    ((vec)->items =                                                                                \
         vec_reserve((vec)->items, &(vec)->capacity, (vec)->count + (extra), VEC_ITEM_SIZE(vec)))

// Sets the count. New items are zeroed.
#define VEC_RESIZE(vec, wanted)                                                                    \
    ((vec)->items =                                                                                \
         vec_resize((vec)->items, &(vec)->count, &(vec)->capacity, wanted, VEC_ITEM_SIZE(vec)))

// The address of an item, growing the array to reach it.
#define VEC_AT(vec, index)                                                                         \
    ((index) < (vec)->count ? &(vec)->items[index] : &VEC_RESIZE(vec, (size_t)(index) + 1)[index])

// The address of a new, zeroed item at the end.
#define VEC_ADD(vec) (VEC_RESIZE(vec, (vec)->count + 1), &VEC_LAST(vec))

#define VEC_PUSH(vec, ...)                                                                         \
    do {                                                                                           \
        __typeof__(*(vec)->items) pushed_ = __VA_ARGS__;                                           \
        VEC_RESERVE(vec, 1);                                                                       \
        (vec)->items[(vec)->count++] = pushed_;                                                    \
    } while (0)

// Makes a VEC, which owns nothing yet, a copy of another.
#define VEC_COPY(vec, from)                                                                        \
    ((vec)->items = vec_copy((from)->items, (from)->count, VEC_ITEM_SIZE(vec)),                    \
     (vec)->capacity = (vec)->count = (from)->count)

// Gives a VEC that was copied by assignment its own items.
#define VEC_UNSHARE(vec) VEC_COPY(vec, vec)

#define VEC_LAST(vec) ((vec)->items[(vec)->count - 1])

// NOLINTBEGIN(bugprone-macro-parentheses): `item` is a declarator
#define VEC_EACH(item, vec)                                                                        \
    for (__auto_type item = (vec)->items; item && item < (vec)->items + (vec)->count; item++)
// NOLINTEND(bugprone-macro-parentheses)

#define VEC_SORT(vec, compare, context)                                                            \
    ((vec)->count > 1 ? qsort_r((vec)->items, (vec)->count, VEC_ITEM_SIZE(vec), compare, context)  \
                      : (void)0)

// Begins a function for VEC_SORT() that needs no context. Its body orders the items `a` and `b`.
#define COMPARATOR(name, type)                                                                     \
    static int name##_items(__typeof__(type) const *a, __typeof__(type) const *b);                 \
    static int name(const void *a, const void *b, __attribute__((unused)) void *context)           \
    {                                                                                              \
        return name##_items(a, b);                                                                 \
    }                                                                                              \
    static int name##_items(__typeof__(type) const *a, __typeof__(type) const *b)

// Binary search: the first index in [low, high) at which `is_before` is false, or `high`. That is
// an expression of `index`, and holds for all indexes before the result.
#define PARTITION_POINT(index, low, high, is_before)                                               \
    ({                                                                                             \
        size_t low_ = (low);                                                                       \
        for (size_t high_ = (high); low_ < high_;) {                                               \
            size_t index = (low_ + high_) / 2; /* NOLINT(bugprone-macro-parentheses): a name */    \
            if (is_before)                                                                         \
                low_ = (index) + 1;                                                                \
            else                                                                                   \
                high_ = (index);                                                                   \
        }                                                                                          \
        low_;                                                                                      \
    })

// Frees any VEC and leaves it empty. Also its scope guard.
void vec_fini(void *vec);

// Appends a formatted string.
PRINTF(2) void strings_add(string_vec *strings, const char *format, ...);
void strings_fini(string_vec *strings);

// The items with `separator` between them.
char *strings_join(const string_vec *strings, const char *separator);

// The non-empty parts of `text` between any of the `separators`.
string_vec strings_split(const char *text, const char *separators);

// Appends the lines of `text`, broken between words.
void strings_wrap(string_vec *lines, const char *text, size_t width);

void bytes_append(byte_vec *bytes, const void *data, size_t size);

// Ends the bytes with a NUL and gives them away.
char *bytes_take_string(byte_vec *bytes);
