#include "views/web/html.h"
#include "commands/options/reading.h"
#include "views/common/source.h"
#include "views/web/svg.h"

struct options {
    struct reading_options reading;
    struct html_options html;
    char *output;
    char *old;
};

static const struct option_group page_option_group = OPTION_GROUP(
    "Page",
    {"output", 'o', parse_string, offsetof(struct options, output), "FILE",
     "Write to FILE, or - for standard output; the default is trace.html"},
    {"diff", 0, parse_string, offsetof(struct options, old), "OLD",
     "Compare with the trace OLD: the table shows changes, and frames are coloured by them"},
    {"max-size", 0, parse_size, offsetof(struct options, html.max_size_bytes), "SIZE",
     "Leave the shortest calls out of the timeline to stay under SIZE, or none; the default is "
     "16MB"},
    {"no-source", 0, parse_flag, offsetof(struct options, html.no_source), NULL,
     "Put no source code in the page"});

struct job {
    const struct html_options *options;
    struct comparison *comparison;
};

static struct error *write_page(struct query *query, const void *context, struct out *out)
{
    const struct job *job = context;
    return html_write(query, job->comparison, job->options, out);
}

static struct error *run(const void *opaque, UNUSED struct invocation *invocation)
{
    const struct options *options = opaque;
    AUTO(reading_drop) struct query *query = NULL;
    AUTO(comparison_fini) struct comparison comparison = {0};
    TRY(options->old ? reading_compare(&options->reading, options->old, &comparison)
                     : reading_open(&options->reading, &query));
    return reading_write(&options->reading, options->output ? options->output : "trace.html",
                         query ? query : comparison.sides[SIDE_NEW].query, write_page,
                         &(struct job){&options->html, query ? NULL : &comparison});
}

const struct command html_command = {
    .name = "html",
    .operands = "",
    .summary = "Write one offline page with a table, a flame graph and a timeline",
    COMMAND_OPTIONS({&page_option_group, 0}, {&source_option_group, 0},
                    USE(flame_option_group, html.flame), READING_OPTION_USES),
    .run = run,
};
