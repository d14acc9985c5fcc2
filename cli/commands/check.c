#include "views/check.h"
#include "commands/options/command.h"
#include "console/terminal.h"
#include "record/target/launch.h"

static struct error *run(const void *terminal, struct invocation *invocation)
{
    AUTO(program_fini) struct program program = {0};
    if (invocation->operand_count)
        TRY(program_find(&program, invocation->operands));
    struct out *out = terminal_open(terminal);
    bool ready = check_machine(out);
    if (program.path)
        ready &= check_program(program.path, out);
    invocation->status = ready ? 0 : 1;
    return terminal_close(out);
}

const struct command check_command = {
    .name = "check",
    .operands = "[PROGRAM]",
    .summary = "Tell whether a program can be traced here, without running it",
    .most_operands = 1,
    .options = (const struct option_use[]){{&terminal_option_group, 0}, {0}},
    .options_size = sizeof(struct terminal_options),
    .run = run,
};
