// The source that a page has of each function, or why it has none.
#pragma once

#include "analysis/profile.h"

struct excerpt {
    string_vec lines;
    bool is_stale;
    char *lack; // Printable.
};

struct excerpts {
    VEC(struct excerpt) all; // By function.
    char *remark;            // On those that lack source, unless that has become a warning.
};

// Zero `excerpts` first. The hottest functions come first, as there may not be room for all.
void excerpts_read(struct excerpts *excerpts, struct query *query, const struct profile *profile,
                   uint64_t room_bytes);
void excerpts_fini(struct excerpts *excerpts);
