// Figures that are worked out from several counters, which are known by their roles.
#pragma once

#include "trace/records.h"

// One weighted sum of counters, divided by another.
struct ratio {
    char *key;
    char *title;
    int64_t above[LIMIT_COUNTERS];
    int64_t below[LIMIT_COUNTERS];
    bool is_share;
};

typedef VEC(struct ratio) ratio_vec;

// All that these counters make. Their strings are printable.
ratio_vec ratios_find(const struct counter_record *counters, size_t count);
void ratios_fini(ratio_vec *ratios);

// False if a count that it needs is UINT64_MAX, or if there is nothing to divide by.
bool ratio_parts(const struct ratio *ratio, const uint64_t *counts, uint64_t *above,
                 uint64_t *below);

// The generic event that this one is divided by to make a ratio, with its modifiers; or NULL.
char *ratios_base_role(const char *role);
