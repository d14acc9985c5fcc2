#include "perf/totals.h"

#include "base/monotonic.h"
#include "perf/open.h"
#include "symbols/libraries.h"

struct error *run_totals_choose(struct run_totals *totals, const string_vec *lists)
{
    VEC_EACH(list, lists) {
        TRY(events_parse(*list, &totals->events));
        VEC_PUSH(&totals->per_call, string_copy(*list));
    }
    if (!lists->count)
        TRY(events_parse(
            "task-clock,context-switches,cpu-migrations,page-faults,cycles,instructions,"
            "branches,branch-misses",
            &totals->events));
    VEC_EACH(event, &totals->events) {
        bool narrowed = false;
        AUTO(error_drop) struct error *error = perf_try_event(event, &narrowed, &totals->tried);
        VEC_PUSH(&totals->all,
                 {.event = event, .supported = !error, .narrowed = narrowed && !event->is_time});
        if (error && lists->count)
            return error_within(TAKE(error), "event '%s'", event->name);
        if (!error && !lists->count && !event->is_time) // A clock costs system calls in every hook.
            VEC_PUSH(&totals->per_call, string_copy(event->name));
    }
    return NULL;
}

void run_totals_arm(struct run_totals *totals)
{
    VEC_EACH(total, &totals->all) {
        if (!total->supported || total->event->variable) // That has no address yet.
            continue;
        VEC_EACH(part, &total->event->attrs) {
            struct perf_event_attr attr = *part;
            attr.disabled = attr.inherit = attr.enable_on_exec = true;
            attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
            VEC_PUSH(&total->fds, perf_open(&attr, 0, -1));
        }
    }
    totals->start_ns = monotonic_ns();
}

// On a hybrid CPU, each part runs only while the program is on its cores.
static void read_total(struct run_total *total)
{
    uint64_t enabled_ns = 0;
    uint64_t running_ns = 0;
    VEC_EACH(fd, &total->fds) {
        struct {
            uint64_t count, enabled_ns, running_ns;
        } part;
        if (read((int)*fd, &part, sizeof part) != sizeof part)
            return;
        total->count += part.count;
        enabled_ns = MAX(enabled_ns, part.enabled_ns);
        running_ns += part.running_ns;
    }
    total->known = running_ns > 0;
    bool took_turns = running_ns < enabled_ns - enabled_ns / 1000 && !total->event->on_some_cores;
    total->counted_share = total->known && took_turns ? (double)running_ns / (double)enabled_ns : 1;
    if (total->counted_share < 1)
        total->count = (uint64_t)((double)total->count / total->counted_share);
}

void run_totals_read(struct run_totals *totals)
{
    VEC_EACH(total, &totals->all)
        read_total(total);
    struct cpu_time used = children_cpu_time();
    totals->elapsed_ns = monotonic_ns() - totals->start_ns;
    totals->user_ns = used.user_ns;
    totals->system_ns = used.system_ns;
}

void run_totals_fini(struct run_totals *totals)
{
    VEC_EACH(total, &totals->all)
        perf_close_all(&total->fds);
    perf_close_all(&totals->tried);
    vec_fini(&totals->all);
    strings_fini(&totals->per_call);
    events_fini(&totals->events);
}
