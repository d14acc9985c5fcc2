#include "record/control.h"

#include "base/monotonic.h"
#include "base/text.h"
#include "console/say.h"

enum { NOTED_CHANGES = 5 };

struct error *control_init(struct control *control, struct processes *processes,
                           struct retention *retention)
{
    *control = (struct control){.processes = processes,
                                .retention = retention,
                                .filters = processes->context.drain->config->filters,
                                .socket.fd = -1,
                                .stopper = -1};
    return control_socket_open(&control->socket);
}

static struct error *take_snapshot(struct control *control, char **path)
{
    struct processes *processes = control->processes;
    uint64_t now_ns = processes_flush(processes, true);
    return retention_snapshot(
        control->retention,
        (struct end_record){.time_ns = now_ns,
                            .paused_ns = processes->context.store->writer.paused_ns,
                            .all_paused_ns = processes->context.drain->all_paused_ns,
                            .pid = control->program_pid},
        path);
}

void control_serve(struct control *control)
{
    struct control_state *state = control->processes->context.control;
    if (!state->wants_snapshot || !control->processes->has_scanned ||
        !retention_admits_snapshot(control->retention, monotonic_ns()))
        return;
    state->wants_snapshot = false;
    AUTO_FREE char *path = NULL;
    AUTO(error_drop) struct error *error = take_snapshot(control, &path);
    if (error)
        notes_add(control->retention->notes, 0, "%s", error->message);
    else
        say("a snapshot is in %s", path);
}

static void toggle(struct control *control, enum toggle which)
{
    struct shm *shm = control->processes->shm;
    struct control_state *state = control->processes->context.control;
    if (which == TOGGLE_ON) {
        shm->session->is_disabled = 0;
        switcher_follow(&control->processes->context.drain->code->switcher);
    }
    state->uses_toggles = control->processes->context.drain->config->allows_toggles;
    toggles_add(&state->toggles, which,
                ticker_round_ns(control->processes->context.drain->ticker, monotonic_ns()));
    if (which != TOGGLE_ON && shm->settings.may_disable) {
        shm->session->needs_resync = 1;
        shm->session->is_disabled = 1;
    }
}

static struct short_text elapsed(const struct control *control)
{
    return text_duration(monotonic_ns() - control->processes->context.drain->clock.first.ns);
}

static struct error *change_filters(struct control *control, struct control_request *request,
                                    char **answer)
{
    const struct code_map *code_map = &control->processes->context.drain->code->map;
    const struct filter_options *given = &request->filters;
    struct filter_options next = control->filters;
    next.catalog = code_map_catalog(&control->processes->context.drain->code->map);
    next.include = given->include.count || request->clears ? given->include : next.include;
    next.exclude = given->exclude.count || request->clears ? given->exclude : next.exclude;
    next.max_depth = given->max_depth || request->clears ? given->max_depth : next.max_depth;
    next.min_time_ns =
        given->min_time_ns || request->clears ? given->min_time_ns : next.min_time_ns;
    AUTO(filter_rules_fini) struct filter_rules rules;
    TRY(filter_rules_init(&rules, &next));
    control->processes->shm->session->needs_resync = 1;
    processes_change_rules(control->processes, &rules);
    switcher_update(&control->processes->context.drain->code->switcher);
    control->filters = next;
    VEC_PUSH(&control->requests, *request);
    *request = (struct control_request){0};

    const char *text = code_map->rules.text;
    if (control->requests.count <= NOTED_CHANGES)
        notes_add(code_map->notes, 0, "%s into the run, the filters became: %s",
                  elapsed(control).text, *text ? text : "none");
    else
        notes_add(code_map->notes, 0, "the filters were changed again later");
    AUTO(strings_fini) string_vec lines = {0};
    VEC_PUSH(&lines, string_format("filters: %s", *text ? text : "none"));
    if (code_map->modules.count)
        filter_rules_warnings(&code_map->rules, &lines);
    *answer = strings_join(&lines, "\n");
    return NULL;
}

static char *describe(const struct control *control)
{
    const struct retention *retention = control->retention;
    const struct record_options *options = retention->options;
    const struct writer *writer = &retention->store->writer;
    uint64_t call_count =
        options->summary ? retention->saved.tally.call_count : writer_call_count(writer);
    uint64_t size_bytes = options->ring_bytes
                              ? retention->buffer.records.count + retention->buffer.event_bytes
                          : options->summary ? retention->saved.size_bytes
                                             : writer->size_bytes;
    const char *form = options->summary || retention->limit_reached_ns ? ", as a summary" : "";
    const char *filters = control->processes->context.drain->code->map.rules.text;
    return string_format(
        "recording: %s\npid: %d\nprocesses: %zu\nelapsed: %s\ncalls: %s\nsize: %s%s\nfilters: %s",
        toggles_are_on(&control->processes->context.control->toggles) ? "on" : "off",
        control->program_pid, control->processes->items.count, elapsed(control).text,
        text_count(call_count).text, text_size(size_bytes).text,
        options->ring_bytes ? ", in the ring" : form, *filters ? filters : "none");
}

static struct error *carry_out(struct control *control, struct control_request *request,
                               char **answer)
{
    if (request->kind == CONTROL_SNAPSHOT)
        return take_snapshot(control, answer);
    if (request->kind == CONTROL_STATUS) {
        *answer = describe(control);
        return NULL;
    }
    if (!control->processes->context.drain->config->allows_toggles)
        return error_new("its mode counts every call, so it takes only stop and status");
    if (request->kind == CONTROL_FILTER)
        return change_filters(control, request, answer);
    toggle(control, request->kind == CONTROL_ON ? TOGGLE_ON : TOGGLE_OFF);
    return NULL;
}

void control_serve_request(struct control *control, int caller)
{
    AUTO(control_request_fini) struct control_request request;
    AUTO_FREE char *answer = NULL;
    if (!control_socket_receive(caller, &request) || control->stopper >= 0 ||
        control->socket.fd < 0) {
        close(caller);
        return;
    }
    processes_serve(control->processes); // The request comes after all that has happened so far.
    if (request.kind == CONTROL_STOP) {
        toggle(control, TOGGLE_FINISH);
        control->stopper = caller;
        return;
    }
    struct error *error = carry_out(control, &request, &answer);
    control_socket_answer(caller, error, answer);
}

void control_toggle(struct control *control, enum toggle which)
{
    if (control->processes->context.control->toggles.is_finished)
        return;
    processes_serve(control->processes);
    toggle(control, which);
}

void control_close(struct control *control)
{
    if (control->stopper >= 0)
        control_socket_answer(control->stopper, NULL, NULL);
    fd_close(&control->socket.fd);
    control->stopper = control->socket.fd = -1;
}

void control_fini(struct control *control)
{
    if (control->processes)
        control_close(control);
    VEC_EACH(request, &control->requests)
        control_request_fini(request);
    vec_fini(&control->requests);
}
