#include "analysis/histogram.h"

#include <inttypes.h>
#include <math.h>

#include "base/vec.h"

enum { STEPS = 1 << SPREAD_STEP_BITS };

// Octave 0 holds the durations below STEPS, one in each bucket.
static unsigned step_shift(unsigned octave)
{
    return octave ? octave - 1 : 0;
}

static uint64_t bucket_start(unsigned octave, unsigned step)
{
    return (uint64_t)(octave ? STEPS + step : step) << step_shift(octave);
}

uint64_t spread_bucket_start(unsigned bucket)
{
    return bucket_start(bucket / STEPS, bucket % STEPS);
}

static uint64_t *buckets_of(struct spread *spread, unsigned octave)
{
    if (!spread->octaves)
        spread->octaves = NEW_ARRAY(uint64_t *, SPREAD_OCTAVES);
    if (!spread->octaves[octave])
        spread->octaves[octave] = NEW_ARRAY(uint64_t, STEPS);
    return spread->octaves[octave];
}

static bool has_octave(const struct spread *spread, unsigned octave)
{
    return spread->octaves && spread->octaves[octave];
}

void spread_add(struct spread *spread, uint64_t ns, bool with_buckets)
{
    spread->min_ns = spread->count++ ? MIN(spread->min_ns, ns) : ns;
    spread->max_ns = MAX(spread->max_ns, ns);
    spread->sum_ns += ns;
    spread->sum_of_squares += (unsigned __int128)ns * ns;
    if (with_buckets)
        buckets_of(spread, spread_bucket(ns) / STEPS)[spread_bucket(ns) % STEPS]++;
}

void spread_merge(struct spread *into, const struct spread *from)
{
    if (!from->count)
        return;
    into->min_ns = into->count ? MIN(into->min_ns, from->min_ns) : from->min_ns;
    into->max_ns = MAX(into->max_ns, from->max_ns);
    into->sum_ns += from->sum_ns;
    into->sum_of_squares += from->sum_of_squares;
    into->count += from->count;
    for (unsigned octave = 0; octave < SPREAD_OCTAVES; octave++)
        for (unsigned step = 0; step < STEPS && has_octave(from, octave); step++)
            buckets_of(into, octave)[step] += from->octaves[octave][step];
}

void spread_fini(struct spread *spread)
{
    for (unsigned octave = 0; spread->octaves && octave < SPREAD_OCTAVES; octave++)
        free(spread->octaves[octave]);
    free(spread->octaves);
}

uint64_t spread_mean_ns(const struct spread *spread)
{
    return spread->count ? (uint64_t)(spread->sum_ns / spread->count) : 0;
}

// The squares are moved to the mean in integers, where no digits cancel.
uint64_t spread_deviation_ns(const struct spread *spread)
{
    if (!spread->count)
        return 0;
    unsigned __int128 mean = spread_mean_ns(spread);
    unsigned __int128 rest = spread->sum_ns - mean * spread->count;
    unsigned __int128 squares = spread->sum_of_squares - mean * (spread->sum_ns + rest);
    long double fraction = (long double)rest / spread->count;
    long double variance = (long double)squares / spread->count - fraction * fraction;
    return variance > 0 ? (uint64_t)roundl(sqrtl(variance)) : 0;
}

uint64_t spread_at_rank(const struct spread *spread, uint64_t rank)
{
    if (rank == 0)
        return spread->min_ns;
    uint64_t passed = 0;
    for (unsigned octave = 0; octave < SPREAD_OCTAVES && rank + 1 < spread->count; octave++) {
        for (unsigned step = 0; step < STEPS && has_octave(spread, octave); step++) {
            passed += spread->octaves[octave][step];
            uint64_t middle = bucket_start(octave, step) + (1ULL << step_shift(octave)) / 2;
            if (passed > rank)
                return MIN(MAX(middle, spread->min_ns), spread->max_ns);
        }
    }
    return spread->max_ns;
}

uint64_t spread_percentile_ns(const struct spread *spread, unsigned percent)
{
    return spread->count ? spread_at_rank(spread, (spread->count * percent - 1) / 100) : 0;
}

uint64_t spread_count_in_power(const struct spread *spread, unsigned power)
{
    unsigned octave = power < SPREAD_STEP_BITS ? 0 : power - SPREAD_STEP_BITS + 1;
    uint64_t count = 0;
    for (unsigned step = 0; step < STEPS && has_octave(spread, octave); step++)
        if ((bucket_start(octave, step) | 1) >> power == 1)
            count += spread->octaves[octave][step];
    return count;
}

char *spread_text(const struct spread *spread)
{
    const uint64_t figures[] = {spread->count,         spread->min_ns, spread->max_ns,
                                spread->sum_ns >> 64,  spread->sum_ns, spread->sum_of_squares >> 64,
                                spread->sum_of_squares};
    AUTO(strings_fini) string_vec words = {0};
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        VEC_PUSH(&words, string_format("%" PRIu64, figures[i]));
    for (unsigned bucket = 0; bucket < SPREAD_BUCKETS; bucket++)
        if (has_octave(spread, bucket / STEPS) && spread->octaves[bucket / STEPS][bucket % STEPS])
            VEC_PUSH(&words, string_format("%u %" PRIu64, bucket,
                                           spread->octaves[bucket / STEPS][bucket % STEPS]));
    return strings_join(&words, " ");
}

void spread_merge_text(struct spread *into, const char *text)
{
    char *at = (char *)text;
    uint64_t figures[7];
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        figures[i] = strtoull(at, &at, 10);
    AUTO(spread_fini)
    struct spread part = {figures[0],
                          figures[1],
                          MAX(figures[1], figures[2]),
                          (unsigned __int128)figures[3] << 64 | figures[4],
                          (unsigned __int128)figures[5] << 64 | figures[6],
                          NULL};
    for (const char *before = NULL; at != before;) {
        before = at;
        uint64_t bucket = strtoull(at, &at, 10) % SPREAD_BUCKETS;
        buckets_of(&part, bucket / STEPS)[bucket % STEPS] += strtoull(at, &at, 10);
    }
    spread_merge(into, &part);
}
