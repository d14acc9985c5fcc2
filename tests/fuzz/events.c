// Any text as a list of events, and as one to sample: it gives events or an error that says why.
#include "fuzz.h"
#include "perf/event.h"

// An unknown name is compared with every known one, and listing thousands each time would leave no
// time for fuzzing. The linker puts these in the place of the two long lists.
void __wrap_native_list(struct event_lister lister)
{
    lister.offer(lister.context, "skl::INST_RETIRED:ANY_P", "native", "");
}

void __wrap_tracepoint_list(struct event_lister lister)
{
    lister.offer(lister.context, "sched:sched_switch", "tracepoint", "");
}

static void check(struct error *error, event_spec_vec *events)
{
    if (error ? !*error->message : !events->count)
        abort();
    VEC_EACH(event, events)
        if (!error && (!*event->name || !event->attrs.count))
            abort();
    error_free(error);
    events_fini(events);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = string_slice((const char *)data, size);
    event_spec_vec events = {0};
    check(events_parse(text, &events), &events);
    check(event_parse_sampled(text, &events), &events);
    return 0;
}
