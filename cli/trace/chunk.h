// The framing of the file: finding, checking and building chunks.
#pragma once

#include <ftrace-c/format.h>

#include "base/vec.h"

// A header and summary that have passed their checksum.
struct chunk_lead {
    struct chunk_header header;
    uint8_t summary[LIMIT_SUMMARY_BYTES];
};

// Where a body lies, and how to tell that it is intact.
struct chunk_body {
    uint64_t offset;
    uint64_t sum;
    uint32_t size_bytes;
};

// Appends a whole chunk.
void chunk_put(byte_vec *bytes, enum chunk_kind kind, const void *summary, size_t summary_size,
               const byte_vec *body);

// Reads the first valid lead at or after `offset`, and moves that to it. False if there is none.
bool chunk_find(int fd, uint64_t *offset, struct chunk_lead *lead);

// False if the body cannot be read or is damaged.
bool chunk_read(int fd, const struct chunk_body *body, byte_vec *bytes);

// Whether the file begins as a trace of any version does.
bool chunk_file_has_magic(int fd);
