// The events of this machine, and whether each opens for this user.
#pragma once

#include "views/common/table.h"

// Fills `table` with those whose names match `pattern`, which may be NULL. A pattern that is an
// event in its own right, such as a raw code, gets a row too; it is an error if nothing does.
struct error *events_tabulate(const char *pattern, enum output_format format, struct table *table);
