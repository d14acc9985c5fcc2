#include "commands/options/reading.h"
#include "views/export/export.h"

enum { DEFAULT_MAX_SIZE_BYTES = 256000000 };

struct options {
    struct reading_options reading;
    const struct export_format *format;
    struct export_options export;
    char *output;
};

// uftrace's names.
#define DEFINE_ALIAS(format)                                                                       \
    static struct error *parse_##format(const char *text, void *field)                             \
    {                                                                                              \
        (void)text;                                                                                \
        return parse_export_format(#format, field);                                                \
    }
DEFINE_ALIAS(chrome)
DEFINE_ALIAS(folded)
DEFINE_ALIAS(graphviz)
DEFINE_ALIAS(mermaid)

#define FIELD(name) offsetof(struct options, name)

static const struct option_group dump_option_group = OPTION_GROUP(
    "Export",
    {"format", 0, parse_export_format, FIELD(format), "FORMAT",
     "Every call: text (default), chrome, perfetto, speedscope, sqlite or jsonl. Sums: folded, "
     "pprof, "
     "callgrind or gmon. Diagrams: graphviz or mermaid"},
    {"output", 'o', parse_string, FIELD(output), "FILE",
     "Write to FILE, in place of standard output"},
    {"max-size", 0, parse_size, FIELD(export.slices.max_size_bytes), "SIZE",
     "Leave out the shortest calls to stay under SIZE, or none; the default is 256MB"},
    {"wall-clock", 0, parse_flag, FIELD(export.slices.wall_clock), NULL,
     "Leave the tracer's pauses in the timeline, which keeps threads in line"},
    {"weight", 0, parse_string, FIELD(export.weight), "WHAT",
     "For folded: self (default) gives nanoseconds of self time; or calls, a counter's name, "
     "cpu or off-cpu; after record --waits also wait, wakeup, io or io-bytes"},
    {"chain", 0, parse_flag, FIELD(export.chain), NULL,
     "For folded: give waits, with each waker's stack after its waiter's"},
    {"min-percent", 0, parse_percentage, FIELD(export.least), "PERCENT",
     "For a diagram: leave out arcs under this share; the default keeps the longest 200"},
    {"chrome", 0, parse_chrome, FIELD(format), NULL, "The same as --format=chrome"},
    {"flame-graph", 0, parse_folded, FIELD(format), NULL, "The same as --format=folded"},
    {"graphviz", 0, parse_graphviz, FIELD(format), NULL, "The same as --format=graphviz"},
    {"mermaid", 0, parse_mermaid, FIELD(format), NULL, "The same as --format=mermaid"},
    {"sample-time", 0, parse_duration, FIELD(export.sample_ns), "TIME", NULL});

static struct error *check_options(const struct options *options)
{
    const struct export_options *export = &options->export;
    unsigned traits = options->format->traits;
    const char *stray = NULL;
    if (export->weight && !(traits & EXPORT_WEIGHTED))
        stray = "--weight";
    if (export->sample_ns && (export->weight || !(traits & EXPORT_WEIGHTED)))
        stray = "--sample-time";
    if (export->chain && !(traits & EXPORT_WEIGHTED))
        stray = "--chain";
    if (export->least.given && !(traits & EXPORT_DIAGRAM))
        stray = "--min-percent";
    if (export->slices.wall_clock && !(traits & EXPORT_TIMELINE))
        stray = "--wall-clock";
    if (export->slices.max_size_bytes && !(traits & EXPORT_TIMELINE))
        stray = "--max-size";
    if (stray)
        return error_new("%s has no effect on --format=%s; leave it out", stray,
                         options->format->name);
    if (traits & EXPORT_BINARY && is_standard_output(options->output) && isatty(STDOUT_FILENO))
        return error_new("--format=%s is not text; name a file with -o", options->format->name);
    return NULL;
}

static struct error *write_export(struct query *query, const void *opaque, struct out *out)
{
    const struct options *options = opaque;
    struct export_options export = options->export;
    if (!export.slices.max_size_bytes)
        export.slices.max_size_bytes = DEFAULT_MAX_SIZE_BYTES;
    return options->format->write(query, &export, out);
}

static struct error *run(const void *opaque, UNUSED struct invocation *invocation)
{
    struct options own = *(const struct options *)opaque;
    const struct options *options = &own;
    if (!own.format)
        TRY(parse_export_format("text", &own.format));
    TRY(check_options(options));
    bool has_calls = options->format->traits & (EXPORT_TIMELINE | EXPORT_EVENTS);
    struct reading_options reading = options->reading;
    reading.query.joins_forks = !(options->format->traits & EXPORT_TOTALS);
    reading.query.metrics = has_calls ? METRICS_OF_CALLS : METRICS_OF_PATHS;
    AUTO(reading_drop) struct query *query = NULL;
    TRY(reading_open(&reading, &query));
    if (has_calls)
        TRY(query_require_timeline(query));
    return reading_write(&options->reading, options->output, query, write_export, options);
}

const struct command dump_command = {
    .name = "dump",
    .operands = "",
    .summary = "Export a trace for other tools",
    COMMAND_OPTIONS({&dump_option_group, 0}, READING_OPTION_USES),
    .run = run,
};
