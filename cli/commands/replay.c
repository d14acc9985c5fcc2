#include "views/replay.h"

#include <time.h>

#include "commands/options/reading.h"

struct options {
    struct reading_options reading;
    struct replay_options replay;
};

// Shows what is new, up to the latest checkpoint; or all the rest, once the recording is over.
static struct error *show_more(const struct options *options, const char *path,
                               struct replay_progress *progress, struct out *out)
{
    AUTO(trace_drop) struct trace *trace = NULL;
    TRY(trace_open(path, &trace));
    struct query_options stretch = options->reading.query;
    stretch.joins_forks = true;
    if (progress->shown_ns)
        stretch.range[0] = (struct moment){MOMENT_TIMESTAMP, progress->shown_ns + 1};
    if (trace->is_live)
        stretch.range[1] = (struct moment){MOMENT_TIMESTAMP, trace->end.time_ns};
    AUTO(query_drop) struct query *query = NULL;
    TRY(query_open(trace, &stretch, &query));
    TRY(trace_require(trace, HAS_TIMELINE));
    if (trace->is_live && !trace_has(trace, HAS_START))
        return error_new("a ring is saved only at the end; use 'ftrace-c ctl snapshot'");
    if (query->rules.min_time_ns || query->rules.has_goals ||
        options->reading.query.range[0].kind || options->reading.query.range[1].kind)
        return error_new(
            "--follow cannot wait to judge a call; give -t and -C to record, and leave out -r");
    if (query->to_ns > progress->shown_ns)
        replay_write_more(query, &options->replay, progress, out);
    out_flush(out);
    AUTO(strings_fini) string_vec notes = {0};
    if (!trace->is_live) {
        filter_rules_warnings(&query->rules, &notes);
        trace_warn_of_pauses(trace, &notes);
        trace_losses_briefly(trace, &notes);
    }
    say_each(&notes);
    return NULL;
}

static struct error *follow(const struct options *options)
{
    enum { GLANCE_NS = 200000000 };
    const char *path = NULL;
    TRY(reading_one_path(&options->reading, &path));
    AUTO(replay_progress_fini) struct replay_progress progress = {0};
    struct terminal_options terminal = options->reading.terminal;
    terminal.no_pager = true;
    struct out *out = terminal_open(&terminal);
    AUTO(error_drop) struct error *error = NULL;
    while (!(error = show_more(options, path, &progress, out)) && progress.shown_ns != UINT64_MAX &&
           !out->failure)
        nanosleep(&(struct timespec){.tv_nsec = GLANCE_NS}, NULL);
    TRY(terminal_close(out));
    return TAKE(error);
}

static struct error *run(const void *opaque, UNUSED struct invocation *invocation)
{
    const struct options *options = opaque;
    TRY(replay_check(&options->replay));
    if (options->replay.follows)
        return follow(options);
    struct reading_options reading = options->reading;
    reading.query.joins_forks = true;
    AUTO(reading_drop) struct query *query = NULL;
    TRY(reading_open(&reading, &query));
    TRY(query_require_timeline(query));
    struct out *out = terminal_open(&options->reading.terminal);
    replay_write(query, &options->replay, options->reading.query.range, out);
    return reading_finish(query, out);
}

const struct command replay_command = {
    .name = "replay",
    .operands = "",
    .summary = "Show every call in time order",
    COMMAND_OPTIONS(USE(replay_option_group, replay), READING_OPTION_USES),
    .run = run,
};
