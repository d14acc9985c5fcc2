// Short forms of names, which must stay apart.
#include "trace/abridge.h"
#include "base/demangle.h"
#include "unit/unit.h"

static string_vec abridged(char **names, size_t count)
{
    return abridge_apart(&(string_vec){.items = names, .count = count, .capacity = count});
}

TEST(only_as_many_levels_are_kept_as_are_needed)
{
    char *names[] = {"List<int>::add", "Map<int, Less<int> >::at", "Map<char, Less<char> >::at"};
    AUTO(strings_fini) string_vec briefs = abridged(names, COUNT_OF(names));
    assert_string_equal(briefs.items[0], "List<\u2026>::add");
    assert_string_equal(briefs.items[1], "Map<int, Less<\u2026> >::at");
    assert_string_equal(briefs.items[2], "Map<char, Less<\u2026> >::at");
}

TEST(random_names_are_alike_only_if_they_were)
{
    static const char *const parts[] = {
        "a",        "b",    "<",  ">",
        "<\u2026>", " [1]", "::", "A_type_whose_name_fills_half_of_a_line_by_itself"};
    for (uint64_t round = 0, seed = 1; round < 200; round++) {
        AUTO(strings_fini) string_vec names = {0};
        while (names.count < 40) {
            AUTO(vec_fini) string_vec chosen = {0};
            for (uint32_t left = 1 + random_below(&seed, 8); left; left--)
                VEC_PUSH(&chosen, (char *)parts[random_below(&seed, COUNT_OF(parts))]);
            AUTO_FREE char *inner = strings_join(&chosen, "");
            strings_add(&names, "f<%s>", inner);
        }
        AUTO(strings_fini) string_vec briefs = abridge_apart(&names);
        for (size_t i = 0; i < names.count; i++)
            for (size_t j = 0; j < i; j++)
                assert_int_equal(strcmp(names.items[i], names.items[j]) == 0,
                                 strcmp(briefs.items[i], briefs.items[j]) == 0);
    }
}

TEST(rusts_escapes_are_decoded_unless_they_are_no_text)
{
    assert_made(demangle("_ZN1a13gr$uf6$$udf$e17h0123456789abcdefE", DEMANGLE_SIMPLE),
                "a::gr\u00f6\u00dfe");
    assert_made(demangle("_ZN1a17x$u5927$$LT$T$GT$17h0123456789abcdefE", DEMANGLE_SIMPLE),
                "a::x\u5927<T>");
    assert_made(demangle("_ZN1a8x$ud800$17h0123456789abcdefE", DEMANGLE_SIMPLE), "a::x$ud800$");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_as_many_levels_are_kept_as_are_needed),
        cmocka_unit_test(random_names_are_alike_only_if_they_were),
        cmocka_unit_test(rusts_escapes_are_decoded_unless_they_are_no_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
