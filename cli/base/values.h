// Parsers for option values. Each stores into `field`, whose type is given here.
#pragma once

#include "base/error.h"
#include "base/vec.h"

struct error *parse_flag(const char *text, void *field);     // bool
struct error *parse_string(const char *text, void *field);   // char *, which the options own
struct error *parse_strings(const char *text, void *field);  // string_vec, one more each time
struct error *parse_list(const char *text, void *field);     // string_vec, split at commas
struct error *parse_pids(const char *list, void *field);     // id_vec, likewise, each once
struct error *parse_count(const char *text, void *field);    // uint64_t
struct error *parse_positive(const char *text, void *field); // uint64_t, at least 1
struct error *parse_duration(const char *text, void *field); // uint64_t nanoseconds
struct error *parse_size(const char *text, void *field); // uint64_t bytes; UINT64_MAX for "none"

// A percentage that may be left unset.
struct percentage {
    bool given;
    uint64_t millionths;
};

struct error *parse_percentage(const char *text, void *field); // "0.5" or "0.5%"

// The index of `text` in a NULL-terminated list. Empty words are gaps.
struct error *parse_choice(const char *text, const char *const *words, int *index);

// Reads a decimal such as "1.25" times `scale`, exactly, and moves past it. False on overflow or
// if there is no number.
bool scan_decimal(const char **text, uint64_t scale, uint64_t *value);

// Reads all of `text` as a whole number: decimal, or hexadecimal after "0x".
bool scan_number(const char *text, uint64_t *value);
