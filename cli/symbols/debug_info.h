// Finds a module's DWARF, and makes it readable.
#pragma once

#include <elfutils/libdwfl.h>

#include "base/error.h"

// Also looks for debug files by build id and by name under this directory. Call before any session.
void debug_info_add_directory(const char *directory);

// From now on, what is not found is asked of the servers in DEBUGINFOD_URLS.
struct error *debug_info_allow_downloads(void);

// The debug file of a module that may be gone, or -1. The id is in hexadecimal.
int debug_info_open_by_id(const char *path, const char *build_id);

// A session whose modules find their separate debug files.
Dwfl *debug_info_begin_session(void);

// It reads nothing yet. Free it after the module's session has ended.
struct debug_info *debug_info_new(Dwfl_Module *module);
void debug_info_free(struct debug_info *info);

// NULL if there is none.
Dwarf *debug_info_dwarf(struct debug_info *info);

// Why the DWARF that the module should have cannot be had, with the fix; or NULL.
char *debug_info_obstacle(struct debug_info *info);

// The same for a skeleton unit whose split unit libdw has not found.
char *debug_info_split_obstacle(const struct debug_info *info, Dwarf_Die *skeleton);
