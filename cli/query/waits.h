// A trace's waits, and the words for them.
#pragma once

#include "query/query.h"
#include "trace/wait_row.h"

// Its ids are the trace's, and safe to use.
typedef void wait_taker(void *context, const struct wait_row *row);

// Passes on the parts of all rows that lie in a range of time, whatever the filters. Sums have no
// time, and so come only if the range has no end.
void waits_within(const struct query *query, uint64_t from_ns, uint64_t to_ns, wait_taker *take,
                  void *context);
// Likewise for those that were under way at the end.
void waits_unfinished(const struct query *query, wait_taker *take, void *context);
// Passes on the waits that the query keeps.
void waits_each(const struct query *query, wait_taker *take, void *context);

// Printable. It is empty for object 0.
char *waits_object_name(const struct query *query, uint64_t object);
// "released by thread NAME (TID) in FUNCTION", or the like for what this kind of wait is ended by.
// If it `has_failed`, a lock's waker is its holder.
char *waits_describe_waker(const struct query *query, enum wait_kind kind, uint32_t thread,
                           uint32_t path, bool has_failed);

// What a followed call's result says. Its waker is 0 if there is none.
struct wait_result waits_read_result(const struct query *query, const byte_vec *bytes);
char *waits_describe_value(const struct wait_result *result);
// Who ended it, and when; NULL if nobody is known to.
char *waits_describe_cause(const struct query *query, uint64_t object,
                           const struct wait_result *result);
