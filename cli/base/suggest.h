// Finds the few known words nearest to a mistyped one.
#pragma once

#include <stddef.h>

enum { SUGGESTION_LIMIT = 3 };

struct suggester {
    const char *typed;
    char *words[SUGGESTION_LIMIT];
    size_t distances[SUGGESTION_LIMIT];
};

// Borrows `typed`.
void suggester_init(struct suggester *suggester, const char *typed);
void suggester_offer(struct suggester *suggester, const char *word);

// "; did you mean 'PREFIXa' or 'PREFIXb'?", or "" if nothing is near. The caller frees it.
char *suggester_text(const struct suggester *suggester, const char *prefix);

void suggester_fini(struct suggester *suggester);
