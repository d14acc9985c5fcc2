// The events that -M stands for. The reader's metrics.c makes ratios of them.
#pragma once

#include "perf/sources.h"

// Appends the lists of events for `names`, less those that `lists` has. Both may have commas.
struct error *metric_events_add(const string_vec *names, string_vec *lists);

// Offers each name, with its events as the description.
void metric_events_list(struct event_lister lister);

// NULL if this machine has none for that name.
const char *metric_events_of(const char *name);
