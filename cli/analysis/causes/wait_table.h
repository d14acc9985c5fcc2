// Waits added up by what was waited for, by whom, and who ended that.
#pragma once

#include "query/waits.h"

enum wait_key { KEY_OBJECT = 1, KEY_WAITER = 2, KEY_WAKER = 4, KEY_KIND = 8 };

struct wait_group {
    struct wait_row sum; // Its two paths are functions. What is not among the keys is 0.
    uint64_t idle_ns;    // Of waits that may have been for work to come.
    uint64_t unfinished;
    uint64_t uncontended; // Of its object, in the whole run.
};

static inline bool wait_group_may_be_idle(const struct wait_group *group)
{
    return group->idle_ns > group->sum.wait_ns / 2;
}

struct wait_table {
    unsigned keys;
    VEC(struct wait_group)
    groups; // Those that may be idle are last. Apart from that, the longest first.
    uint64_t uncontended;
};

// By object alone, and with no filter, it also has the locks that were never waited for.
void wait_table_init(struct wait_table *table, const struct query *query, unsigned keys);
void wait_table_fini(struct wait_table *table);
