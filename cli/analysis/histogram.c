#include "analysis/histogram.h"

#include <inttypes.h>
#include <math.h>

#include "base/vec.h"

enum { STEPS = 1 << HISTOGRAM_STEP_BITS };

// Octave 0 holds the durations below STEPS, one in each bucket.
static unsigned step_shift(unsigned octave)
{
    return octave ? octave - 1 : 0;
}

static uint64_t bucket_start(unsigned octave, unsigned step)
{
    return (uint64_t)(octave ? STEPS + step : step) << step_shift(octave);
}

uint64_t histogram_bucket_start(unsigned bucket)
{
    return bucket_start(bucket / STEPS, bucket % STEPS);
}

static uint64_t *buckets_of(struct histogram *histogram, unsigned octave)
{
    if (!histogram->octaves)
        histogram->octaves = NEW_ARRAY(uint64_t *, HISTOGRAM_OCTAVES);
    if (!histogram->octaves[octave])
        histogram->octaves[octave] = NEW_ARRAY(uint64_t, STEPS);
    return histogram->octaves[octave];
}

static bool has_octave(const struct histogram *histogram, unsigned octave)
{
    return histogram->octaves && histogram->octaves[octave];
}

void histogram_add(struct histogram *histogram, uint64_t ns, bool with_buckets)
{
    histogram->min_ns = histogram->count++ ? MIN(histogram->min_ns, ns) : ns;
    histogram->max_ns = MAX(histogram->max_ns, ns);
    histogram->sum_ns += ns;
    histogram->sum_of_squares += (unsigned __int128)ns * ns;
    if (with_buckets)
        buckets_of(histogram, histogram_bucket(ns) / STEPS)[histogram_bucket(ns) % STEPS]++;
}

void histogram_merge(struct histogram *into, const struct histogram *from)
{
    if (!from->count)
        return;
    into->min_ns = into->count ? MIN(into->min_ns, from->min_ns) : from->min_ns;
    into->max_ns = MAX(into->max_ns, from->max_ns);
    into->sum_ns += from->sum_ns;
    into->sum_of_squares += from->sum_of_squares;
    into->count += from->count;
    for (unsigned octave = 0; octave < HISTOGRAM_OCTAVES; octave++)
        for (unsigned step = 0; step < STEPS && has_octave(from, octave); step++)
            buckets_of(into, octave)[step] += from->octaves[octave][step];
}

void histogram_fini(struct histogram *histogram)
{
    for (unsigned octave = 0; histogram->octaves && octave < HISTOGRAM_OCTAVES; octave++)
        free(histogram->octaves[octave]);
    free(histogram->octaves);
}

uint64_t histogram_mean_ns(const struct histogram *histogram)
{
    return histogram->count ? (uint64_t)(histogram->sum_ns / histogram->count) : 0;
}

// The squares are moved to the mean in integers, where no digits cancel.
uint64_t histogram_deviation_ns(const struct histogram *histogram)
{
    if (!histogram->count)
        return 0;
    unsigned __int128 mean = histogram_mean_ns(histogram);
    unsigned __int128 rest = histogram->sum_ns - mean * histogram->count;
    unsigned __int128 squares = histogram->sum_of_squares - mean * (histogram->sum_ns + rest);
    double count = (double)histogram->count; // A long double would differ between CPUs.
    double fraction = (double)rest / count;
    double variance = (double)squares / count - fraction * fraction;
    return variance > 0 ? (uint64_t)round(sqrt(variance)) : 0;
}

uint64_t histogram_at_rank(const struct histogram *histogram, uint64_t rank)
{
    if (rank == 0)
        return histogram->min_ns;
    uint64_t passed = 0;
    for (unsigned octave = 0; octave < HISTOGRAM_OCTAVES && rank + 1 < histogram->count; octave++) {
        for (unsigned step = 0; step < STEPS && has_octave(histogram, octave); step++) {
            passed += histogram->octaves[octave][step];
            uint64_t middle = bucket_start(octave, step) + (1ULL << step_shift(octave)) / 2;
            if (passed > rank)
                return MIN(MAX(middle, histogram->min_ns), histogram->max_ns);
        }
    }
    return histogram->max_ns;
}

uint64_t histogram_percentile_ns(const struct histogram *histogram, unsigned percent)
{
    return histogram->count ? histogram_at_rank(histogram, (histogram->count * percent - 1) / 100)
                            : 0;
}

uint64_t histogram_count_in_power(const struct histogram *histogram, unsigned power)
{
    unsigned octave = power < HISTOGRAM_STEP_BITS ? 0 : power - HISTOGRAM_STEP_BITS + 1;
    uint64_t count = 0;
    for (unsigned step = 0; step < STEPS && has_octave(histogram, octave); step++)
        if ((bucket_start(octave, step) | 1) >> power == 1)
            count += histogram->octaves[octave][step];
    return count;
}

char *histogram_text(const struct histogram *histogram)
{
    const uint64_t figures[] = {histogram->count,         histogram->min_ns,
                                histogram->max_ns,        histogram->sum_ns >> 64,
                                histogram->sum_ns,        histogram->sum_of_squares >> 64,
                                histogram->sum_of_squares};
    AUTO(strings_fini) string_vec words = {0};
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        strings_add(&words, "%" PRIu64, figures[i]);
    for (unsigned bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++)
        if (has_octave(histogram, bucket / STEPS) &&
            histogram->octaves[bucket / STEPS][bucket % STEPS])
            strings_add(&words, "%u %" PRIu64, bucket,
                        histogram->octaves[bucket / STEPS][bucket % STEPS]);
    return strings_join(&words, " ");
}

void histogram_merge_text(struct histogram *into, const char *text)
{
    char *at = (char *)text;
    uint64_t figures[7];
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        figures[i] = strtoull(at, &at, 10);
    AUTO(histogram_fini)
    struct histogram part = {.count = figures[0],
                             .min_ns = figures[1],
                             .max_ns = MAX(figures[1], figures[2]),
                             .sum_ns = (unsigned __int128)figures[3] << 64 | figures[4],
                             .sum_of_squares = (unsigned __int128)figures[5] << 64 | figures[6],
                             .octaves = NULL};
    for (const char *before = NULL; at != before;) {
        before = at;
        uint64_t bucket = strtoull(at, &at, 10) % HISTOGRAM_BUCKETS;
        buckets_of(&part, bucket / STEPS)[bucket % STEPS] += strtoull(at, &at, 10);
    }
    histogram_merge(into, &part);
}
