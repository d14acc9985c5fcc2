// Queries that share a trace, and what a trace says that it can answer.
#include "analysis/open.h"

#include "analysis/profile.h"
#include "fake/fake.h"
#include "query/walker.h"
#include "unit/unit.h"

static uint64_t calls_of(const struct query *query, const char *label)
{
    AUTO(profile_fini) struct profile profile;
    profile_init_plain(&profile, query);
    for (size_t id = 0; id < query->functions.count; id++)
        if (strcmp(query->names[id].label, label) == 0)
            return profile.rows[id].calls;
    return UINT64_MAX;
}

TEST(queries_of_one_trace_do_not_see_each_other)
{
    AUTO(trace_drop)
    struct trace *trace = fake_trace("0 >a 1 >b (7 2 < 3 >b (8 4 < 5 >b (7 6 < 9 <");
    struct query_options everything = {0};
    struct query_options by_value = {.by_arg = {(char *[]){"b@n"}, 1, 1}};
    struct query_options sevens = {.filter.conditions = {(char *[]){"b@n==7"}, 1, 1}};
    struct query *before = NULL;
    struct query *apart = NULL;
    AUTO(query_drop) struct query *apart_again = NULL;
    AUTO(query_drop) struct query *after = NULL;
    assert_null(query_open(trace, &everything, &before));
    assert_null(query_open(trace, &by_value, &apart));
    assert_null(query_open(trace, &by_value, &apart_again));
    assert_null(query_open(trace, &sevens, &after));

    assert_int_equal(trace->functions.count, 3);
    assert_int_equal(calls_of(before, "b"), 3);
    assert_int_equal(calls_of(apart, "b"), 0);
    assert_int_equal(calls_of(apart, "b{n=7}"), 2);
    query_free(before);
    query_free(apart);
    assert_int_equal(apart_again->functions.count, 5);
    assert_int_equal(calls_of(apart_again, "b{n=8}"), 1);
    assert_int_equal(after->functions.count, 3);
    assert_int_equal(calls_of(after, "b"), 2);
}

TEST(a_trace_refuses_what_it_cannot_answer)
{
    AUTO(trace_drop) struct trace *full = fake_trace("%alloc %cycles % 0 >a 5 <");
    AUTO(trace_drop) struct trace *counted = fake_trace("/1 ?a>b:3");
    AUTO(trace_drop) struct trace *sampled = fake_trace("/3 0 +a 5 ^");
    AUTO(trace_drop) struct trace *summary = fake_trace("/8");
    assert_null(trace_require(full, HAS_TIMELINE));
    assert_null(trace_require(full, HAS_STATES));
    assert_refused(trace_require(full, HAS_CALL_SITES), "no samples or call sites");
    assert_refused(trace_require(counted, HAS_TIMES), "has no times");
    assert_refused(trace_require(counted, HAS_TIMELINE), "has counts");
    assert_null(trace_require(sampled, HAS_TIMES));
    assert_refused(trace_require(sampled, HAS_TIMELINE), "has samples");
    assert_refused(trace_require(summary, HAS_TIMELINE), "is a summary");
    assert_true(trace_has(full, HAS_PATHS) && !trace_has(counted, HAS_PATHS));
    assert_int_equal(full->units[0], IN_BYTES);
    assert_int_equal(full->units[1], IN_EVENTS);
    assert_int_equal(full->units[2], IN_NANOSECONDS);
}

TEST(marks_never_reach_a_view_that_has_no_metrics)
{
    AUTO(trace_drop) struct trace *trace = fake_trace("%x 0 >a 1 =1:5 _3 9 <");
    trace->counters[0].kind = COUNTER_PEAK; // No single call has a figure for that.
    struct query_options everything = {0};
    AUTO(query_drop) struct query *query = NULL;
    assert_null(query_open(trace, &everything, &query));
    assert_int_equal(query->metrics.count, 0);
    AUTO(unpacker_fini) struct unpacker unpacker = {0};
    AUTO(walker_fini) struct walker walker;
    walker_init(&walker, query, *query->ranges.items, &unpacker);
    walker.deltas.keeps_waits = true;
    size_t count = 0;
    WALK_EACH(event, &walker)
        count++;
    assert_int_equal(count, 2);
}

TEST(messages_are_in_the_terms_of_the_host_but_names_are_left_alone)
{
    AUTO(trace_drop) struct trace *trace = fake_trace("0 >a 5 <");
    struct query_options options = {.by_arg = {(char *[]){"{by_arg}"}, 1, 1}};
    struct query *query = NULL;
    assert_refused(query_open(trace, &options, &query), "{by_arg} '{by_arg}': write it as");
    host.terms = (const struct term[]){{"{by_arg}", "Group by"}, {0}};
    assert_refused(query_open(trace, &options, &query), "Group by '{by_arg}': write it as");
    host.terms = NULL;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(queries_of_one_trace_do_not_see_each_other),
        cmocka_unit_test(a_trace_refuses_what_it_cannot_answer),
        cmocka_unit_test(marks_never_reach_a_view_that_has_no_metrics),
        cmocka_unit_test(messages_are_in_the_terms_of_the_host_but_names_are_left_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
