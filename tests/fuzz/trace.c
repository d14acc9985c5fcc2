// Any file, through every command that reads one, and through the library.
#include <ftrace-c/reader.h>

#include "commands/options/command.h"
#include "fuzz.h"
#include "library/arrow_abi.h"

static const struct {
    const struct command *command; // Without one, the options are tables.
    const char *options;
} uses[] = {
    {&info_command, "--format=text"},
    {&info_command, "--format=json"},
    {&replay_command, "-f +time,delta,elapsed,module,task --srcline --column-view"},
    {&replay_command, "--fold -r 20ns~500ns"},
    {&report_command, "-f all --format=csv"},
    {&report_command, "--task -t 10ns -N b -C c"},
    {&report_command, "--by=file --format=json -D 3"},
    {&report_command, "--diff /proc/self/fd/0 --fail-on calls>1%@a"},
    {&replay_command, "--where paint@arg1~l -T .@backtrace,depth=3 -r 1us~"},
    {&report_command, "--by-arg .@arg1 -T main@time=1ns"},
    {&graph_command, "--no-collapse --min-percent=10"},
    {&graph_command, "--callers --format=json"},
    {&graph_command, "a"},
    {&graph_command, "--task"},
    {&report_command, "-d /proc/self/fd/0 --by=trace"},
    {&graph_command, "-d /proc/self/fd/0"},
    {&gprof_command, "-b"},
    {&gprof_command, "--format=json"},
    {&slowest_command, ". -r 5ns~900ns --no-outer"},
    {&slowest_command, "c --format=json"},
    {&dump_command, "--format=folded"},
    {&dump_command, "--format=folded --weight=off-cpu -r 30ns~450ns -H a"},
    {&dump_command, "--chrome --max-size=2kB"},
    {&dump_command, "--format=perfetto --wall-clock -t 5ns"},
    {&dump_command, "--format=speedscope -r 30ns~450ns"},
    {&dump_command, "--format=sqlite"},
    {&dump_command, "--format=jsonl"},
    {&dump_command, "--format=pprof"},
    {&dump_command, "--format=callgrind"},
    {&dump_command, "--format=gmon"},
    {&dump_command, "--graphviz"},
    {&dump_command, "--mermaid --min-percent=5"},
    {&flame_command, "-o - --hot-cold --per-thread"},
    {&flame_command, "-o - --diff /proc/self/fd/0 --reverse --weight=calls"},
    {&html_command, "-o - --collapse --no-source"},
    {&waits_command, "--format=text"},
    {&waits_command, "--by=object --format=json -d /proc/self/fd/0"},
    {&waits_command, "--format=csv -r 30ns~450ns -H a"},
    {&flame_command, "-o - --chain --per-thread --collapse"},
    {&dump_command, "--format=folded --weight=wakeup"},
    {&dump_command, "--trace=off -T b@trace_on -T c@trace_off"},
    {&dump_command, "--flame-graph --sample-time=10ns -T a@size=20 -T c@trace -t 50ns"},
    {&replay_command, "--flat --libname --no-event"},
    {&graph_command, "-f total,self,addr -s call"},
    {&report_command, "--diff /proc/self/fd/0 --diff-policy=full,percent --avg-self"},
    {&html_command, "-o - --no-source --diff /proc/self/fd/0"},
    {NULL, "info functions threads report arcs waits"},
    {NULL, "calls events"},
};

static void read_table(const struct ftrace_trace *trace, const char *name)
{
    struct ftrace_table *table = NULL;
    ftrace_error_free(ftrace_table_open(trace, name, NULL, &table));
    if (!table)
        return;
    struct ArrowArrayStream stream;
    ftrace_table_export(table, &stream);
    for (struct ArrowArray batch; stream.get_next(&stream, &batch) == 0 && batch.release;)
        batch.release(&batch);
    stream.release(&stream);
}

static void read_tables(const char *path, const char *list)
{
    struct ftrace_trace *trace = NULL;
    ftrace_error_free(ftrace_trace_open(path, &trace));
    AUTO(strings_fini) string_vec names = strings_split(trace ? list : "", " ");
    VEC_EACH(name, &names)
        read_table(trace, *name);
    ftrace_trace_close(trace);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct short_text path = fuzz_file(data, size);
    if (!freopen(path.text, "r", stdin)) // A second name for it, which the options can hold.
        abort();
    size_t use = size ? data[size - 1] % COUNT_OF(uses) : 0;
    if (!uses[use].command) {
        read_tables(path.text, uses[use].options);
        return 0;
    }
    AUTO_FREE char *line = string_format("-d %s %s", path.text, uses[use].options);
    AUTO(strings_fini) string_vec words = strings_split(line, " ");
    VEC_PUSH(&words, NULL);
    error_free(command_run(uses[use].command, words.items, &(int){0}));
    return 0;
}
