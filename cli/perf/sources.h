// The places that know event names. Each `find` leaves `event->attrs` empty for a name that is not
// its own, and fails only for one that is its own but cannot be used.
#pragma once

#include "perf/event.h"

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
