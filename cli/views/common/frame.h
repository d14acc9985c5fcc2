// What the aggregate views say around their figures.
#pragma once

#include "query/query.h"
#include "views/common/table.h"

// Follows the name in a row whose self time is mostly the tracer's.
#define TRACER_MARK "*"

void frame_add_footers(const struct query *query, bool has_marks, struct out *out);

// For a view that is read away from stderr: printable sentences on its losses, filters and
// estimates.
string_vec frame_remarks(const struct query *query);

// Starts a JSON document with the members that all have.
struct json frame_open_json(const struct query *query, struct out *out);
void frame_close_json(const struct query *query, struct json *json);
