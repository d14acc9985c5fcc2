// The filter options, and what they say about each function. Recording and reading share them.
#pragma once

#include <ftrace-c/scope.h>

#include "base/values.h"
#include "trace/records.h"

// The functions that there are, for what a pattern cannot tell from one of them. It may be zeroed.
struct catalog {
    string_vec (*symbols)(const void *context); // So far. They are borrowed, and may be NULL.
    string_vec (*modules)(const void *context); // Their paths, as new strings.
    bool (*is_inlined)(const void *context, const char *name); // Everywhere, so it has no symbol.
    const void *context;
};

struct filter_options {
    string_vec include;
    string_vec exclude;
    string_vec hide;
    string_vec goals;
    string_vec locations;
    string_vec triggers;
    string_vec conditions;
    bool no_libcall;
    bool no_std;
    bool no_events;
    bool callsites;     // No filter, but recording and reading share it too.
    bool are_applied;   // By the recorder, so only what they say about the display is left.
    uint64_t max_depth; // 0 for no limit.
    uint64_t min_time_ns;
    uint64_t min_size_bytes;
    int match;    // An enum match_mode.
    int demangle; // An enum demangle_mode.
    struct catalog catalog;
};

// These append what would be typed: for a setting such as "{include}", and for all the patterns.
void setting_describe(const char *setting, const char *text, string_vec *parts);
void filter_options_describe_patterns(const struct filter_options *options, string_vec *parts);

struct selector;

// Borrows the patterns.
struct error *selector_new(const struct filter_options *options, struct selector **out);

// For bare patterns, read as `options` say. Their matches get ACTION_INCLUDE. Borrows the texts.
struct error *selector_new_for(const struct filter_options *options, char *const *patterns,
                               size_t count, struct selector **out);

// Lets the name "f" match "f.isra.0" too.
void selector_match_clones(struct selector *selector);

void selector_free(struct selector *selector);
DEFINE_DROP(selector, selector_free)

// A set of enum action. Any of the function's aliases selects it. Its `file` matters only with -L.
unsigned selector_action(struct selector *selector, const struct function_record *function,
                         const char *module_path);

// Whether any pattern is for that module, or for all.
bool selector_may_match(const struct selector *selector, const char *module_path);

// Appends a sentence for each pattern that has matched nothing so far.
void selector_warnings(const struct selector *selector, string_vec *sentences);

// The first of those sentences, as an error.
struct error *selector_require_match(const struct selector *selector);
