// Any file, through every command that reads one.
#include "commands/options/command.h"
#include "fuzz.h"

static const struct {
    const struct command *command;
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
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct short_text path = fuzz_file(data, size);
    if (!freopen(path.text, "r", stdin)) // A second name for it, which the options can hold.
        abort();
    size_t use = size ? data[size - 1] % COUNT_OF(uses) : 0;
    AUTO_FREE char *line = string_format("-d %s %s", path.text, uses[use].options);
    AUTO(strings_fini) string_vec words = strings_split(line, " ");
    VEC_PUSH(&words, NULL);
    error_free(command_run(uses[use].command, words.items, &(int){0}));
    return 0;
}
