#include "record/counting.h"

_Static_assert(2 * COUNTER_LIMIT + 8 <= LIMIT_COUNTERS,
               "a trace has room for the heap, the states and the corrections");

static void add_counter(struct code_map *code_map, struct counter_record record)
{
    writer_record(code_map->writer,
                  record.kind >= COUNTER_PEAK ? RECORD_PATH_COUNTER : RECORD_COUNTER,
                  ++code_map->rules.counter_count, &record);
}

static struct counter_record record_of(const struct perf_counters *counters, size_t index)
{
    const struct event_spec *event = &counters->events.items[index];
    return (struct counter_record){.name = event->name,
                                   .role = event->role,
                                   .remark = counters->remarks.items[index],
                                   .kind = event->is_time ? COUNTER_NANOSECONDS : COUNTER_EVENTS,
                                   .scale = event->scale};
}

static struct error *share_specs(struct drain_context *context)
{
    const struct perf_counter_specs *specs = &context->config->perf_counters.specs;
    struct shm *shm = context->code->map.shm;
    struct extent extent = shm_take(shm, sizeof *specs);
    if (!extent.size_bytes)
        return error_new("there is no room for counters; raise the limit with 'ulimit -f'");
    context->shared_specs = memcpy(shm->base + extent.offset, specs, sizeof *specs);
    shm->settings.perf_counters_offset = extent.offset;
    for (uint32_t i = 0; i < specs->count; i++)
        shm->settings.reading_count += specs->items[i].method == PERF_COUNTER_PMC;
    // Reading them is cheap, and only then can the hooks of the other functions be left out.
    shm->settings.reads_pmcs =
        shm->settings.reading_count || (specs->corrected && specs->everywhere);

    return NULL;
}

struct error *counting_begin(struct record_config *config, struct drain_context *context)
{
    const struct record_options *options = &config->options;
    struct perf_counters *perf_counters = &config->perf_counters;
    struct code_map *code_map = &context->code->map;
    struct shm *shm = code_map->shm;

    for (size_t i = 0; i < perf_counters->events.count; i++)
        add_counter(code_map, record_of(perf_counters, i));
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
    if (options->heap) {
        add_counter(code_map, (struct counter_record){.name = "peak", .kind = COUNTER_PEAK});
        add_counter(code_map, (struct counter_record){.name = "live", .kind = COUNTER_LIVE});
    }
    for (size_t i = 0; i < perf_counters->events.count; i++) {
        perf_counters->corrections[i] = code_map->rules.counter_count;
        if (perf_counters->specs.corrected >> i & 1)
            add_counter(code_map,
                        (struct counter_record){.name = perf_counters->events.items[i].name,
                                                .kind = COUNTER_CORRECTION,
                                                .corrects = i + 1});
    }

    shm->settings.follows_switches = options->follows_switches && !config->counts_only;
    if (perf_counters->events.count)
        TRY(share_specs(context));
    if (perf_counters->slowness && !options->totals)
        notes_add(code_map->notes, 0, "%s", perf_counters->slowness);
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
    case ENXIO:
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
        return "they had ended already, or /proc does not show them";
    default:
        return strerror(cause);
    }
}

// The remarks of events that only some cores count get the share of the time that those had.
static void note_coverage(const struct perf_counters *counters, struct writer *writer)
{
    for (size_t i = 0; i < counters->events.count; i++) {
        struct counter_record record = record_of(counters, i);
        AUTO_FREE char *share = coverage_describe(&counters->coverages[i]);
        AUTO_FREE char *remark = share ? string_format("%s, %s", record.remark, share) : NULL;
        record.remark = remark;
        if (remark)
            writer_record(writer, RECORD_COUNTER, i + 1, &record);
    }
}

void counting_note_losses(const struct drain_context *context, struct notes *notes)
{
    const struct perf_counter_specs *shared = context->shared_specs;
    note_coverage(&context->config->perf_counters, notes->writer);
    if (context->config->perf_counters.specs.corrected && context->registry->thread_count &&
        shared->costs_state != COSTS_KNOWN)
        notes_add(notes, 0,
                  "the hooks could not be measured, so the hardware counters include them");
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
        if (specs->items[i].method != PERF_COUNTER_RING &&
            (specs->everywhere || specs->items[i].method == PERF_COUNTER_PMC))
            return true;
    return false;
}
