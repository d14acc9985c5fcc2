#include "query/ratios.h"

#include "base/text.h"

// Top-down's first level, from each kind of PMU's events. A role with a '-' before it is taken off.
static const struct top_down {
    const char *all;
    const char *parts[4];
} top_downs[] = {
    {"topdown-retiring topdown-bad-spec topdown-fe-bound topdown-be-bound",
     {"topdown-retiring", "topdown-bad-spec", "topdown-fe-bound", "topdown-be-bound"}},
    {"topdown-total-slots",
     {"topdown-slots-retired",
      "topdown-slots-issued -topdown-slots-retired topdown-recovery-bubbles",
      "topdown-fetch-bubbles",
      "topdown-total-slots -topdown-slots-issued -topdown-recovery-bubbles "
      "-topdown-fetch-bubbles"}},
    {"op_spec stall_slot_frontend stall_slot_backend",
     {"op_retired", "op_spec -op_retired", "stall_slot_frontend", "stall_slot_backend"}},
};
static const char *const top_down_names[][2] = {{"retiring-percent", "Retiring %"},
                                                {"bad-speculation-percent", "Bad speculation %"},
                                                {"frontend-bound-percent", "Front end %"},
                                                {"backend-bound-percent", "Back end %"}};

struct finder {
    const struct counter_record *counters;
    size_t count;
    ratio_vec found;
};

char *ratios_base_role(const char *role)
{
    static const char *const pairs[][2] = {
        {"instructions", "cycles"},    {"cache-misses", "cache-references"},
        {"branch-misses", "branches"}, {"-load-misses", "-loads"},
        {"-store-misses", "-stores"},  {"-prefetch-misses", "-prefetches"},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        const char *found = strstr(role, pairs[i][0]);
        if (found)
            return string_format("%.*s%s%s", (int)(found - role), role, pairs[i][1],
                                 found + strlen(pairs[i][0]));
    }
    return NULL;
}

// False if no counter has that role.
static bool add_term(const struct finder *finder, const char *role, int sign, int64_t *weights)
{
    enum { MOST_SCALE = 1024 };
    for (size_t i = 0; i < finder->count; i++) {
        if (finder->counters[i].role && strcmp(finder->counters[i].role, role) == 0) {
            weights[i] += sign * (int64_t)MIN(MAX(finder->counters[i].scale, 1), MOST_SCALE);
            return true;
        }
    }
    return false;
}

static bool add_sum(const struct finder *finder, const char *sum, int64_t *weights)
{
    AUTO(strings_fini) string_vec terms = strings_split(sum, " ");
    VEC_EACH(term, &terms)
        if (!add_term(finder, *term + (**term == '-'), **term == '-' ? -1 : 1, weights))
            return false;
    return true;
}

static void add_pair(struct finder *finder, const char *own_role)
{
    AUTO_FREE char *role = text_printable(own_role);
    AUTO_FREE char *base = ratios_base_role(role);
    struct ratio ratio = {.is_share = strstr(role, "-misses")};
    if (!base || !add_term(finder, base, 1, ratio.below))
        return;
    add_term(finder, own_role, 1, ratio.above);
    const char *modifiers = strchrnul(role, ':');
    int stem = ratio.is_share ? (int)(strstr(role, "-misses") - role) : 0;
    ratio.key =
        string_format("%.*s%s%s", stem, role, ratio.is_share ? "-miss-percent" : "ipc", modifiers);
    ratio.title =
        string_format("%.*s%s%s", stem, role, ratio.is_share ? " miss %" : "IPC", modifiers);
    VEC_PUSH(&finder->found, ratio);
}

static bool add_top_down(struct finder *finder, const struct top_down *formulas)
{
    size_t count = finder->found.count;
    for (size_t i = 0; i < COUNT_OF(formulas->parts); i++) {
        struct ratio ratio = {.is_share = true};
        if (!add_sum(finder, formulas->all, ratio.below) ||
            !add_sum(finder, formulas->parts[i], ratio.above))
            continue;
        ratio.key = string_copy(top_down_names[i][0]);
        ratio.title = string_copy(top_down_names[i][1]);
        VEC_PUSH(&finder->found, ratio);
    }
    return finder->found.count > count;
}

ratio_vec ratios_find(const struct counter_record *counters, size_t count)
{
    struct finder finder = {counters, .count = MIN(count, LIMIT_COUNTERS)};
    for (size_t i = 0; i < finder.count; i++)
        if (counters[i].role)
            add_pair(&finder, counters[i].role);
    for (size_t i = 0; i < COUNT_OF(top_downs) && !add_top_down(&finder, &top_downs[i]); i++) {
    }
    return finder.found;
}

void ratios_fini(ratio_vec *ratios)
{
    VEC_EACH(ratio, ratios) {
        free(ratio->key);
        free(ratio->title);
    }
    vec_fini(ratios);
}

bool ratio_parts(const struct ratio *ratio, const uint64_t *counts, uint64_t *above,
                 uint64_t *below)
{
    __int128 sums[2] = {0};
    for (size_t i = 0; i < LIMIT_COUNTERS; i++) {
        if (!ratio->above[i] && !ratio->below[i])
            continue;
        if (counts[i] == UINT64_MAX)
            return false;
        sums[0] += (__int128)ratio->above[i] * counts[i];
        sums[1] += (__int128)ratio->below[i] * counts[i];
    }
    *above = MIN(MAX(sums[0], 0), UINT64_MAX);
    *below = MIN(MAX(sums[1], 0), UINT64_MAX);
    return *below;
}
