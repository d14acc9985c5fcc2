// Each thread's open calls and last finished ones, after a fatal signal.
#pragma once

#include "analysis/causes/crash.h"
#include "console/json.h"

// Writes nothing if no thread had open calls.
void crash_write_text(const struct query *query, const struct crash *crash, size_t most_threads,
                      struct out *out);

// The "crash" member, which is null unless a signal killed the program.
void crash_write_json(const struct query *query, const struct crash *crash, struct json *json);
