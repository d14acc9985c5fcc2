// One wait, or a sum of like ones, as the file holds it.
#pragma once

#include <ftrace-c/format.h>

#include "base/map.h"
#include "trace/wire.h"

// In the order of the file. Ids are 0 where they are not known.
struct wait_row {
    // Waits that have these in common can be summed.
    uint64_t thread;
    uint64_t kind;  // An enum wait_kind.
    uint64_t flags; // A set of enum wait_flag.
    uint64_t object;
    uint64_t path;  // It ends with the followed call, and any frames in the kernel.
    uint64_t waker; // A thread. If a wait for a lock has failed or is unfinished, its holder.
    uint64_t waker_path;

    uint64_t end_ns;
    uint64_t wait_ns;   // Without the tracer's pauses,
    uint64_t paused_ns; // which these are.
    uint64_t lead_ns;   // From the wake to the end.
    uint64_t hold_ns;
    uint64_t bytes;
    uint64_t blocked_ns; // With WAIT_HAS_STATES.
    uint64_t errors;
    uint64_t inferred;
    uint64_t count; // 0 if it only names one more holder of a lock.
    uint64_t max_ns;
};

typedef VEC(struct wait_row) wait_row_vec;

enum { WAIT_KEY_BYTES = offsetof(struct wait_row, end_ns) };

static inline uint64_t wait_start_ns(const struct wait_row *row)
{
    return row->end_ns - MIN(row->wait_ns + row->paused_ns, row->end_ns);
}

static inline bool wait_is_for_lock(uint64_t kind)
{
    return kind == WAIT_MUTEX || kind == WAIT_RWLOCK;
}

// Leaves of a wait what lies in a range of time. False if nothing does.
bool wait_row_clip(struct wait_row *row, uint64_t from_ns, uint64_t to_ns);

// Adds the figures, and leaves the rest.
void wait_row_add(struct wait_row *sum, const struct wait_row *row);

// Rows with one key, added up. A zeroed one is empty.
struct wait_sums {
    wait_row_vec rows;
    struct map by_hash; // To an index in `rows`, plus one.
};

// The sum that has this row's key, or NULL.
struct wait_row *wait_sums_find(const struct wait_sums *sums, const struct wait_row *row);
struct wait_row *wait_sums_add(struct wait_sums *sums, const struct wait_row *row);
void wait_sums_fini(struct wait_sums *sums);

// `previous_ns` is the end of the row before, or 0 for a chunk's first. Both update it.
void wait_row_put(byte_vec *bytes, const struct wait_row *row, uint64_t *previous_ns);
void wait_row_get(struct cursor *cursor, struct wait_row *row, uint64_t *previous_ns);

// What a followed call has for its result among the events.
struct wait_result {
    int64_t value; // Or minus an errno.
    uint64_t waker;
    uint64_t waker_path;
    uint64_t wake_ns;
    uint64_t hold_ns;
    uint64_t is_inferred;
};

void wait_result_put(byte_vec *bytes, const struct wait_result *result);
struct wait_result wait_result_get(const byte_vec *bytes);

// They end with NULL, before WAIT_READY.
extern const char *const wait_kind_names[];

// A wait is told by the innermost function on its path that ranks highest.
enum ownership { OF_LANGUAGE, OF_SYSTEM, OF_PROGRAM };

// `name` is demangled, or NULL.
enum ownership ownership_of(const char *name, const char *module_path);
