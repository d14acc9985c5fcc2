// A trace's counters and thread states, as views know them. Every string here is printable.
#pragma once

#include "query/ratios.h"
#include "trace/trace.h"

// A count that cannot be known. Anything added to it stays so.
#define COUNT_UNKNOWN UINT64_MAX

static inline void counts_add(uint64_t *sums, const uint64_t *counts, size_t width)
{
    for (size_t i = 0; i < width; i++)
        if (__builtin_add_overflow(sums[i], counts[i], &sums[i]))
            sums[i] = COUNT_UNKNOWN;
}

enum extent_kind { OF_TOTAL, OF_SELF };

struct metric {
    char *name;
    const char *label; // The same in a sentence.
    char *remark;      // What it does not count, or "".
    char *keys[2];     // For CSV and JSON, by enum extent_kind.
    char *titles[2];   // For text.
    enum counter_unit unit;
    bool is_state;
    bool is_quiet;   // Text shows it only when asked to.
    size_t corrects; // For a correction, one more than the index of its counter; else 0.
};

struct metrics {
    const struct trace *trace;
    const function_vec *functions; // The query's.
    struct metric items[LIMIT_COUNTERS];
    size_t count;
    size_t first_state; // Running, then blocked and pre-empted. `count` if there are no states.
    ratio_vec ratios;
};

// Each has those before it too.
enum metric_choice {
    METRICS_OF_CALLS,
    METRICS_OF_PATHS, // No single call has a figure for these.
    METRICS_WITH_CORRECTIONS,
};

void metrics_init(struct metrics *metrics, const struct trace *trace, const function_vec *functions,
                  enum metric_choice choice);
void metrics_fini(struct metrics *metrics);

// Whether the counters were read around a function's calls. The states are known in all.
static inline bool metrics_cover(const struct metrics *metrics, uint32_t function)
{
    const struct function_record *record = &metrics->functions->items[function];
    return !record->untimed && (!*metrics->trace->run.count_in || record->counted);
}

// For a view of waits: their time by waiter or by waker, and the time or the bytes of I/O.
enum wait_weight { WEIGHT_WAIT = 1, WEIGHT_WAKEUP, WEIGHT_IO, WEIGHT_IO_BYTES };

// What a view goes by: time, calls, or the sum of some metrics. A zeroed one is time.
struct weight {
    bool is_calls;
    size_t first_metric;
    size_t metric_count;
    enum wait_weight of_waits; // Or 0.
};

// "self", "calls", "off-cpu" or a metric's name. NULL is "self", or without times what there is.
struct error *weight_parse(const struct metrics *metrics, const char *text, struct weight *weight);

// Adds to the error about an unknown name how to record a metric that has it.
struct error *metrics_advise(const struct metrics *metrics, const char *name, struct error *error);
