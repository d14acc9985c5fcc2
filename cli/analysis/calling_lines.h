// The calls that each line of the source has made, and their time.
#pragma once

#include "query/query.h"

typedef VEC(struct calling_line {
    const char *file; // The trace's.
    uint64_t line;
    uint64_t calls;
    uint64_t total_ns; // Recursion is not counted twice.
}) calling_line_vec;

// There are none unless the trace has call sites. The query need not tell them apart.
struct error *calling_lines_collect(const struct query *query, calling_line_vec *lines);
