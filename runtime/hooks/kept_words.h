// Words that a call's entry leaves for its return. A key must not be 0, or that of another open
// call.
#pragma once

#include <stdbool.h>
#include <stdint.h>

void kept_words_put(uint64_t key, uint64_t word);
// False if it has had to make room for others, as calls that never return leave theirs behind.
bool kept_words_take(uint64_t key, uint64_t *word);
