// A chain of waits, in words and as JSON.
#pragma once

#include "analysis/causes/wait_chain.h"
#include "console/json.h"

// One sentence, in lines of which all but the first begin with `indent`.
void chain_write_text(const struct query *query, const link_vec *chain, const char *indent,
                      struct out *out);
void chain_write_json(const struct query *query, const link_vec *chain, struct json *json);
