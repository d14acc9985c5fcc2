#include "query/time_range.h"

void time_range_init(struct time_range *clip, uint64_t from_ns, uint64_t to_ns, bool no_outer)
{
    *clip = (struct time_range){.from_ns = from_ns, .to_ns = to_ns, .no_outer = no_outer};
}

// An event at `time_ns`, which lies between the previous one and `next`.
static struct event between(const struct time_range *clip, const struct event *next,
                            uint64_t time_ns, enum event_kind kind)
{
    uint64_t run_ns = MIN(clip->previous.run_ns + (time_ns - clip->previous.time_ns), next->run_ns);
    return (struct event){.time_ns = time_ns, .run_ns = run_ns, .kind = kind};
}

static void begin(struct time_range *clip, const struct event *next, event_vec *clipped)
{
    clip->phase = RANGE_INSIDE;
    clip->outer_count = clip->no_outer ? clip->open.count : 0;
    struct event carry = between(clip, next, clip->from_ns, EVENT_CARRY);
    for (size_t i = clip->outer_count; i < clip->open.count; i++) {
        carry.function = clip->open.items[i].function;
        carry.payload = event_values(&clip->open.items[i]);
        VEC_PUSH(clipped, carry);
    }
}

// A call that is left by a jump ends at the very time that the next one begins.
static bool is_past_end(const struct time_range *clip, const struct event *event)
{
    return event->time_ns > clip->to_ns ||
           (clip->no_outer && event->time_ns == clip->to_ns && !event_is_mark(event->kind) &&
            event_opens(event->kind) && clip->open.count == clip->outer_count &&
            clip->from_ns < clip->to_ns);
}

// Adds the part of a wait that lies in the range.
static void clip_wait(struct time_range *clip, const struct event *wait, event_vec *clipped)
{
    struct event start = {.time_ns = wait->time_ns - event_amount(wait),
                          .run_ns = wait->run_ns - event_amount(wait)};
    if (wait->time_ns < clip->from_ns || start.time_ns > clip->to_ns)
        return;
    if (clip->phase == RANGE_BEFORE && start.time_ns >= clip->from_ns)
        begin(clip, &start, clipped);
    clip->previous = start;
    if (clip->phase == RANGE_BEFORE)
        begin(clip, wait, clipped);
    uint64_t end_ns = MIN(wait->time_ns, clip->to_ns);
    VEC_PUSH(clipped, event_mark(end_ns, start.run_ns + (end_ns - start.time_ns), wait->kind,
                                 end_ns - MAX(start.time_ns, clip->from_ns)));
}

void time_range_apply(struct time_range *clip, const event_vec *events, event_vec *clipped)
{
    clipped->count = 0;
    VEC_EACH(event, events) {
        if (event->kind == EVENT_BLOCKED || event->kind == EVENT_PREEMPTED)
            clip_wait(clip, event, clipped);
        if (clip->phase == RANGE_BEFORE && event->time_ns >= clip->from_ns)
            begin(clip, event, clipped);
        if (clip->phase == RANGE_INSIDE && is_past_end(clip, event)) {
            clip->phase = RANGE_AFTER;
            for (size_t i = clip->outer_count; i < clip->open.count; i++)
                VEC_PUSH(clipped, between(clip, event, clip->to_ns, EVENT_CUT));
        }
        if (clip->phase == RANGE_AFTER)
            return;
        clip->previous = *event;
        if (event_is_mark(event->kind)) {
            if (event->kind >= EVENT_COUNTER) // Earlier ones too: they say where a count starts.
                VEC_PUSH(clipped, *event);
            continue;
        }
        if (event_opens(event->kind))
            VEC_PUSH(&clip->open, *event);
        else
            clip->open.count--;
        if (clip->open.count < clip->outer_count)
            clip->outer_count--;
        else if (clip->phase == RANGE_INSIDE)
            VEC_PUSH(clipped, *event);
    }
}

void time_range_fini(struct time_range *clip)
{
    vec_fini(&clip->open);
}
