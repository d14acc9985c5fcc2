// How a duration varies from call to call, in memory that does not grow with the calls.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Each power of two is split into 64 buckets, so the middle of one is within 0.8% of all in it.
enum { SPREAD_STEP_BITS = 6, SPREAD_OCTAVES = 64 - SPREAD_STEP_BITS + 1 };

enum { SPREAD_BUCKETS = SPREAD_OCTAVES << SPREAD_STEP_BITS };

// Buckets are numbered through all octaves. The first holds each short duration apart.
static inline unsigned spread_bucket(uint64_t ns)
{
    unsigned shift = 63 - SPREAD_STEP_BITS - __builtin_clzll(ns | 1 << SPREAD_STEP_BITS);
    return (shift << SPREAD_STEP_BITS) + (ns >> shift);
}

uint64_t spread_bucket_start(unsigned bucket);

// A zeroed one is empty.
struct spread {
    uint64_t count;
    uint64_t min_ns;
    uint64_t max_ns;
    unsigned __int128 sum_ns;
    unsigned __int128 sum_of_squares;
    uint64_t **octaves; // Each is made when it is first needed.
};

// Without `with_buckets`, there are no percentiles.
void spread_add(struct spread *spread, uint64_t ns, bool with_buckets);
void spread_merge(struct spread *into, const struct spread *from);
void spread_fini(struct spread *spread);

uint64_t spread_mean_ns(const struct spread *spread);
uint64_t spread_deviation_ns(const struct spread *spread);

// The duration that has `rank` others below it in order.
uint64_t spread_at_rank(const struct spread *spread, uint64_t rank);

// The least duration that this percentage of all do not exceed.
uint64_t spread_percentile_ns(const struct spread *spread, unsigned percent);

// How many durations lie in [2^power, 2^(power + 1)), exactly. Power 0 includes zero.
uint64_t spread_count_in_power(const struct spread *spread, unsigned power);

// Its figures, then each bucket that is not empty and its count, as numbers with blanks between.
char *spread_text(const struct spread *spread);

// Adds one that is given so.
void spread_merge_text(struct spread *into, const char *text);
