// The source text of functions, read from the files that their debug information names.
#pragma once

#include "base/intern.h"
#include "console/options.h"
#include "query/query.h"

// --source-map. It holds for the whole process, and has no field.
extern const struct option_group source_option_group;

// Where a file that a trace names is here.
char *source_locate(const char *path);

enum source_lack {
    LACKS_NOTHING,
    LACKS_CODE, // It is a span, a mark, a probe or the like.
    LACKS_IN_KERNEL,
    LACKS_IN_LIBRARY, // It is the system's, or was seen from its caller's side.
    LACKS_DEBUG_INFO,
    LACKS_FILE,
    LACKS_ROOM,
    LACK_COUNT
};

// As far as the trace and the file system tell.
enum source_lack source_find_lack(const struct query *query, uint32_t function);

// The cause and any fix, as a printable clause.
char *source_describe_lack(const struct query *query, uint32_t function, enum source_lack lack);

struct source_file {
    char *text;    // NULL if it is not a readable text file. Then it has no lines.
    id_vec starts; // Of each line.
    bool is_newer; // Than the trace, so its lines may have moved.
};

// A zeroed one is ready.
struct source_files {
    struct intern paths;
    VEC(struct source_file) all;
};

// Reads each file once. The result is valid until the next call.
const struct source_file *source_files_get(struct source_files *files, const struct trace *trace,
                                           const char *path);
void source_files_fini(struct source_files *files);

// A printable line, counted from 1, with spaces for tabs. NULL past the end.
char *source_line(const struct source_file *file, uint64_t line);

// The line at which the braces that open after `line` close, within a limit.
uint64_t source_block_end(const struct source_file *file, uint64_t line, uint64_t most_lines);
