// The places that know event names. Each `find` leaves `event->attrs` empty for a name that is not
// its own, and fails only for one that is its own but cannot be used.
#pragma once

#include <linux/perf_event.h>

#include "base/error.h"
#include "base/vec.h"

// What the kernel must be told for an event.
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
    bool is_denied;            // By perf_event_paranoid, as perf_try_event() has found.
    bool takes_less_precision; // :P
    char *variable; // For a breakpoint on a symbol. Its address is then an offset from that.
};

// For listing events: each source calls `offer` with every name that it knows.
struct event_lister {
    void (*offer)(void *context, const char *name, const char *kind, const char *description);
    void *context;
};

// The kernel's generic hardware, cache and software events, and raw codes.
struct error *generic_find(const char *name, struct event_spec *event);
void generic_list(struct event_lister lister);

// "pmu/term=value,.../" and the events that drivers name in sysfs.
struct error *pmu_find(const char *name, struct event_spec *event);
void pmu_list(struct event_lister lister);

// The types of the PMUs of a hybrid CPU's cores. None on any other CPU.
id_vec pmu_hybrid_types(void);

// Whether the kernel has a driver for the cores' counters.
bool pmu_has_cores(void);

struct error *tracepoint_find(const char *name, struct event_spec *event);
void tracepoint_list(struct event_lister lister);

// The CPU's own events, through libpfm4.
struct error *native_find(const char *name, struct event_spec *event);
void native_list(struct event_lister lister);

// "mem:WHERE[/SIZE][:ACCESS]"
struct error *breakpoint_find(const char *name, struct event_spec *event);
