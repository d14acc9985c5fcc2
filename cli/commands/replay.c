#include "views/replay.h"
#include "commands/reading.h"

struct options {
    struct reading_options reading;
    struct replay_options replay;
};

static struct error *run(const void *opaque, struct invocation *invocation)
{
    (void)invocation;
    const struct options *options = opaque;
    TRY(replay_check(&options->replay));
    AUTO(query_drop) struct query *query = NULL;
    TRY(reading_open(&options->reading, &query));
    TRY(query_require_timeline(query));
    query_warn_of_untimed_calls(query);
    struct out *out = terminal_open(&options->reading.terminal);
    replay_write(query, &options->replay, options->reading.query.range, out);
    return reading_finish(query, out);
}

const struct command replay_command = {
    .name = "replay",
    .operands = "",
    .summary = "Show every call in time order",
    .options =
        (const struct option_use[]){
            {&replay_option_group, offsetof(struct options, replay)},
            READING_OPTION_USES,
            {0},
        },
    .options_size = sizeof(struct options),
    .run = run,
};
