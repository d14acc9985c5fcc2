// The libraries that a dynamic program loads at its start, found without running it.
#pragma once

#include <sys/types.h>

#include "base/vec.h"

// How the program is to be run. A zeroed one is as this process would run it.
struct library_search {
    char *const *environment; // Its LD_PRELOAD and LD_LIBRARY_PATH count.
    const char *directory;
    uid_t user; // If this process is root's, the search is made with this user's rights.
    gid_t group;
};

// Those that cannot be found go to `missing`.
void libraries_list(const char *path, const struct library_search *search, string_vec *found,
                    string_vec *missing);

// The CPU time of this process's children that have ended, but for those that made such lists.
struct cpu_time {
    uint64_t user_ns;
    uint64_t system_ns;
} children_cpu_time(void);
