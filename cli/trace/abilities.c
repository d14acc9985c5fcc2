// What follows from the way that a trace was recorded.
#include "trace/trace.h"

// The tracer's own counters. A version 1 file stores no unit, so a name may have to tell it.
static const struct own_counter {
    const char *name;
    bool is_state; // Else it is the heap's.
    bool is_in_bytes;
} own_counters[] = {{"cpu", true, false},     {"off-cpu", true, false},
                    {"blocked", true, false}, {"preempted", true, false},
                    {"alloc", false, true},   {"allocs", false, false},
                    {"leak", false, false},   {"peak", false, false},
                    {"live", false, false},   {0}};

static const struct own_counter *own_counter_named(const char *name)
{
    const struct own_counter *it = own_counters;
    while (it->name && strcmp(it->name, name) != 0)
        it++;
    return it;
}

const char *trace_counter_setting(const struct trace *trace, const char *name)
{
    const struct own_counter *it = own_counter_named(name);
    if (!it->name || trace_has(trace, it->is_state ? HAS_STATES : HAS_HEAP_PATHS))
        return NULL;
    return it->is_state ? "{states}" : "{heap}";
}

static enum counter_unit unit_of(const struct counter_record *counter)
{
    if (counter->kind == COUNTER_CORRECTION)
        return IN_EVENTS;
    if (counter->kind == COUNTER_EVENTS)
        return own_counter_named(counter->name)->is_in_bytes ? IN_BYTES : IN_EVENTS;
    return counter->kind >= COUNTER_LEAK ? IN_BYTES : IN_NANOSECONDS;
}

static size_t find_states(const struct trace *trace)
{
    for (size_t i = 0; i + 2 < trace->counter_count; i++)
        if (trace->counters[i].kind == COUNTER_RUNNING &&
            trace->counters[i + 1].kind == COUNTER_BLOCKED &&
            trace->counters[i + 2].kind == COUNTER_PREEMPTED)
            return i;
    return trace->counter_count;
}

void trace_find_abilities(struct trace *trace)
{
    for (size_t i = 0; i < trace->counter_count; i++)
        trace->units[i] = unit_of(&trace->counters[i]);
    trace->first_state = find_states(trace);
    uint64_t mode = trace->run.mode;
    bool has_single_calls = !(mode & (MODE_COUNTED | MODE_SUMMARY));
    // Counts and samples use no clock. The limit keeps multiples of a damaged tick in range.
    trace->run.tick_ns = mode & MODE_COUNTED ? 0 : MIN(trace->run.tick_ns, UINT64_MAX >> 16);
    bool has[] = {
        [HAS_TIMES] = !(mode & MODE_COUNTED) || (mode & MODE_SAMPLED && trace->sampling.is_time),
        [HAS_DURATIONS] = !(mode & MODE_COUNTED),
        [HAS_SINGLE_CALLS] = has_single_calls,
        [HAS_TIMELINE] = has_single_calls && !trace->parts.count,
        [HAS_EVERY_CALL] = !mode,
        [HAS_START] = !(mode & MODE_RING),
        [HAS_ONE_RUN] = !trace->parts.count,
        [HAS_PATHS] = !trace->counted_calls,
        [HAS_CALL_COUNTS] = trace->call_count || !(mode & MODE_SAMPLED),
        [HAS_BRIEF_COUNTS] = mode & MODE_ADAPTIVE,
        [HAS_CALL_SITES] = mode & MODE_COUNTED,
        [HAS_SAMPLES] = mode & MODE_SAMPLED,
        [HAS_COARSE_CLOCK] = trace->run.tick_ns,
        [HAS_COUNTERS] = trace->counter_count,
        [HAS_STATES] = trace->first_state < trace->counter_count,
        [HAS_WAITS] = trace->run.follows_waits,
        [HAS_CALLING_LINES] = false,
        [HAS_HEAP_PATHS] = false,
    };
    VEC_EACH(function, &trace->functions)
        has[HAS_CALLING_LINES] |= function->original != 0;
    for (size_t i = 0; i < trace->counter_count; i++)
        has[HAS_HEAP_PATHS] |= trace->counters[i].kind == COUNTER_LIVE;
    VEC_EACH(thread, &trace->threads)
        has[HAS_SUMMARY_TREE] |= thread->summary_tree.count > 0;
    for (size_t i = 0; i < COUNT_OF(has); i++)
        trace->abilities |= (unsigned)has[i] << i;
}

bool trace_join_modes(struct trace *all, const struct trace *part)
{
    all->run.mode &= part->run.mode | ~(uint64_t)MODE_SUMMARY;
    all->run.mode |= part->run.mode & MODE_RING;
    return !((all->run.mode ^ part->run.mode) & ~(MODE_SUMMARY | MODE_RING)) &&
           all->run.follows_waits == part->run.follows_waits;
}

const char *trace_mode_name(const struct trace *trace)
{
    uint64_t mode = trace->run.mode;
    if (mode & MODE_COUNTED)
        return mode & MODE_SAMPLED ? "sample" : "count";
    return mode & MODE_SUMMARY ? "summary" : mode & MODE_RING ? "ring" : mode ? "adaptive" : "full";
}

struct error *trace_require(const struct trace *trace, enum ability ability)
{
    if (trace_has(trace, ability))
        return NULL;
    if (ability == HAS_TIMES)
        return error_new("the trace has no times; leave the option out, or record with {profile}");
    if (ability == HAS_STATES)
        return error_new("the trace does not tell waiting from running; record with {states}");
    if (ability == HAS_WAITS)
        return error_new("'%s' does not tell what was waited for; record with {waits}",
                         trace->path);
    if (ability == HAS_CALL_SITES)
        return error_new("'%s' has no samples or call sites; record with {profile}", trace->path);
    if (!trace_has(trace, HAS_ONE_RUN))
        return error_new("traces are only added up, and have no common timeline; give one of them");
    if (trace_has(trace, HAS_DURATIONS))
        return error_new("'%s' is a summary, which has no single calls; use report, graph or "
                         "flame, or record with {ring}",
                         trace->path);
    return error_new("'%s' has %s, and no single calls; use report, graph or flame, or record "
                     "plainly or with {adaptive}",
                     trace->path, trace_has(trace, HAS_SAMPLES) ? "samples" : "counts");
}
