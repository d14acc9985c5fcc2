// What the fuzzers share.
#pragma once

#include <stdio.h>
#include <sys/mman.h>

#include "base/text.h"
#include "console/out.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// The path of a file that holds these bytes, until the next call.
static inline struct short_text fuzz_file(const uint8_t *data, size_t size)
{
    static int fd = -1;
    fd_close(&fd);
    fd = memfd_create("input", MFD_CLOEXEC);
    write_all(fd, data, size);
    struct short_text path;
    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", fd);
    return path;
}
