// How measures and their ratios are shown.
#pragma once

#include "analysis/measures.h"
#include "views/table.h"

struct value count_value(const struct measure *measure, uint64_t count);

// `counts` goes by measure.
struct value ratio_value(const struct ratio *ratio, const uint64_t *counts);

// Appends a line for each thing that the counters leave out.
void counts_write_remarks(const struct measures *measures, struct out *out);

// The "counters" member: each one's name, keys and remark.
void counts_write_json(const struct measures *measures, struct json *json);
