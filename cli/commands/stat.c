#include "views/stat.h"
#include "commands/options/reading.h"
#include "commands/options/recording.h"
#include "console/destination.h"
#include "console/say.h"
#include <signal.h>
#include <sys/resource.h>

struct options {
    struct record_options record;
    struct query_options query;
    uint64_t repeats;
    int detail;
    struct stat_layout layout;
    bool is_json;
    char *output;
};

#define FIELD(name) offsetof(struct options, name)

static const struct option_group stat_option_group = OPTION_GROUP(
    "Totals",
    {"repeat", 'r', parse_positive, FIELD(repeats), "N",
     "Run it N times, and show each mean with its standard error"},
    {"detailed", 'd', parse_repeated, FIELD(detail), NULL,
     "Count the data caches too; twice, the instruction cache and TLBs; thrice, prefetches"},
    {"field-separator", 'x', parse_string, FIELD(layout.separator), "SEP",
     "Write a line of fields for each counter, as perf stat does"},
    {"json", 'j', parse_flag, FIELD(is_json), NULL, "The same as --format=json"},
    {"output", 'o', parse_string, FIELD(output), "FILE", "Write to FILE, not to standard error"});

struct runs {
    VEC(struct run_totals) totals;
    struct recording last;
    struct query_options options;
    struct query *query; // Of the last.
};

static void runs_fini(struct runs *runs)
{
    VEC_EACH(totals, &runs->totals)
        run_totals_fini(totals);
    vec_fini(&runs->totals);
    recording_fini(&runs->last);
    reading_drop(&runs->query);
}

// A later run must start with the streams and the limits that the first had.
static struct error *add_run(struct runs *runs, const struct options *options, char *const *argv,
                             bool is_last)
{
    recording_fini(&runs->last);
    reading_drop(&runs->query);
    runs->last = (struct recording){0};
    runs->query = NULL;
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    AUTO(staged_file_close) struct staged_file output;
    TRY(output_open(&output, NULL));
    VEC_PUSH(&runs->totals, {.detail = options->detail});
    struct record_options record = options->record;
    record.totals = &VEC_LAST(&runs->totals);
    TRY(record_program(argv, &record, &options->query.filter, &output, !is_last, &runs->last));
    TRY(reading_open_output(&output, &runs->options, &runs->query));
    stat_complete(record.totals, runs->query);
    setrlimit(RLIMIT_NOFILE, &files);
    return NULL;
}

static struct error *run(const void *opaque, struct invocation *invocation)
{
    const struct options *options = opaque;
    TRY(recording_check_subject(&options->record, "stat", invocation->operand_count));
    struct stat_layout layout = options->layout;
    layout.format = options->is_json ? FORMAT_JSON : layout.format;
    if (layout.separator && layout.format == FORMAT_JSON)
        return error_new("-x and JSON are two layouts; choose one");
    AUTO(destination_drop) struct destination *file = NULL;
    if (options->output)
        TRY(destination_open(options->output, chunk_file_has_magic, &file));

    AUTO(runs_fini) struct runs runs = {.options.filter.demangle = options->query.filter.demangle};
    for (uint64_t left = MAX(options->repeats, 1);
         left && !runs.last.was_interrupted && runs.last.status != 128 + SIGINT &&
         runs.last.status != 128 + SIGTERM;
         left--)
        TRY(add_run(&runs, options, invocation->operands, left == 1));

    AUTO_FREE struct out *error_out = NEW(struct out);
    error_out->fd = STDERR_FILENO; // As in perf stat: standard output is the program's.
    stat_write(runs.totals.items, runs.totals.count, runs.query, &layout,
               file ? &file->out : error_out);
    TRY(file ? destination_commit(file) : out_finish(error_out));
    invocation->status = runs.last.status;
    if (!file && (layout.separator || layout.format == FORMAT_JSON)) // A program is reading that.
        return NULL;

    VEC_EACH(note,
             &runs.last.notes) // Totals alone are a fine result, so these warn of nothing then.
        say("%s%s", runs.last.call_count ? "warning: " : "", *note);
    trace_warn_of_pauses(runs.query->trace, &runs.last.warnings);
    say_each(&runs.last.warnings);
    return NULL;
}

const struct command stat_command = {
    .name = "stat",
    .operands = "[--] PROGRAM [ARGS] | -p PID",
    .summary = "Run a program, and show its counters' totals and top functions",

    .most_operands = SIZE_MAX,
    COMMAND_OPTIONS({&stat_option_group, 0}, USE(format_option_group, layout.format),
                    RECORDING_OPTION_USES(struct options), USE(filter_option_group, query.filter)),
    .run = run,
};
