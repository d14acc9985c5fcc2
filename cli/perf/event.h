// Reads events as perf spells them.
#pragma once

#include "perf/sources.h"

typedef VEC(struct event_spec) event_spec_vec;

// Appends the events in a list with commas between them.
struct error *events_parse(const char *list, event_spec_vec *events);

// One event, which may have :p levels. `events` must be empty.
struct error *event_parse_sampled(const char *text, event_spec_vec *events);
void events_fini(event_spec_vec *events);

// Tracepoints are thousands, and so are native events on some CPUs.
void events_list(struct event_lister lister);
