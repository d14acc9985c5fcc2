// From one reading to the next, a counter has the rest of one hook, the program, and the start of
// the next hook. What is taken off goes to a counter of its own, the correction. A slow path has
// left itself out already.
#include "record/decode/readings.h"

static const struct perf_counters *counters_of(const struct thread_decoder *decoder)
{
    return &decoder->context->config->perf_counters;
}

// `before` and `after` are the costs of the hook that has read it.
static void grow(struct thread_decoder *decoder, size_t counter, int64_t growth, int64_t before,
                 int64_t after)
{
    struct reading *latest = &decoder->readings[counter];
    uint64_t *values = decoder->counter_values;
    if (growth > 0 && values[counter] != COUNTER_LOST) {
        int64_t cost = MIN(MAX(latest->cost_after + before, 0), growth);
        size_t correction = counters_of(decoder)->corrections[counter];
        latest->value += growth;
        thread_decoder_set_counter(decoder, counter, values[counter] + growth - cost);
        if (cost)
            thread_decoder_set_counter(decoder, correction, values[correction] + cost);
    }
    latest->cost_after = after;
}

void readings_take_value(struct thread_decoder *decoder, struct raw_event raw)
{
    size_t counter = raw.body >> RAW_COUNTER_BITS;
    uint64_t number = raw.body % (1ULL << RAW_COUNTER_BITS);
    if (counter >= counters_of(decoder)->events.count)
        return;
    if (raw_kind(raw) == RAW_COUNTER_LOST) {
        decoder->context->loss_causes[counter] = (uint8_t)number;
        thread_decoder_set_counter(decoder, counter, COUNTER_LOST);
    } else {
        grow(decoder, counter, (int64_t)(number - decoder->readings[counter].value), 0, 0);
    }
}

void readings_take(struct thread_decoder *decoder, enum reading_point point,
                   const volatile uint64_t *readings)
{
    enum { LARGEST_GROWTH_BITS = 48 }; // More is garbage.
    const struct perf_counter_specs *specs = &counters_of(decoder)->specs;
    const struct perf_counter_specs *shared = decoder->context->shared_specs;
    uint64_t sums[COUNTER_LIMIT] = {0};
    unsigned found = 0;
    for (const struct perf_counter_spec *spec = specs->items; spec < specs->items + specs->count;
         spec++) {
        if (spec->method == PERF_COUNTER_PMC) {
            sums[spec->counter] += *readings++;
            found |= 1U << spec->counter;
        }
    }
    bool has_costs = found && shared->costs_state == COSTS_KNOWN;
    for (size_t counter = 0; found >> counter; counter++) {
        int64_t growth =
            reading_growth(decoder->readings[counter].value, sums[counter], specs->reading_bits);
        if (found >> counter & 1 && growth < 1LL << LARGEST_GROWTH_BITS)
            grow(decoder, counter, growth, has_costs ? shared->costs.before[point][counter] : 0,
                 has_costs ? shared->costs.after[point][counter] : 0);
    }
}
