#include "perf/totals.h"

#include "base/map.h"
#include "base/monotonic.h"
#include "perf/open.h"
#include "symbols/libraries.h"
#include <ftrace-c/session.h>

// Whether all these parts get a register at once, in a pinned group for each type of core.
static bool fit_together(const struct run_totals *totals)
{
    AUTO(perf_close_all) id_vec fds = {0};
    AUTO(map_fini) struct map leaders = {0};
    VEC_EACH(total, &totals->all) {
        size_t copies = total->supported && total->event->uses_pmc ? 1 + total->is_per_call : 0;
        for (size_t i = 0; i < copies * total->event->attrs.count; i++) {
            struct perf_event_attr attr = total->event->attrs.items[i / copies];
            int leader = (int)map_get(&leaders, pmu_group_of(&attr) + 1) - 1;
            attr.pinned = leader < 0;
            int fd = perf_open(&attr, 0, leader);
            if (fd < 0)
                return false;
            VEC_PUSH(&fds, fd);
            if (leader < 0)
                map_put(&leaders, pmu_group_of(&attr) + 1, (leader = fd) + 1);
            if (read(leader, &(uint64_t){0}, sizeof(uint64_t)) <= 0)
                return false;
        }
    }
    return true;
}

// A function's count takes a second register, which only those left over by the totals can give.
// A clock costs system calls in every hook.
static void choose_per_call(struct run_totals *totals)
{
    VEC_EACH(total, &totals->all) {
        total->is_per_call = total->supported && totals->per_call.count < COUNTER_LIMIT &&
                             !(total->is_optional && total->event->is_time);
        if (total->is_per_call && total->event->uses_pmc)
            total->is_per_call = fit_together(totals);
        if (total->is_per_call)
            VEC_PUSH(&totals->per_call, string_copy(total->event->spelling));
    }
}

struct error *run_totals_choose(struct run_totals *totals, const string_vec *lists)
{
    static const char *const optional[] = {
        "task-clock,context-switches,cpu-migrations,page-faults,cycles,instructions,branches,"
        "branch-misses",
        "L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
        "L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,iTLB-loads,iTLB-load-"
        "misses",
        "L1-dcache-prefetches,L1-dcache-prefetch-misses"};
    VEC_EACH(list, lists)
        TRY(events_parse(*list, &totals->events));
    size_t named_count = totals->events.count;
    for (size_t i = lists->count > 0; i < COUNT_OF(optional) && i <= (size_t)totals->detail; i++)
        TRY(events_parse(optional[i], &totals->events));

    VEC_EACH(event, &totals->events) {
        bool is_optional = (size_t)(event - totals->events.items) >= named_count;
        bool is_new = true;
        VEC_EACH(total, &totals->all)
            is_new &= strcmp(total->event->name, event->name) != 0;
        if (!is_new && !is_optional)
            return error_new("event '%s': it is given twice", event->name);
        bool narrowed = false;
        AUTO(error_drop) struct error *error = perf_try_event(event, &narrowed, &totals->tried);
        if (error && !is_optional)
            return error_within(TAKE(error), "event '%s'", event->name);
        if (is_new)
            VEC_PUSH(&totals->all, {.event = event,
                                    .is_optional = is_optional,
                                    .supported = !error,
                                    .narrowed = narrowed && !event->is_time});
    }
    choose_per_call(totals);
    return NULL;
}

static struct error *arm_for(struct run_totals *totals, pid_t tid)
{
    int slots = -1;
    VEC_EACH(total, &totals->all) {
        if (!total->supported || total->event->variable) // That has no address yet.
            continue;
        VEC_EACH(part, &total->event->attrs) {
            struct perf_event_attr attr = *part;
            attr.disabled = attr.enable_on_exec = !tid;
            attr.inherit = true;
            attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
            bool had_slots = slots >= 0;
            int fd = perf_open_led(&attr, total->event, tid, &slots);
            if (fd < 0 && tid)
                return perf_explain_thread(tid);
            VEC_PUSH(&total->fds, fd);
            if (!had_slots && slots >= 0)
                VEC_PUSH(&totals->tried, slots);
            else if (!had_slots && strcmp(total->event->spelling, "slots") == 0)
                slots = (int)VEC_LAST(&total->fds);
        }
    }
    return NULL;
}

struct error *run_totals_arm(struct run_totals *totals, const id_vec *tids)
{
    VEC_EACH(total, &totals->all)
        perf_close_all(&total->fds);
    for (size_t i = 0; i < (tids ? tids->count : 1); i++)
        TRY(arm_for(totals, tids ? (pid_t)tids->items[i] : 0));
    totals->are_of_children = !tids;
    struct cpu_time used = tids ? (struct cpu_time){0} : children_cpu_time();
    totals->user_ns = used.user_ns;
    totals->system_ns = used.system_ns;
    totals->start_ns = monotonic_ns();
    return NULL;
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
        enabled_ns += (fd - total->fds.items) % total->event->attrs.count ? 0 : part.enabled_ns;
        running_ns += part.running_ns;
    }
    // Or it has not run at all, and only a register may have to be waited for.
    total->known = running_ns > 0 || (total->fds.count && (!enabled_ns || !total->event->uses_pmc));
    total->running_ns = running_ns;
    bool is_partial = running_ns && running_ns < enabled_ns - enabled_ns / 1000;
    total->counted_share = is_partial ? (double)running_ns / (double)enabled_ns : 1;
    if (is_partial && !total->event->on_some_cores)
        total->count = (uint64_t)((double)total->count / total->counted_share);
}

void run_totals_read(struct run_totals *totals)
{
    VEC_EACH(total, &totals->all)
        read_total(total);
    VEC_EACH(total, &totals->all) // Or the next run would find its registers taken.
        perf_close_all(&total->fds);
    totals->elapsed_ns = monotonic_ns() - totals->start_ns;
    if (!totals->are_of_children)
        return;
    struct cpu_time used = children_cpu_time();
    totals->user_ns = used.user_ns - totals->user_ns;
    totals->system_ns = used.system_ns - totals->system_ns;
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
