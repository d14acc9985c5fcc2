// One thread's steps by their number, in little memory.
//
// The walker's state is saved every chunk or so on the way forward. A stretch between two such
// points is a segment: it is walked again when it is wanted, and only a few are kept.
#pragma once

#include "query/query.h"
#include "query/step.h"

#define NO_STEP UINT64_MAX

struct step_cache;

struct step_cache *step_cache_new(const struct query *query, struct chunk_range range);
void step_cache_free(struct step_cache *cache);

// NULL past the end. It is valid until the next call of any of these.
const struct step *step_cache_at(struct step_cache *cache, uint64_t index);

// Prepares for a look at the steps near a time. If a walk would take more than `most_ops` to get
// there, the cache goes by the trace's index and starts afresh. A closing step may then have
// COUNT_UNKNOWN for its time, as the walk did not see its call begin. Time 0 undoes all that, and
// makes the first step number 0 again. True if the steps have new numbers.
bool step_cache_jump(struct step_cache *cache, uint64_t time_ns, uint64_t most_ops);

// The number after the last step's. This walks the rest of the thread once.
uint64_t step_cache_count(struct step_cache *cache);

// The first step after `index`, or the last before it, that is no deeper than `depth`; or NO_STEP.
uint64_t step_cache_find_depth(struct step_cache *cache, uint64_t index, bool forward,
                               uint32_t depth);

// A step shortly before this time, to search from.
uint64_t step_cache_before(struct step_cache *cache, uint64_t time_ns);
