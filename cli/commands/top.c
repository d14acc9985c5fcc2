#include "views/top.h"

#include <signal.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <time.h>

#include "base/files.h"
#include "base/monotonic.h"
#include "commands/options/reading.h"
#include "commands/options/recording.h"
#include "console/say.h"

enum {
    DEFAULT_ROWS = 20,
    HEADER_ROWS = 4,
    SECOND_NS = 1000000000,
    GLANCE_NS = 50000000,
    PATIENCE_NS = 2 * SECOND_NS
};

struct options {
    char *path;
    struct record_options record;
    struct query_options query;
    uint64_t interval_ns;
    uint64_t table_count;
    int order; // An enum top_order.
};

static const struct option_group top_option_group = OPTION_GROUP(
    "Top",
    {"interval", 0, parse_duration, offsetof(struct options, interval_ns), "TIME",
     "Show a table this often; the default is 1s"},
    {"sort", 's', top_parse_order, offsetof(struct options, order), "FIELD",
     "Sort by self, total, calls, avg or cpu; the default is cpu with --sched, and else self"},
    {"count", 'n', parse_positive, offsetof(struct options, table_count), "N",
     "Show only this many; a program that top started still runs to its end"});

static volatile sig_atomic_t recorder_pid;

static void pass_on(int number, siginfo_t *info, UNUSED void *unused)
{
    if (info->si_code != SI_KERNEL) // The terminal's have reached the whole group.
        kill(recorder_pid, number);
}

// A screen is drawn over, and each line is cut to fit.
static size_t begin_table(struct out *out)
{
    struct winsize screen;
    if (ioctl(out->fd, TIOCGWINSZ, &screen) != 0) {
        out_text(out, out_size(out) ? "\n" : "");
        return DEFAULT_ROWS;
    }
    out_text(out, "\033[H\033[J\033[?7l");
    return screen.ws_row > HEADER_ROWS ? screen.ws_row - HEADER_ROWS : DEFAULT_ROWS;
}

static struct error *watch(const struct options *options, const char *path,
                           const struct query_options *query)
{
    AUTO(top_fini) struct top top = {.order = options->order};
    AUTO_FREE struct out *out = NEW(struct out);
    AUTO(strings_fini) string_vec notes = {0};
    out->fd = STDOUT_FILENO;
    uint64_t most_count = options->table_count ? options->table_count : UINT64_MAX;
    uint64_t shown_count = 0;
    uint64_t empty_ns = 0; // How long it has waited for a first call.
    for (bool is_live = true; is_live && shown_count < most_count;) {
        uint64_t due_ns =
            monotonic_ns() + (options->interval_ns ? options->interval_ns : SECOND_NS);
        AUTO(trace_drop) struct trace *trace = NULL;
        TRY(trace_open(path, &trace));
        is_live = trace->is_live;
        bool has_news = trace->end.time_ns > MAX(top.shown_ns, trace->run.start_ns);
        bool is_early = is_live && !shown_count && empty_ns < PATIENCE_NS && !trace->call_count &&
                        !trace->sampling.samples;
        if ((!has_news || is_early) && trace_has(trace, HAS_START)) {
            due_ns = monotonic_ns() + GLANCE_NS;
            empty_ns += has_news ? GLANCE_NS : 0;
        } else {
            TRY(top_write(&top, trace, query, begin_table(out), out, &notes));
            out_text(out, isatty(out->fd) ? "\033[?7h" : "");
            out_flush(out);
            shown_count++;
        }
        while (is_live && shown_count < most_count && monotonic_ns() < due_ns &&
               trace_is_being_written(path))
            nanosleep(&(struct timespec){.tv_nsec = GLANCE_NS}, NULL);
        is_live &= !out->failure;
    }
    say_each(&notes);
    return out_finish(out);
}

// Does not return.
static void record_summary(const struct options *options, char *const *argv, const char *path)
{
    struct record_options record = options->record;
    record.summary = true;
    struct staged_file output;
    struct recording result = {0};
    struct error *error = output_open(&output, path);
    if (!error)
        error = record_program(argv, &record, &options->query.filter, &output, false, &result);
    staged_file_close(&output);
    if (error)
        say("%s%s", error->kind == ERROR_NOT_IN_SUMMARY ? "top records with --summary: " : "",
            error->message);
    say_each(&result.warnings);
    _exit(error ? error->status : result.status);
}

static struct error *watch_program(const struct options *options, struct invocation *invocation,
                                   const char *path)
{
    recorder_pid = fork();
    if (recorder_pid < 0)
        return error_errno("cannot start the recorder");
    if (!recorder_pid)
        record_summary(options, invocation->operands, path);
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sigaction(numbers[i],
                  &(struct sigaction){.sa_sigaction = pass_on, .sa_flags = SA_SIGINFO | SA_RESTART},
                  NULL);
    int status = 0;
    pid_t ended = 0;
    while (!trace_is_being_written(path) && !(ended = waitpid(recorder_pid, &status, WNOHANG)))
        nanosleep(&(struct timespec){.tv_nsec = GLANCE_NS / 10}, NULL);
    struct query_options rest = options->query;
    rest.filter.are_applied = true;
    struct error *error = access(path, F_OK) == 0 ? watch(options, path, &rest) : NULL;
    if (!ended && options->record.pids.count)
        kill(recorder_pid, SIGTERM);
    else if (!ended && trace_is_being_written(path))
        say("no more tables; waiting for the program to end");
    if (!ended)
        waitpid(recorder_pid, &status, 0);
    invocation->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    return error;
}

static struct error *run(const void *opaque, struct invocation *invocation)
{
    const struct options *options = opaque;
    if (!invocation->operand_count && !options->record.pids.count)
        return watch(options, trace_path(options->path), &options->query);
    TRY(recording_check_subject(&options->record, "top", invocation->operand_count));
    if (options->path)

        return error_new(
            "-d names a recording to watch, and a program starts one; give one of them");
    AUTO_FREE char *directory = string_format("%s/ftrace-c-XXXXXX", temporary_directory());
    if (!mkdtemp(directory))
        return error_errno("cannot make '%s'", directory);
    AUTO_FREE char *path = string_format("%s/trace", directory);
    struct error *error = watch_program(options, invocation, path);
    unlink(path);
    rmdir(directory);
    return error;
}

const struct command top_command = {
    .name = "top",
    .operands = "[[--] PROGRAM [ARGS] | -p PID]",
    .summary = "Show the busiest functions of a running program, or of a recording",
    .most_operands = SIZE_MAX,
    COMMAND_OPTIONS(USE(file_option_group, path), {&top_option_group, 0},
                    RECORDING_OPTION_USES(struct options), USE(filter_option_group, query.filter)),
    .run = run,
};
