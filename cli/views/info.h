// What a trace is of, and what it holds.
#pragma once

#include "console/out.h"
#include "query/query.h"

void info_write_text(const struct query *query, const string_vec *losses, struct out *out);
void info_write_json(const struct query *query, const string_vec *losses, struct out *out);
