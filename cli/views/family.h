// The tree of processes and threads.
#pragma once

#include "analysis/profile.h"
#include "views/common/table.h"

// Appends the keys of the columns that -f names; none without it.
struct error *family_choose(const struct query *query, const string_vec *fields, string_vec *keys);

// Reads the trace.
void family_write(const struct query *query, const string_vec *keys, enum output_format format,
                  struct out *out);
