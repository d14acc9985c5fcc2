// Numbers distinct strings from 0, in order of first appearance. A zeroed table is empty.
#pragma once

#include "base/map.h"
#include "base/vec.h"

struct intern {
    string_vec strings;
    struct map by_hash;
};

uint32_t intern_add(struct intern *table, const char *text);
bool intern_find(const struct intern *table, const char *text, uint32_t *number);
void intern_fini(struct intern *table);
