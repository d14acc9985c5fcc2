// The places that know event names. Each `find` leaves `event->attrs` empty for a name that is not
// its own, and fails only for one that is its own but cannot be used.
#pragma once

#include <linux/perf_event.h>

#include "base/error.h"
#include "base/vec.h"

// What the kernel must be told for an event.
struct event_spec {
    char *spelling; // As it was typed.
    char *name;     // The same, unless that has a name= term.
    char *role;     // The generic name that it stands for, or NULL.
    // Only type, config, the breakpoint and the exclusions are set. Several are parts to be summed,
    // one for each type of core.
    VEC(struct perf_event_attr) attrs;
    bool has_privileges; // The user chose among :u, :k and :h.
    bool in_kernel_only; // It never counts in user mode.
    bool is_time;        // It counts nanoseconds.
    bool adds_one;       // It only ever counts up by one, in software.
    bool uses_pmc;       // It takes one of a core's counter registers.
    bool on_some_cores;
    bool is_derived;           // The kernel works it out from other registers.
    uint64_t scale;            // What its driver says that one count stands for, or 0.
    bool is_denied;            // By perf_event_paranoid, as perf_try_event() has found.
    bool takes_less_precision; // :P
    char *variable; // For a breakpoint on a symbol. Its address is then an offset from that.
};

static inline void event_fini(struct event_spec *event)
{
    free(event->spelling);
    free(event->name);
    free(event->role);
    free(event->variable);
    vec_fini(&event->attrs);
}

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

// Parts of events that have the same one can be in a group.
uint32_t pmu_group_of(const struct perf_event_attr *attr);

// The name of the cores' PMU that a part of an event is for, or NULL if it does not say.
char *pmu_of(const struct perf_event_attr *attr);
id_vec pmu_cpus(const char *pmu);

// Reads a list such as "0-3,8". It may be NULL.
id_vec cpus_in(const char *list);

// Whether a PMU of the cores names an event in sysfs.
bool pmu_has_event(const char *name);

// Whether the kernel has a driver for the cores' counters.
bool pmu_has_cores(void);

struct error *tracepoint_find(const char *name, struct event_spec *event);
void tracepoint_list(struct event_lister lister);
// The text that gives the id and the fields of "SYSTEM/NAME". NULL if it cannot be read.
char *tracepoint_format(const char *name);

// The CPU's own events, through libpfm4.
struct error *native_find(const char *name, struct event_spec *event);
void native_list(struct event_lister lister);

// Whether libpfm4 has the events of this machine's cores.
bool native_knows_cpu(void);

// "mem:WHERE[/SIZE][:ACCESS]"
struct error *breakpoint_find(const char *name, struct event_spec *event);
