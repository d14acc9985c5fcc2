// Splits an option file into words.
//
// Blanks and any kind of line end separate words. A '#' that starts a word starts a comment.
// Quotes keep blanks in a word. A backslash is itself, as regular expressions need, except that one
// which ends a line on its own is dropped.
#pragma once

#include "base/error.h"
#include "base/vec.h"

struct words {
    string_vec texts;
    id_vec lines; // Where each word starts, from 1.
};

struct error *words_split(const char *text, struct words *words);
void words_fini(struct words *words);
