// The static probes of a file.
#pragma once

#include "views/common/table.h"

// A row for each name, with the types of its first place.
struct error *probe_list_tabulate(const char *path, struct table *table);
