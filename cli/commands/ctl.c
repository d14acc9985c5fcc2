#include "base/text.h"
#include "commands/options/reading.h"
#include "record/control_socket.h"

struct options {
    char *path;
    struct control_request request;
};

#define FIELD(name) offsetof(struct control_request, name)

static const struct option_group control_option_group =
    OPTION_GROUP("Filters (each takes the place of the one in force)",
                 {"filter", 'F', parse_strings, FIELD(filters.include), "PATTERN",
                  "Keep only these functions and their callees"},
                 {"notrace", 'N', parse_strings, FIELD(filters.exclude), "PATTERN",
                  "Leave out these functions and their callees"},
                 {"depth", 'D', parse_positive, FIELD(filters.max_depth), "N",
                  "Leave out calls nested deeper than N"},
                 {"time-filter", 't', parse_duration, FIELD(filters.min_time_ns), "TIME",
                  "Leave out calls shorter than TIME"},
                 {"clear", 0, parse_flag, FIELD(clears), NULL, "First take away all four"});

static struct error *send_request(const struct trace *trace, const struct control_request *request,
                                  struct out *out)
{
    AUTO_FREE char *answer = NULL;
    TRY(error_within(control_socket_send(trace->run.control, request, &answer), "'%s'",
                     trace->path));
    AUTO(strings_fini) string_vec lines = strings_split(answer ? answer : "", "\n");
    VEC_EACH(line, &lines) {
        AUTO_FREE char *printable = text_printable(*line);
        out_format(out, "%s\n", printable);
    }
    return out_finish(out);
}

static struct error *run(const void *opaque, struct invocation *invocation)
{
    const struct options *options = opaque;
    struct control_request request = options->request;
    const struct filter_options *filters = &request.filters;
    bool has_filters = request.clears || filters->include.count || filters->exclude.count ||
                       filters->max_depth || filters->min_time_ns;
    int kind = has_filters ? CONTROL_FILTER : CONTROL_STATUS;
    if (invocation->operand_count)
        TRY(parse_choice(*invocation->operands,
                         (const char *const[]){"", "on", "off", "snapshot", "stop", "status", NULL},
                         &kind));
    AUTO(trace_drop) struct trace *trace = NULL;
    TRY(trace_open(trace_path(options->path), &trace));
    AUTO_FREE struct out *out = NEW(struct out);
    out->fd = STDOUT_FILENO;
    if (has_filters)
        TRY(send_request(trace, &request, out));
    return kind == CONTROL_FILTER
               ? NULL
               : send_request(trace, &(struct control_request){.kind = kind}, out);
}

const struct command ctl_command = {
    .name = "ctl",
    .operands = "[on|off|snapshot|stop|status]",
    .summary = "Steer a recording that is under way",
    .most_operands = 1,
    COMMAND_OPTIONS(USE(file_option_group, path), USE(control_option_group, request)),
    .run = run,
};
