#include "record/counting.h"

_Static_assert(COUNTER_LIMIT + 6 <= LIMIT_COUNTERS, "a trace has room for the heap and the states");

static void add_counter(struct code_map *code_map, struct counter_record record)
{
    writer_record(code_map->writer, RECORD_COUNTER, ++code_map->rules.counter_count, &record);
}

struct error *counting_begin(const struct record_config *config, struct code_map *code_map)
{
    const struct record_options *options = &config->options;
    const struct perf_counters *perf_counters = &config->perf_counters;
    struct shm *shm = code_map->shm;
    for (size_t i = 0; i < perf_counters->events.count; i++) {
        const struct event_spec *event = &perf_counters->events.items[i];
        add_counter(code_map, (struct counter_record){.name = event->name,
                                                      .role = event->role,
                                                      .remark = perf_counters->remarks.items[i],
                                                      .kind = event->is_time ? COUNTER_NANOSECONDS
                                                                             : COUNTER_EVENTS});
    }
    if (options->heap) { // In the order of allocations.h.
        add_counter(code_map, (struct counter_record){.name = "alloc"});
        add_counter(code_map, (struct counter_record){.name = "allocs"});
        add_counter(code_map, (struct counter_record){.name = "leak", .kind = COUNTER_LEAK});
    }
    code_map->rules.first_state = code_map->rules.counter_count;
    if (options->follows_switches) {
        add_counter(code_map, (struct counter_record){.name = "cpu", .kind = COUNTER_RUNNING});
        add_counter(code_map, (struct counter_record){.name = "blocked", .kind = COUNTER_BLOCKED});
        add_counter(code_map,
                    (struct counter_record){.name = "preempted", .kind = COUNTER_PREEMPTED});
    }
    shm->settings.follows_switches = options->follows_switches;
    if (perf_counters->events.count) {
        struct extent extent = shm_take(shm, sizeof perf_counters->specs);
        if (!extent.size_bytes)
            return error_new("there is no room for counters; raise the limit with 'ulimit -f'");
        memcpy(shm->base + extent.offset, &perf_counters->specs, sizeof perf_counters->specs);
        shm->settings.perf_counters_offset = extent.offset;
    }
    shm_restore(shm);
    return NULL;
}

static const char *describe_cause(int cause)
{
    switch (cause) {
    case EBADF:
        return "the program closed its descriptor";
    case EBUSY:
        return "something else took its register";
    case ECANCELED:
        return "the program turned its counters off";
    case EXDEV:
        return "a child of clone shares their thread-local storage";
    case ENOENT:
        return "its variable is not in that process";
    case EMFILE:
        return "there were no descriptors to spare; raise 'ulimit -n'";
    case EPERM:
        return "a seccomp filter or a security policy denies perf_event_open, or reading it";
    case ENOMEM:
        return "there was no memory to lock; raise 'ulimit -l'";
    case EACCES:
        return "the process gave up the right to count it";
    case ENOBUFS:
        return "they switched faster than the recorder could follow";
    case ESRCH:
        return "they had ended already, or are in a pid namespace of their own";
    default:
        return strerror(cause);
    }
}

void counting_note_losses(const struct drain_context *context, struct notes *notes)
{
    if (context->has_uncounted_ends)
        notes_add(notes, 0,
                  "some threads were ended in the middle of a call; what they did after their "
                  "last traced call or return is missing from the counters");
    for (size_t i = 0; i <= COUNTER_LIMIT; i++)
        if (context->loss_causes[i])
            notes_add(notes, 0,
                      "%s was lost in some threads, and is unavailable for their calls from "
                      "then on: %s",
                      i < COUNTER_LIMIT ? context->config->perf_counters.events.items[i].name
                                        : "--sched",
                      describe_cause(context->loss_causes[i]));
}

bool counting_slows_hooks(const struct record_config *config)
{
    const struct perf_counter_specs *specs = &config->perf_counters.specs;
    for (uint32_t i = 0; i < specs->count; i++)
        if (specs->items[i].method != PERF_COUNTER_RING && specs->everywhere)
            return true;
    return false;
}
