// One thread's steps by their number, in little memory.
//
// The walker's state is saved every chunk or so on the way forward. A stretch between two such
// points is a page: it is walked again when it is wanted, and only a few are kept.
#pragma once

#include "query/query.h"
#include "query/step.h"

#define NO_STEP UINT64_MAX

struct pages;

struct pages *pages_new(const struct query *query, struct span span);
void pages_free(struct pages *pages);

// NULL past the end. It is valid until the next call of any of these.
const struct step *pages_step(struct pages *pages, uint64_t index);

// How many steps there are. This walks the whole thread once.
uint64_t pages_count(struct pages *pages);

// The first step after `index`, or the last before it, that is no deeper than `depth`; or NO_STEP.
uint64_t pages_find_depth(struct pages *pages, uint64_t index, bool forward, uint32_t depth);

// A step shortly before this time, to search from.
uint64_t pages_before(struct pages *pages, uint64_t time_ns);
