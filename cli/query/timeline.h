// The steps of all threads, merged by time. A thread takes memory only while its steps are due.
#pragma once

#include "query/step.h"
#include "query/walker.h"

struct timeline;

// `progress` counts chunks, and may be NULL.
struct timeline *timeline_new(const struct query *query, bool fold, struct progress *progress);
void timeline_free(struct timeline *timeline);
DEFINE_DROP(timeline, timeline_free)

// The next step, valid until the next call; NULL at the end.
struct step *timeline_next(struct timeline *timeline);

// Passes an event to its walker. The caller owns the step.
void timeline_take_step(struct walker *walker, const struct event *event, struct step *step);
