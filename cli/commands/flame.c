#include "commands/options/reading.h"
#include "views/web/svg.h"

struct options {
    struct reading_options reading;
    struct flame_options flame;
    char *output;
    char *old;
};

static const struct option_group picture_option_group = OPTION_GROUP(
    "Picture",
    {"output", 'o', parse_string, offsetof(struct options, output), "FILE",
     "Write to FILE, or - for standard output; the default is flame.svg"},
    {"diff", 0, parse_string, offsetof(struct options, old), "OLD",
     "Colour frames red where they have grown since the trace OLD, and blue where they have "
     "shrunk"});

static struct error *write_picture(UNUSED struct query *query, const void *flame, struct out *out)
{
    AUTO(drawing_fini) struct drawing drawing;
    drawing_init(&drawing, flame);
    drawing_write_file(&drawing, out);
    return NULL;
}

static struct error *run(const void *opaque, UNUSED struct invocation *invocation)
{
    const struct options *options = opaque;
    struct reading_options own = options->reading;
    own.query.metrics = METRICS_OF_PATHS;
    const struct reading_options *reading = &own;
    AUTO(reading_drop) struct query *query = NULL;
    AUTO(comparison_fini) struct comparison comparison = {0};
    AUTO(flame_fini) struct flame flame = {0};
    if (options->old) {
        TRY(reading_compare(reading, options->old, &comparison));
        TRY(flame_load_diff(&flame, &comparison, &options->flame));
    } else {
        TRY(reading_open(reading, &query));
        TRY(flame_load(&flame, query, &options->flame));
    }
    return reading_write(reading, options->output ? options->output : "flame.svg", flame.query,
                         write_picture, &flame);
}

const struct command flame_command = {
    .name = "flame",
    .operands = "",
    .summary = "Draw a flame graph, as an interactive SVG",
    COMMAND_OPTIONS({&picture_option_group, 0}, USE(flame_option_group, flame),
                    READING_OPTION_USES),
    .run = run,
};
