#include "commands/reading.h"

#include <fcntl.h>

const struct option_group file_option_group = {
    "File",
    (const struct option_spec[]){
        {"data", 'd', parse_string, 0, "FILE", "The trace; the default is ftrace.data"},
        {0},
    },
};

const char *trace_path(const char *option)
{
    return option ? option : "ftrace.data";
}

struct error *reading_open(const struct reading_options *options, struct query **query)
{
    struct trace *trace = NULL;
    TRY(trace_open(trace_path(options->path), &trace));
    return query_new(trace, &options->query, query);
}

struct error *reading_open_output(const struct output *output, const struct query_options *options,
                                  struct query **query)
{
    struct trace *trace = NULL;
    TRY(trace_open_fd(fcntl(output->fd, F_DUPFD_CLOEXEC, 0), "the trace", &trace));
    return query_new(trace, options, query);
}

void say_each(const string_vec *sentences)
{
    VEC_EACH(sentence, sentences)
        say("warning: %s", *sentence);
}

struct error *reading_finish(const struct query *query, struct out *out)
{
    struct error *error = terminal_close(out);
    AUTO(strings_fini) string_vec notes = query_notes(query);
    say_each(&notes);
    return error;
}
