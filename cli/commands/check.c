#include "views/check.h"
#include "commands/options/command.h"

#include "console/terminal.h"
#include "record/attach/attach.h"
#include "record/target/preload.h"
#include "record/target/running.h"

struct options {
    struct terminal_options terminal;
    id_vec pids;
};

static const struct option_group check_option_group =
    OPTION_GROUP("Running processes", {"pid", 'p', parse_pids, offsetof(struct options, pids),
                                       "PID,...", "Tell whether these can be attached to"});

static bool check_process(pid_t pid, struct out *out)
{
    AUTO_FREE char *runtime = NULL;
    AUTO(program_fini) struct program program = {0};
    AUTO(error_drop) struct error *error = running_find(&program, pid);
    if (!error)
        out_field(out, "process:", "%d, %s", pid, program.path);
    error = error ? error : preload_locate(WHOLE_RUNTIME_NAME, &runtime);
    error = error ? error : attach_check(pid, runtime);
    if (error)
        out_field(out, "verdict:", "%s%s", error->message,
                  program.path ? ". --sample works without that" : "");
    else
        out_field(out, "verdict:", "it can be attached to%s",
                  running_has_hooks(pid) ? ""
                                         : "; it has no hooks, so give -P, --libcall or --sample");
    return !error;
}

static struct error *run(const void *opaque, struct invocation *invocation)
{
    const struct options *options = opaque;
    AUTO(program_fini) struct program program = {0};
    if (invocation->operand_count)
        TRY(program_find(&program, invocation->operands));
    struct out *out = terminal_open(&options->terminal);
    bool ready = check_machine(out);
    if (program.path)
        ready &= check_program(program.path, out);
    VEC_EACH(pid, &options->pids)
        ready &= check_process((pid_t)*pid, out);
    invocation->status = ready ? 0 : 1;
    return terminal_close(out);
}

const struct command check_command = {
    .name = "check",
    .operands = "[PROGRAM | -p PID]",
    .summary = "Tell whether a program can be traced here, without running it",
    .most_operands = 1,
    COMMAND_OPTIONS({&check_option_group, 0}, USE(terminal_option_group, terminal)),
    .run = run,
};
