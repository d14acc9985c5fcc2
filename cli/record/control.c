#include "record/control.h"

#include "base/progress.h"
#include "base/text.h"

enum { NOTED_CHANGES = 5 };

static struct error *take_snapshot(struct steering *steering, char **path)
{
    struct processes *processes = steering->processes;
    uint64_t now_ns = processes_flush(processes, true);
    return keeper_snapshot(steering->keeper,
                           (struct end_record){now_ns, processes->pipeline->writer.paused_ns,
                                               .pid = steering->program_pid},
                           path);
}

void steering_serve(struct steering *steering)
{
    struct pipeline *pipeline = steering->processes->pipeline;
    if (!pipeline->wants_snapshot || !keeper_admits_snapshot(steering->keeper, monotonic_ns()))
        return;
    pipeline->wants_snapshot = false;
    AUTO(free_pointer) char *path = NULL;
    AUTO(error_drop) struct error *error = take_snapshot(steering, &path);
    if (error)
        notes_add(pipeline->catalog.notes, 0, "%s", error->message);
    else
        say("a snapshot is in %s", path);
}

static void turn(struct steering *steering, enum turn which)
{
    struct arena *arena = steering->processes->arena;
    struct pipeline *pipeline = steering->processes->pipeline;
    if (which == TURN_ON)
        arena->session->is_asleep = 0;
    pipeline->may_turn = !pipeline->catalog.common_action;
    turns_add(&pipeline->turns, which, monotonic_ns());
    if (which != TURN_ON && arena->settings.may_sleep)
        arena->session->is_asleep = arena->session->is_disturbed = 1;
}

static struct error *change_filters(struct steering *steering, struct order *order, char **answer)
{
    struct pipeline *pipeline = steering->processes->pipeline;
    const struct filter_options *given = &order->filters;
    struct filter_options next = steering->filters;
    next.include = given->include.count || order->clears ? given->include : next.include;
    next.exclude = given->exclude.count || order->clears ? given->exclude : next.exclude;
    next.max_depth = given->max_depth || order->clears ? given->max_depth : next.max_depth;
    next.min_time_ns = given->min_time_ns || order->clears ? given->min_time_ns : next.min_time_ns;
    AUTO(filter_rules_fini) struct filter_rules rules;
    TRY(filter_rules_init(&rules, &next));
    steering->processes->arena->session->is_disturbed = 1;
    processes_change_rules(steering->processes, &rules);
    steering->filters = next;
    VEC_PUSH(&steering->orders, *order);
    *order = (struct order){0};

    AUTO(free_pointer) char *text = filter_options_text(&next);
    if (steering->orders.count <= NOTED_CHANGES)
        notes_add(pipeline->catalog.notes, 0, "%s into the run, the filters became: %s",
                  text_duration(monotonic_ns() - pipeline->clock.first.ns).text,
                  *text ? text : "none");
    else
        notes_add(pipeline->catalog.notes, 0, "the filters were changed again later");
    AUTO(strings_fini) string_vec lines = {0};
    VEC_PUSH(&lines, string_format("filters: %s", *text ? text : "none"));
    if (pipeline->catalog.modules.count)
        filter_rules_warnings(&pipeline->catalog.rules, &lines);
    *answer = strings_join(&lines, "\n");
    return NULL;
}

static char *describe(const struct steering *steering)
{
    const struct pipeline *pipeline = steering->processes->pipeline;
    const struct keeper *keeper = steering->keeper;
    const struct backlog *backlog = &keeper->backlog;
    AUTO(free_pointer) char *filters = filter_options_text(&steering->filters);
    bool is_ring = steering->mode & MODE_RING;
    const struct writer *written = keeper->is_summary ? &keeper->saved : &pipeline->writer;
    return string_format(
        "recording: %s\npid: %d\nprocesses: %zu\nelapsed: %s\ncalls: %s\nsize: %s%s\nfilters: %s",
        pipeline->turns.times_ns.count % 2 ? "off" : "on", steering->program_pid,
        steering->processes->images.count,
        text_duration(monotonic_ns() - pipeline->clock.first.ns).text,
        text_count(written->call_count).text,
        text_size(is_ring ? backlog->records.count + backlog->event_bytes : written->size_bytes)
            .text,
        is_ring                                          ? ", in the ring"
        : keeper->is_summary || keeper->limit_reached_ns ? ", as a summary"
                                                         : "",
        *filters ? filters : "none");
}

static struct error *carry_out(struct steering *steering, struct order *order, char **answer)
{
    if (order->kind == ORDER_SNAPSHOT)
        return take_snapshot(steering, answer);
    if (order->kind == ORDER_STATUS) {
        *answer = describe(steering);
        return NULL;
    }
    if (steering->mode & (MODE_COUNTED | MODE_ADAPTIVE))
        return error_new("its mode counts every call, so it takes only stop and status");
    if (order->kind == ORDER_FILTER)
        return change_filters(steering, order, answer);
    turn(steering, order->kind == ORDER_ON ? TURN_ON : TURN_OFF);
    return NULL;
}

void steering_obey(struct steering *steering, int caller)
{
    AUTO(order_fini) struct order order;
    AUTO(free_pointer) char *answer = NULL;
    if (!control_hear(caller, &order) || steering->stopper >= 0 || steering->control.fd < 0) {
        close(caller);
        return;
    }
    processes_serve(steering->processes); // The order comes after all that has happened so far.
    if (order.kind == ORDER_STOP) {
        turn(steering, TURN_FINISH);
        steering->stopper = caller;
        return;
    }
    struct error *error = carry_out(steering, &order, &answer);
    control_answer(caller, error, answer);
}

void steering_turn(struct steering *steering, enum turn which)
{
    if (steering->processes->pipeline->turns.is_finished)
        return;
    processes_serve(steering->processes);
    turn(steering, which);
}

void steering_close(struct steering *steering)
{
    if (steering->stopper >= 0)
        control_answer(steering->stopper, NULL, NULL);
    fd_close(&steering->control.fd);
    steering->stopper = steering->control.fd = -1;
}

void steering_fini(struct steering *steering)
{
    steering_close(steering);
    VEC_EACH(order, &steering->orders)
        order_fini(order);
    vec_fini(&steering->orders);
}
