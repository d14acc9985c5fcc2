// Turning names and numbers into text for people.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// A copy that is valid UTF-8 and cannot steer a terminal: other bytes become \xNN.
char *text_printable(const char *text);

// The same for a new string, which it takes over.
char *text_into_printable(char *text);

// The number of characters in valid UTF-8.
size_t text_width(const char *text);

// Valid UTF-8 of at most `width` characters, of which the last is an ellipsis if it was cut.
char *text_cut(const char *text, size_t width);

// A word as a shell would need it.
char *text_shell_word(const char *word);

// The size of the first of `prefixes` that begins `text`, or 0. The list ends with NULL.
size_t text_prefix_size(const char *text, const char *const *prefixes);

const char *path_base(const char *path);

static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

// Short results, returned by value so that they can be arguments: `text_count(n).text`.
struct short_text {
    char text[32];
};

enum { DURATION_WIDTH = 10 };

// Writes "  1.430 us", without a NUL. The last digit is cut, not rounded.
void text_put_duration(char to[DURATION_WIDTH], uint64_t ns);

struct short_text text_duration(uint64_t ns); // "1.430 us"
struct short_text text_elapsed(uint64_t ns);  // The same, but from a second on "12.345678 s".
struct short_text text_count(uint64_t count); // "1,234,567"
struct short_text text_size(uint64_t bytes);  // "1.2 MB"
