// The options that set the reading library's filters, and the flags that its messages name.
#pragma once

#include "base/host.h"
#include "console/options.h"

extern const struct option_group filter_option_group; // For a struct filter_options.
extern const struct option_group query_option_group;  // For the rest of a struct query_options.
extern const struct term option_terms[];

// --trace, for a struct query_options. The commands that record have their own.
extern const struct option_group start_option_group;
struct error *parse_start(const char *text, void *field); // bool: whether it is "off"

// All that a struct query_options takes.
extern const struct option_use query_option_uses[];
