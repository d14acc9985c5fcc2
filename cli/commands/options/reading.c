#include "commands/options/reading.h"

#include <fcntl.h>

#include "base/text.h"
#include "console/destination.h"
#include "console/say.h"
#include "symbols/debug_info.h"
#include "trace/merge.h"
#include "views/common/late_names.h"

static struct error *parse_debug_directory(const char *path, void *field)
{

    debug_info_add_directory(path);
    ((struct query_options *)field)->add_names = late_names_add;
    return NULL;
}

static struct error *parse_downloads(UNUSED const char *text, void *field)
{
    ((struct query_options *)field)->add_names = late_names_add;
    return debug_info_allow_downloads();
}

const struct option_group symbols_option_group =
    OPTION_GROUP("Names that the trace lacks",
                 {"debug-dir", 0, parse_debug_directory, 0, "DIR",
                  "Look for separate debug files here too, as under /usr/lib/debug"},
                 {"debuginfod", 0, parse_downloads, 0, NULL,
                  "Download missing debug files from the servers in DEBUGINFOD_URLS"});

// The query keeps its trace for reading_drop() to find.
static struct error *open_query(struct trace *trace, const struct query_options *options,
                                struct query **query)
{
    struct error *error = query_open(trace, options, query);
    if (error)
        trace_close(trace);
    return error;
}

void reading_drop(struct query **query)
{
    struct trace *trace = *query ? (*query)->trace : NULL;
    query_drop(query);
    trace_drop(&trace);
}

struct error *reading_open(const struct reading_options *options, struct query **query)
{
    struct trace *trace = NULL;
    char *usual = (char *)trace_path(NULL);
    TRY(traces_open(options->paths.count
                        ? &options->paths
                        : &(string_vec){.items = &usual, .count = 1, .capacity = 1},
                    &trace));
    return open_query(trace, &options->query, query);
}

struct error *reading_one_path(const struct reading_options *options, const char **path)
{
    *path = trace_path(options->paths.count ? *options->paths.items : NULL);
    return options->paths.count > 1 ? error_new("this takes one trace; give -d once") : NULL;
}

struct error *reading_compare(const struct reading_options *options, const char *old,
                              struct comparison *comparison)
{
    const char *path = NULL;
    TRY(reading_one_path(options, &path));
    TRY(comparison_load(comparison, old, path, &options->query));
    return comparison_require_traces(comparison, "{old_side}");
}

struct error *reading_open_output(const struct staged_file *output,
                                  const struct query_options *options, struct query **query)
{
    struct trace *trace = NULL;
    TRY(trace_open_fd(fcntl(output->fd, F_DUPFD_CLOEXEC, 0), "the trace", &trace));
    return open_query(trace, options, query);
}

void say_each(const string_vec *sentences)
{
    VEC_EACH(sentence, sentences)
        say("warning: %s", *sentence);
}

void reading_say_notes(const struct query *query)
{
    AUTO(strings_fini) string_vec notes = query_warnings(query);
    bool is_stream = strcmp(query->trace->path, "-") == 0; // It cannot be asked again.
    (is_stream ? trace_losses : trace_losses_briefly)(query->trace, &notes);
    say_each(&notes);
}

struct error *reading_finish(const struct query *query, struct out *out)
{
    struct error *error = terminal_close(out);
    reading_say_notes(query);
    return error;
}

struct error *
reading_write(const struct reading_options *options, const char *path, struct query *query,
              struct error *(*write)(struct query *query, const void *context, struct out *out),
              const void *context)
{
    if (is_standard_output(path)) {
        struct out *out = terminal_open(&options->terminal);
        AUTO(error_drop) struct error *refusal = write(query, context, out);
        TRY(reading_finish(query, out));
        return TAKE(refusal);
    }
    AUTO(destination_drop) struct destination *file = NULL;
    TRY(destination_open(path, chunk_file_has_magic, &file));
    TRY(write(query, context, &file->out));
    TRY(destination_commit(file));
    reading_say_notes(query);
    say("%s in %s", text_size(out_size(&file->out)).text, path);
    return NULL;
}
