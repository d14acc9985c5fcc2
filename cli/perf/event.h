// An event as perf spells it, and what the kernel must be told for it.
#pragma once

#include <linux/perf_event.h>

#include "base/error.h"
#include "base/vec.h"

struct event_spec {
    char *name; // As it was typed.
    char *role; // The generic name that it stands for, or NULL.
    // Only type, config, the breakpoint and the exclusions are set. Several are parts to be summed,
    // one for each type of core.
    VEC(struct perf_event_attr) attrs;
    bool has_privileges; // The user chose among :u, :k and :h.
    bool in_kernel_only; // It never counts in user mode.
    bool is_time;        // It counts nanoseconds.
    bool adds_one;       // It only ever counts up by one, in software.
    bool uses_pmc;       // It takes one of a core's counter registers.
    bool on_some_cores;
    bool takes_less_precision; // :P
    char *variable; // For a breakpoint on a symbol. Its address is then an offset from that.
};

typedef VEC(struct event_spec) event_spec_vec;

// Appends the events in a list with commas between them.
struct error *events_parse(const char *list, event_spec_vec *events);

// One event, which may have :p levels. `events` must be empty.
struct error *event_parse_sampled(const char *text, event_spec_vec *events);
void events_fini(event_spec_vec *events);

// For listing events: each source calls `offer` with every name that it knows.
struct event_lister {
    void (*offer)(void *context, const char *name, const char *kind, const char *description);
    void *context;
};

// Tracepoints are thousands, and so are native events on some CPUs.
void events_list(struct event_lister lister);
