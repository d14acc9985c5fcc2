#include "base/suggest.h"

#include <ctype.h>

#include "base/vec.h"

enum { LONGEST = 96 };

// Insertions, deletions, changes and swaps of neighbours, ignoring case.
static size_t edit_distance(const char *a, size_t a_size, const char *b, size_t b_size)
{
    uint8_t cost[LONGEST + 1][LONGEST + 1];
    for (size_t i = 0; i <= a_size; i++) {
        for (size_t j = 0; j <= b_size; j++) {
            if (!i || !j) {
                cost[i][j] = i + j;
                continue;
            }
            int changed = tolower((uint8_t)a[i - 1]) != tolower((uint8_t)b[j - 1]);
            int best = MIN(MIN(cost[i - 1][j], cost[i][j - 1]) + 1, cost[i - 1][j - 1] + changed);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[a_size][b_size];
}

// SIZE_MAX if the word is not worth suggesting.
static size_t distance_to(const char *typed, const char *word)
{
    size_t typed_size = strlen(typed);
    size_t word_size = strlen(word);
    size_t allowed = typed_size < 5 ? 1 : typed_size / 4 + 1;
    size_t gap = MAX(typed_size, word_size) - MIN(typed_size, word_size);
    if (gap <= allowed && MAX(typed_size, word_size) <= LONGEST) {
        size_t distance = edit_distance(typed, typed_size, word, word_size);
        if (distance <= allowed)
            return distance;
    }
    return typed_size >= 3 && strcasestr(word, typed) ? allowed + gap : SIZE_MAX;
}

void suggester_init(struct suggester *suggester, const char *typed)
{
    *suggester = (struct suggester){.typed = typed};
}

void suggester_offer(struct suggester *suggester, const char *word)
{
    size_t distance = distance_to(suggester->typed, word);
    size_t at = 0;
    for (; at < SUGGESTION_LIMIT && suggester->words[at]; at++) {
        if (strcmp(suggester->words[at], word) == 0)
            return;
        if (distance < suggester->distances[at])
            break;
    }
    if (distance == SIZE_MAX || at == SUGGESTION_LIMIT)
        return;
    char *copy = string_copy(word);
    free(suggester->words[SUGGESTION_LIMIT - 1]);
    for (size_t i = SUGGESTION_LIMIT - 1; i > at; i--) {
        suggester->words[i] = suggester->words[i - 1];
        suggester->distances[i] = suggester->distances[i - 1];
    }
    suggester->words[at] = copy;
    suggester->distances[at] = distance;
}

char *suggester_text(const struct suggester *suggester, const char *prefix)
{
    AUTO(strings_fini) string_vec quoted = {0};
    for (size_t i = 0; i < SUGGESTION_LIMIT && suggester->words[i]; i++)
        strings_add(&quoted, "'%s%s'", prefix, suggester->words[i]);
    AUTO_FREE char *list = strings_join(&quoted, " or ");
    return quoted.count ? string_format("; did you mean %s?", list) : string_copy("");
}

void suggester_fini(struct suggester *suggester)
{
    for (size_t i = 0; i < SUGGESTION_LIMIT; i++)
        free(suggester->words[i]);
}
