// How metrics and their ratios are shown.
#pragma once

#include "query/metrics.h"
#include "views/common/table.h"

struct value count_value(const struct metric *metric, uint64_t count);

// `counts` goes by metric.
struct value ratio_value(const struct ratio *ratio, const uint64_t *counts);

// One call's counts as "name=value, ...", or NULL if there are none. Counts of zero and the running
// time are left out, as are the counters of a function that does not read them.
char *counts_describe(const struct metrics *metrics, uint32_t function, const uint64_t *counts);

// Appends a printable sentence for each thing that the counters leave out.
void counts_add_remarks(const struct metrics *metrics, string_vec *sentences);

// The same as comment lines.
void counts_write_remarks(const struct metrics *metrics, struct out *out);

// The "counters" member: each one's name, keys and remark.
void counts_write_json(const struct metrics *metrics, struct json *json);
