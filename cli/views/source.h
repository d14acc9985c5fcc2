// The source text of functions, read from the files that their debug information names.
#pragma once

#include "analysis/query.h"

// Keeps the last file that was read. A zeroed one is ready.
struct source_file {
    char *path;
    char *text;    // NULL if it cannot be read.
    id_vec starts; // Of each line.
    bool is_newer; // Than the trace, so its lines may have moved.
};

// False if it is not a readable text file.
bool source_file_load(struct source_file *file, const struct trace *trace, const char *path);
void source_file_fini(struct source_file *file);

// A printable line, counted from 1, with spaces for tabs. NULL past the end.
char *source_line(const struct source_file *file, uint64_t line);

// The line at which the braces that open after `line` close, within a limit.
uint64_t source_block_end(const struct source_file *file, uint64_t line, uint64_t most_lines);
