#include "analysis/filter.h"

bool filter_looks_at_entry(const struct filter_options *options)
{
    return options->include.count || options->exclude.count || options->hide.count ||
           options->locations.count || options->max_depth || options->min_size_bytes;
}

struct filter_rules filter_rules_from(const struct filter_options *options)
{
    uint32_t depth =
        options->max_depth ? MIN(options->max_depth, SCOPE_UNLIMITED) : SCOPE_UNLIMITED;
    return (struct filter_rules){
        .scope = {.root = options->include.count ? 0 : depth, .max_depth = depth},
        .min_time_ns = options->min_time_ns,
        .has_goals = options->goals.count > 0,
        .active = filter_looks_at_entry(options) || options->min_time_ns || options->goals.count,
    };
}

static void keep_open_calls(struct filter *filter, event_vec *kept)
{
    for (; filter->kept_depth < filter->frames.count; filter->kept_depth++)
        if (filter->frames.items[filter->kept_depth].shown)
            VEC_PUSH(kept, filter->frames.items[filter->kept_depth].opening);
}

static void open_call(struct filter *filter, const struct filter_rules *rules,
                      const struct event *event, event_vec *kept)
{
    unsigned action = rules->actions.items[event->function];
    struct filter_frame frame = {
        .opening = *event,
        .scope = filter->frames.count ? VEC_LAST(&filter->frames).scope : rules->scope.root,
        .wanted = !rules->has_goals || (action & ACTION_GOAL),
    };
    frame.shown = scope_enter(&rules->scope, action, &frame.scope);
    VEC_PUSH(&filter->frames, frame);
    if (frame.wanted && !rules->min_time_ns)
        keep_open_calls(filter, kept);
}

static void close_call(struct filter *filter, const struct filter_rules *rules,
                       const struct event *event, event_vec *kept)
{
    const struct filter_frame *frame = &VEC_LAST(&filter->frames);
    if (frame->wanted && event->run_ns - frame->opening.run_ns >= rules->min_time_ns)
        keep_open_calls(filter, kept);
    if (filter->kept_depth == filter->frames.count--) {
        filter->kept_depth--;
        if (frame->shown)
            VEC_PUSH(kept, *event);
    }
}

void filter_apply(struct filter *filter, const struct filter_rules *rules, const event_vec *events,
                  event_vec *kept)
{
    kept->count = 0;
    VEC_EACH(event, events) {
        if (event_opens(event->kind))
            open_call(filter, rules, event, kept);
        else
            close_call(filter, rules, event, kept);
    }
}

void filter_fini(struct filter *filter)
{
    vec_fini(&filter->frames);
}
