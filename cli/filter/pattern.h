// One pattern from the command line.
#pragma once

#include "base/error.h"

enum match_mode { MATCH_REGEX, MATCH_GLOB };

struct pattern {
    char *text;
    bool is_glob;
    struct pcre2_real_code_8 *regex; // NULL for a plain name or a glob.
    struct pcre2_real_match_data_8 *scratch;
};

// A text that has no special character but those in `also_plain` is a plain name.
struct error *pattern_init(struct pattern *pattern, const char *text, enum match_mode mode,
                           const char *also_plain);
void pattern_fini(struct pattern *pattern);

// Every pattern matches its own text. A regular expression may match any part of `subject`.
bool pattern_matches(const struct pattern *pattern, const char *subject);
