// What a trace is of, and what it holds.
#pragma once

#include "base/out.h"
#include "trace/trace.h"

void info_write_text(const struct trace *trace, const string_vec *losses, struct out *out);
void info_write_json(const struct trace *trace, const string_vec *losses, struct out *out);
