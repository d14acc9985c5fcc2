// The calling-context tree, and its limit.
#include "analysis/open.h"
#include "analysis/paths.h"
#include "fake/fake.h"
#include "unit/unit.h"

TEST(past_the_limit_paths_are_folded_and_counts_stay_exact)
{
    struct query_options options = {0};
    AUTO(trace_drop)
    struct trace *trace = fake_trace("0 >a 1 >b 3 >c 7 < 8 >a 9 >c 19 < < < 20 >c 25 < 30 <");
    AUTO(query_drop) struct query *query = NULL;
    assert_null(query_open(trace, &options, &query));
    AUTO(rows_fini) struct rows rows;
    rows_init(&rows, query, BY_FUNCTION);
    AUTO(tree_fini) struct tree tree;
    tree_init(&tree, 3, 0);
    paths_collect(query, (struct path_options){.rows = &rows}, &tree, NULL);

    uint64_t calls[4] = {0};
    uint64_t self_ns[4] = {0};
    VEC_EACH(node, &tree.nodes) {
        if (node->row != TREE_FOLDED_ROW) {
            calls[node->row] += node->calls;
            self_ns[node->row] += node->self_ns;
        }
    }
    assert_memory_equal(calls, ((uint64_t[]){0, 2, 1, 3}), sizeof calls);
    assert_memory_equal(self_ns, ((uint64_t[]){0, 8, 3, 19}), sizeof self_ns);
    assert_int_equal(query->warnings.count, 1);
    assert_non_null(strstr(query->warnings.items[0], "more than 3 call paths"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(past_the_limit_paths_are_folded_and_counts_stay_exact),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
