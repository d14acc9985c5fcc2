// Text that is shown, and text that is typed.
#include "base/text.h"
#include "base/demangle.h"
#include "base/values.h"
#include "console/words.h"
#include "unit/unit.h"

TEST(only_safe_text_is_printable)
{
    assert_made(text_printable("caf\u00e9 \u65e5"), "caf\u00e9 \u65e5");
    assert_made(text_printable("a\033[2J\r\n"), "a\\x1b[2J\\x0d\\x0a");
    assert_made(text_printable("\xc2\x9b"), "\\xc2\\x9b"); // A control sequence introducer.
    assert_made(text_printable("\xc0\xaf\xff"), "\\xc0\\xaf\\xff"); // Not UTF-8.
    assert_made(text_printable("\xe2\x80"), "\\xe2\\x80");
}

TEST(durations_change_unit_at_a_thousand)
{
    assert_string_equal(text_duration(0).text, "0.000 us");
    assert_string_equal(text_duration(999999).text, "999.999 us");
    assert_string_equal(text_duration(1000000).text, "1.000 ms");
    assert_string_equal(text_duration(1500000000).text, "1.500 s");
    assert_string_equal(text_duration(1200000000000).text, "20.000 m");
    assert_string_equal(text_count(1234567).text, "1,234,567");
    assert_string_equal(text_size(1500).text, "1.5 kB");
}

static uint64_t duration_of(const char *text)
{
    uint64_t ns = 0;
    assert_null(parse_duration(text, &ns));
    return ns;
}

TEST(durations_are_read_exactly)
{
    assert_int_equal(duration_of("200"), 200);
    assert_int_equal(duration_of("1.001us"), 1001);
    assert_int_equal(duration_of("1.430 us"), 1430);
    assert_int_equal(duration_of(".5s"), 500000000);
    uint64_t value;
    const char *const bad[] = {"", "us", "1.5", "-1ms", "1x", "1.2.3s", "99999999999h"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_refused(parse_duration(bad[i], &value), "is not a time");
    assert_refused(parse_count("18446744073709551616", &value), "whole number");
    assert_refused(parse_positive("0", &value), "the least is 1");
}

static char *split(const char *text)
{
    AUTO(words_fini) struct words words = {0};
    assert_null(words_split(text, &words));
    return strings_join(&words.texts, "|");
}

TEST(option_files_split_into_words)
{
    assert_made(split("-F a\r\n\r\n# no\r-N 'b c' # no\n"), "-F|a|-N|b c");
    assert_made(split("-F a\\.b#c \\\n-D\u00a02"), "-F|a\\.b#c|-D|2");
    AUTO(words_fini) struct words words = {0};
    assert_refused(words_split("\n-F \"a\n", &words), "line 2");
}

TEST(names_are_demangled_without_parameters)
{
    assert_made(demangle("_ZN2ns3BoxIiE3getEPKc", DEMANGLE_SIMPLE), "ns::Box<int>::get");
    assert_made(demangle("_ZN2ns3BoxIiE3getEPKc", DEMANGLE_FULL), "ns::Box<int>::get(char const*)");
    assert_made(demangle("_ZL4worki.isra.0", DEMANGLE_SIMPLE), "work.isra.0");
    assert_made(demangle("_ZN4core3fmt5write17h0123456789abcdefE", DEMANGLE_SIMPLE),
                "core::fmt::write");
    assert_made(demangle("_RNvNtCs1234_7mycrate3foo3bar", DEMANGLE_SIMPLE), "mycrate::foo::bar");
    assert_made(demangle("_Zbroken", DEMANGLE_FULL), "_Zbroken");
    assert_made(demangle_strip_templates("a<b<c> >::operator<< <int>"), "a::operator<<");
    assert_made(demangle_abridge("a<b<c> >::f[abi:cxx11]<int>"), "a<\u2026>::f<\u2026>");
    assert_made(demangle_abridge("<T as Trait>::f"), "<T as Trait>::f");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_safe_text_is_printable),
        cmocka_unit_test(durations_change_unit_at_a_thousand),
        cmocka_unit_test(durations_are_read_exactly),
        cmocka_unit_test(option_files_split_into_words),
        cmocka_unit_test(names_are_demangled_without_parameters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
