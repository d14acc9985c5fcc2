// Jumps by the index, against a walk from the start. Also where a parallel walk cuts a thread.
#include "query/step_cache.h"

#include "analysis/open.h"
#include "fake/fake.h"
#include "query/parallel.h"
#include "unit/unit.h"

// Random calls under `main`, 10 ns apart, with a chunk for every 100 events.
static struct trace *random_trace(unsigned events)
{
    uint64_t seed = 1;
    AUTO(strings_fini) string_vec words = {0};
    strings_add(&words, "0 >main");
    size_t depth = 0;
    for (unsigned i = 1; i <= events || depth; i++) {
        bool opens = i <= events && (!depth || (depth < 9 && random_below(&seed, 2)));
        depth += opens ? 1 : -1;
        strings_add(&words, "%u %c%c%s", 10 * i, opens ? '>' : '<', 'a' + random_below(&seed, 4),
                    i % 100 ? "" : " |");
    }
    strings_add(&words, "<");
    AUTO_FREE char *script = strings_join(&words, " ");
    return fake_trace(script);
}

static void compare_after_jump(const struct query *query, uint64_t time_ns)
{
    struct step_cache *walked = step_cache_new(query, *query->ranges.items);
    struct step_cache *jumped = step_cache_new(query, *query->ranges.items);
    assert_false(step_cache_jump(walked, time_ns, UINT64_MAX));
    assert_true(step_cache_jump(jumped, time_ns, 1000));
    uint64_t count = step_cache_count(walked);
    uint64_t offset = step_cache_count(jumped) - count;
    size_t partial_count = 0;
    for (uint64_t i = count; i-- > 0;) {
        const struct step *wanted = step_cache_at(walked, i);
        const struct step *found = step_cache_at(jumped, i + offset);
        assert_non_null(found);
        assert_int_equal(found->time_ns, wanted->time_ns);
        assert_int_equal(found->kind, wanted->kind);
        assert_int_equal(found->function, wanted->function);
        assert_int_equal(found->depth, wanted->depth);
        partial_count += found->total_ns == COUNT_UNKNOWN;
        if (found->total_ns != COUNT_UNKNOWN)
            assert_int_equal(found->total_ns, wanted->total_ns);
    }
    assert_in_range(partial_count, 1, 20); // Those that are open where a block begins.
    assert_null(step_cache_at(jumped, offset - 1));

    assert_true(step_cache_jump(jumped, 0, 1000));
    assert_int_equal(step_cache_count(jumped), count);
    assert_int_equal(step_cache_at(jumped, count - 1)->total_ns,
                     step_cache_at(walked, count - 1)->total_ns);
    step_cache_free(walked);
    step_cache_free(jumped);
}

TEST(a_jump_gives_the_steps_of_a_walk)
{
    AUTO(trace_drop) struct trace *trace = random_trace(1200000); // More than one earlier block.
    struct query_options choices[] = {
        {.no_outer = false},
        {.filter.max_depth = 3},
        {.range = {{MOMENT_ELAPSED, 5000005}, {MOMENT_ELAPSED, 7000005}}},
    };
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        AUTO(query_drop) struct query *query = NULL;
        assert_null(query_open(trace, &choices[i], &query));
        compare_after_jump(query, FAKE_START_NS + 6000000);
        compare_after_jump(query, UINT64_MAX);
    }
}

TEST(a_filter_by_length_allows_no_jump)
{
    AUTO(trace_drop) struct trace *trace = random_trace(5000);
    struct query_options options = {.filter.min_time_ns = 50};
    AUTO(query_drop) struct query *query = NULL;
    assert_null(query_open(trace, &options, &query));
    struct step_cache *steps = step_cache_new(query, *query->ranges.items);
    assert_false(step_cache_jump(steps, UINT64_MAX, 1000));
    step_cache_free(steps);
}

static void count_events(void *count, UNUSED size_t worker, struct walker *walker)
{
    for (const event_vec *events; (events = walker_read(walker));)
        *(_Atomic uint64_t *)count += events->count;
}

TEST(the_pieces_of_a_recursion_reopen_few_calls)
{
    enum { DEPTH = 20000, EVENTS = 2 * DEPTH };
    AUTO(strings_fini) string_vec words = {0};
    for (unsigned i = 1; i <= EVENTS; i++)
        strings_add(&words, "%u %s%s", i, i <= DEPTH ? ">a" : "<", i % 500 ? "" : " |");
    AUTO_FREE char *script = strings_join(&words, " ");
    AUTO(trace_drop) struct trace *trace = fake_trace(script);
    struct query_options options = {0};
    AUTO(query_drop) struct query *query = NULL;
    assert_null(query_open(trace, &options, &query));
    _Atomic uint64_t count = 0;
    parallel_walk(query, WALK_PIECES, count_events, (void *)&count);
    assert_in_range(count, EVENTS, EVENTS + EVENTS / 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_jump_gives_the_steps_of_a_walk),
        cmocka_unit_test(a_filter_by_length_allows_no_jump),
        cmocka_unit_test(the_pieces_of_a_recursion_reopen_few_calls),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
