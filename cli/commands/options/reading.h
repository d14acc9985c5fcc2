// What the commands that read a trace have in common.
#pragma once

#include "analysis/comparison.h"
#include "analysis/open.h"
#include "commands/options/command.h"
#include "commands/options/filters.h"
#include "console/terminal.h"
#include "record/store/output.h"

struct reading_options {
    string_vec paths;
    struct query_options query;
    struct terminal_options terminal;
};

// For a struct query_options.
extern const struct option_group symbols_option_group;

// The option uses for a struct that begins with a struct reading_options.
// clang-format off
#define VIEWING_OPTION_USES                                                                        \
    {&filter_option_group, offsetof(struct reading_options, query.filter)},                        \
    {&query_option_group, offsetof(struct reading_options, query)},                                \
    {&terminal_option_group, offsetof(struct reading_options, terminal)}
#define READING_OPTION_USES                                                                        \
    {&files_option_group, offsetof(struct reading_options, paths)}, VIEWING_OPTION_USES, \
    {&start_option_group, offsetof(struct reading_options, query)}, \
    {&symbols_option_group, offsetof(struct reading_options, query)}
// clang-format on

struct error *reading_open(const struct reading_options *options, struct query **query);
// The scope guard for a query that is opened here. It closes the trace too.
void reading_drop(struct query **query);

// For a side of a comparison, which may still be a glob.
struct error *reading_one_path(const struct reading_options *options, const char **path);

// Loads the trace `old` and the one that the options name. Zero `comparison` first.
struct error *reading_compare(const struct reading_options *options, const char *old,
                              struct comparison *comparison);

// For a recording that has just been made.
struct error *reading_open_output(const struct staged_file *output,
                                  const struct query_options *options, struct query **query);

// Says on stderr what a view left out, and in one line what the trace lacks.
void reading_say_notes(const struct query *query);

// Closes the output, and then does that.
struct error *reading_finish(const struct query *query, struct out *out);

// Writes to the file at `path`, which is replaced only by a whole result; or, if that is NULL or
// "-", to standard output. Then says what was left out. It never replaces a trace.
struct error *
reading_write(const struct reading_options *options, const char *path, struct query *query,
              struct error *(*write)(struct query *query, const void *context, struct out *out),
              const void *context);

static inline bool is_standard_output(const char *path)
{
    return !path || strcmp(path, "-") == 0;
}

void say_each(const string_vec *sentences);
