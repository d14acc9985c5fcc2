#include "base/text.h"
#include "commands/options/reading.h"
#include "record/control_socket.h"

struct options {
    char *path;
    struct order order;
};

static struct error *send_order(const struct trace *trace, const struct order *order,
                                struct out *out)
{
    AUTO(free_pointer) char *answer = NULL;
    TRY(error_within(control_send(trace->run.control, order, &answer), "'%s'", trace->path));
    AUTO(strings_fini) string_vec lines = strings_split(answer ? answer : "", "\n");
    VEC_EACH(line, &lines) {
        AUTO(free_pointer) char *printable = text_printable(*line);
        out_format(out, "%s\n", printable);
    }
    return out_finish(out);
}

static struct error *run(const void *opaque, struct invocation *invocation)
{
    const struct options *options = opaque;
    struct order order = options->order;
    const struct filter_options *filters = &order.filters;
    bool has_filters = order.clears || filters->include.count || filters->exclude.count ||
                       filters->max_depth || filters->min_time_ns;
    int kind = has_filters ? ORDER_FILTER : ORDER_STATUS;
    if (invocation->operand_count)
        TRY(parse_choice(*invocation->operands,
                         (const char *const[]){"", "on", "off", "snapshot", "stop", "status", NULL},
                         &kind));
    AUTO(trace_drop) struct trace *trace = NULL;
    TRY(trace_open(trace_path(options->path), &trace));
    AUTO(free_pointer) struct out *out = NEW(struct out);
    out->fd = STDOUT_FILENO;
    if (has_filters)
        TRY(send_order(trace, &order, out));
    return kind == ORDER_FILTER ? NULL : send_order(trace, &(struct order){.kind = kind}, out);
}

const struct command ctl_command = {
    .name = "ctl",
    .operands = "[on|off|snapshot|stop|status]",
    .summary = "Steer a recording that is under way",
    .most_operands = 1,
    .options =
        (const struct option_use[]){
            {&file_option_group, offsetof(struct options, path)},
            {&order_option_group, offsetof(struct options, order)},
            {0},
        },
    .options_size = sizeof(struct options),
    .run = run,
};
