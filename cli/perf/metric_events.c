#include "perf/metric_events.h"

#include "base/values.h"
#include <ctype.h>

// The first row of a name that this machine has.
static const struct row {
    const char *name;
    const char *needs; // An event in sysfs, or NULL.
    const char *events;
} rows[] = {
    {"ipc", NULL, "cycles,instructions"},
    {"branches", NULL, "branches,branch-misses"},
    {"cache", NULL, "cache-references,cache-misses"},
    {"l1", NULL, "L1-dcache-loads,L1-dcache-load-misses"},
    {"tlb", NULL, "dTLB-loads,dTLB-load-misses"},
    {"topdown", "slots",
     "slots,topdown-retiring,topdown-bad-spec,topdown-fe-bound,topdown-be-bound"},
    {"topdown", "topdown-retiring",
     "topdown-retiring,topdown-bad-spec,topdown-fe-bound,topdown-be-bound"},
    {"topdown", "topdown-total-slots",
     "topdown-total-slots,topdown-slots-issued,topdown-slots-retired,topdown-fetch-bubbles,topdown-"
     "recovery-bubbles"},
    {"topdown", "stall_slot_backend", "op_spec,op_retired,stall_slot_frontend,stall_slot_backend"},
};
static const char *const names_in_order[] = {"ipc", "branches", "cache", "l1",
                                             "tlb", "topdown",  NULL};

const char *metric_events_of(const char *name)
{
    for (const struct row *row = rows; row < rows + COUNT_OF(rows); row++)
        if (strcmp(row->name, name) == 0 && (!row->needs || pmu_has_event(row->needs)))
            return row->events;
    return NULL;
}

void metric_events_list(struct event_lister lister)
{
    for (const char *const *name = names_in_order; *name; name++) {
        const char *events = metric_events_of(*name);
        AUTO_FREE char *text =
            string_format("For -M: %s", events ? events : "this CPU has no events for it");
        lister.offer(lister.context, *name, "metric", text);
    }
}

static bool is_listed(const string_vec *lists, const char *event)
{
    bool found = false;
    VEC_EACH(list, lists) {
        AUTO(strings_fini) string_vec events = strings_split(*list, ", {}");
        VEC_EACH(it, &events)
            found |= strcmp(*it, event) == 0;
    }
    return found;
}

static struct error *add_metric(const char *name, string_vec *lists)
{
    int index = 0;
    AUTO_FREE char *lower = string_copy(strcasecmp(name, "TopdownL1") == 0 ? "topdown" : name);
    for (char *at = lower; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    TRY(parse_choice(lower, names_in_order, &index));
    if (!metric_events_of(lower))
        return error_new("this machine's PMU offers no events for %s; 'ftrace-c list metric' shows "
                         "what it can do",
                         lower);
    AUTO(strings_fini) string_vec events = strings_split(metric_events_of(lower), ",");
    VEC_EACH(event, &events) {
        if (is_listed(lists, *event))
            continue;
        VEC_PUSH(lists, TAKE(*event));
        if (strcmp(VEC_LAST(lists), "slots") == 0) { // It must lead its group.
            char *slots = VEC_LAST(lists);
            memmove(lists->items + 1, lists->items, (lists->count - 1) * sizeof slots);
            *lists->items = slots;
        }
    }
    return NULL;
}

struct error *metric_events_add(const string_vec *names, string_vec *lists)
{
    VEC_EACH(list, names) {
        AUTO(strings_fini) string_vec words = strings_split(*list, ", ");
        VEC_EACH(name, &words)
            TRY(error_within(add_metric(*name, lists), "-M"));
    }
    return NULL;
}
