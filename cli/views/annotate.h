// A function's source lines and instructions, with their shares of its samples.
#pragma once

#include "views/common/table.h"
#include "views/listing.h"

void annotate_write_text(const struct query *query, const struct listing *listing, struct out *out);

// One element of an array.
void annotate_write_json(const struct query *query, const struct listing *listing,
                         struct json *json);
