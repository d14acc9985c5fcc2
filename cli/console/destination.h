// The file that -o names. What was there stays until the new contents are whole.
#pragma once

#include "base/staged_file.h"
#include "console/out.h"

struct destination {
    struct out out;
    struct staged_file file;
};

// Refuses to replace a file that `is_trace`. Only one destination may be open at a time.
struct error *destination_open(const char *path, bool (*is_trace)(int fd),
                               struct destination **out);
struct error *destination_commit(struct destination *destination);
void destination_close(struct destination *destination);
DEFINE_DROP(destination, destination_close)
