// The tree of processes and threads.
#pragma once

#include "analysis/profile.h"
#include "views/common/table.h"

void family_write(const struct query *query, const struct profile *profile,
                  enum output_format format, struct out *out);
