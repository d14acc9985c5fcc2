#include "filter/pattern.h"

#include <fnmatch.h>
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum { LONGEST_PATTERN_BYTES = 1 << 15 };

// "operator()" and "operator+" are names, whatever they look like.
static bool names_operator(const char *text)
{
    const char *keyword = strstr(text, "operator");
    const char *sign = keyword ? keyword + strlen("operator") : "";
    return *sign && !sign[strspn(sign, "+-*/%^&|~!=<>()[],")] &&
           strcspn(text, "\\^$.|?*+([{") >= (size_t)(keyword - text);
}

// So are "[kernel]" and "[libz.so.1]", unlike "[A-Z]".
static bool names_place(const char *text)
{
    enum { WORD_LETTERS = 3 };
    return *text == '[' && strspn(text + 1, "abcdefghijklmnopqrstuvwxyz") >= WORD_LETTERS &&
           strchr(text, ']') == text + strlen(text) - 1;
}

static bool has_special(const char *text, const char *special, const char *also_plain)
{
    for (const char *at = text; *at; at++)
        if (strchr(special, *at) && !strchr(also_plain, *at))
            return !names_operator(text) && !names_place(text);
    return false;
}

struct error *pattern_init(struct pattern *pattern, const char *text, enum match_mode mode,
                           const char *also_plain)
{
    *pattern = (struct pattern){.text = string_copy(text)};
    if (!*text)
        return error_new("the pattern is empty");
    if (strlen(text) > LONGEST_PATTERN_BYTES)
        return error_new("the pattern is longer than the limit of %d bytes", LONGEST_PATTERN_BYTES);
    pattern->is_glob = mode == MATCH_GLOB && has_special(text, "*?[\\", also_plain);
    if (mode == MATCH_GLOB || !has_special(text, "\\^$.|?*+()[]{}", also_plain))
        return NULL;

    int code;
    PCRE2_SIZE offset;
    pattern->regex = pcre2_compile((PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, PCRE2_NEVER_UTF, &code,
                                   &offset, NULL);
    if (pattern->regex) {
        pattern->scratch = checked(pcre2_match_data_create(1, NULL));
        return NULL;
    }
    if (code == PCRE2_ERROR_HEAP_FAILED)
        memory_fail();
    PCRE2_UCHAR cause[128];
    pcre2_get_error_message(code, cause, sizeof cause);
    return error_new("not a regular expression: %s, at character %zu; put \\ before a special "
                     "character, or use {glob}",
                     (char *)cause, (size_t)offset + 1);
}

void pattern_fini(struct pattern *pattern)
{
    free(pattern->text);
    pcre2_code_free(pattern->regex);
    pcre2_match_data_free(pattern->scratch);
}

// The DFA matcher does not backtrack, so no pattern can take exponential time. What it lacks, such
// as back-references, is left to the ordinary one and its limits.
static bool regex_matches(const struct pattern *pattern, const char *subject)
{
    int workspace[1000];
    int result =
        pcre2_dfa_match(pattern->regex, (PCRE2_SPTR)subject, PCRE2_ZERO_TERMINATED, 0,
                        PCRE2_DFA_SHORTEST, pattern->scratch, NULL, workspace, COUNT_OF(workspace));
    if (result < PCRE2_ERROR_NOMATCH)
        result = pcre2_match(pattern->regex, (PCRE2_SPTR)subject, PCRE2_ZERO_TERMINATED, 0, 0,
                             pattern->scratch, NULL);
    if (result == PCRE2_ERROR_NOMEMORY)
        memory_fail();
    return result >= 0;
}

bool pattern_matches(const struct pattern *pattern, const char *subject)
{
    if (strcmp(pattern->text, subject) == 0)
        return true;
    if (pattern->is_glob)
        return fnmatch(pattern->text, subject, 0) == 0;
    return pattern->regex && regex_matches(pattern, subject);
}
