// How a duration varies from call to call, in memory that does not grow with the calls.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Each power of two is split into 64 buckets, so the middle of one is within 0.8% of all in it.
enum { HISTOGRAM_STEP_BITS = 6, HISTOGRAM_OCTAVES = 64 - HISTOGRAM_STEP_BITS + 1 };

enum { HISTOGRAM_BUCKETS = HISTOGRAM_OCTAVES << HISTOGRAM_STEP_BITS };

// Buckets are numbered through all octaves. The first holds each short duration apart.
static inline unsigned histogram_bucket(uint64_t ns)
{
    unsigned shift = 63 - HISTOGRAM_STEP_BITS - __builtin_clzll(ns | 1 << HISTOGRAM_STEP_BITS);
    return (shift << HISTOGRAM_STEP_BITS) + (ns >> shift);
}

uint64_t histogram_bucket_start(unsigned bucket);

// A zeroed one is empty.
struct histogram {
    uint64_t count;
    uint64_t min_ns;
    uint64_t max_ns;
    unsigned __int128 sum_ns;
    unsigned __int128 sum_of_squares;
    uint64_t **octaves; // Each is made when it is first needed.
};

// Without `with_buckets`, there are no percentiles.
void histogram_add(struct histogram *histogram, uint64_t ns, bool with_buckets);
void histogram_merge(struct histogram *into, const struct histogram *from);
void histogram_fini(struct histogram *histogram);

uint64_t histogram_mean_ns(const struct histogram *histogram);
uint64_t histogram_deviation_ns(const struct histogram *histogram);

// The duration that has `rank` others below it in order.
uint64_t histogram_at_rank(const struct histogram *histogram, uint64_t rank);

// The least duration that this percentage of all do not exceed.
uint64_t histogram_percentile_ns(const struct histogram *histogram, unsigned percent);

// How many durations lie in [2^power, 2^(power + 1)), exactly. Power 0 includes zero.
uint64_t histogram_count_in_power(const struct histogram *histogram, unsigned power);

// Its figures, then each bucket that is not empty and its count, as numbers with blanks between.
char *histogram_text(const struct histogram *histogram);

// Adds one that is given so.
void histogram_merge_text(struct histogram *into, const char *text);
