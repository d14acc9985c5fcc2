#include "analysis/comparison.h"

#include <math.h>

#include "analysis/overhead.h"
#include "analysis/paths.h"
#include "base/text.h"

enum { KEY_NAME, KEY_SIGNATURE, KEY_FILE, KEY_MODULE, KEY_COUNT };

// Each form of key numbers its own texts.
struct keys {
    struct intern texts[KEY_COUNT];
    id_vec of_row[SIDE_COUNT][KEY_COUNT];
    byte_vec shared[KEY_COUNT]; // By text: whether a side has different functions under it.
};

static void add_keys(struct keys *keys, enum side side, const struct diff_row *row,
                     enum demangle_mode mode)
{
    // A variant, such as a forked child's copy, keeps its suffix.
    const char *suffix = strchrnul(row->symbol, '{');
    AUTO_FREE char *stem = string_slice(row->symbol, suffix - row->symbol);
    AUTO_FREE char *symbol = demangle_strip_clone(stem);
    bool is_rust = demangle_is_rust(symbol); // Its full names have a hash of the build.
    AUTO(strings_fini) string_vec forms = {0};
    AUTO_FREE char *name = demangle(symbol, is_rust ? DEMANGLE_SIMPLE : mode);
    AUTO_FREE char *signature = demangle(symbol, is_rust ? DEMANGLE_SIMPLE : DEMANGLE_FULL);
    strings_add(&forms, "%s%s", name, suffix);
    strings_add(&forms, "%s%s", signature, suffix);
    const char *file = path_base(row->file);
    strings_add(&forms, "%s [%s]", forms.items[KEY_SIGNATURE], *file ? file : row->module);
    strings_add(&forms, "%s [%s%s%s]", forms.items[KEY_SIGNATURE], file, *file ? " in " : "",
                row->module);
    for (int form = 0; form < KEY_COUNT; form++)
        VEC_PUSH(&keys->of_row[side][form], intern_add(&keys->texts[form], forms.items[form]));
}

static void find_shared(struct keys *keys, enum side side, int form)
{
    size_t count = keys->texts[form].strings.count;
    AUTO_FREE uint32_t *owners = NEW_ARRAY(uint32_t, count);
    VEC_RESIZE(&keys->shared[form], count);
    for (size_t row = 0; row < keys->of_row[side][form].count; row++) {
        uint32_t text = keys->of_row[side][form].items[row];
        uint32_t owner = keys->of_row[side][KEY_MODULE].items[row] + 1;
        keys->shared[form].items[text] |= owners[text] && owners[text] != owner;
        owners[text] = owner;
    }
}

static const char *shortest_key(const struct keys *keys, enum side side, size_t row)
{
    int form = 0;
    while (form < KEY_MODULE && keys->shared[form].items[keys->of_row[side][form].items[row]])
        form++;
    return keys->texts[form].strings.items[keys->of_row[side][form].items[row]];
}

static void add_side(struct comparison *comparison, const struct keys *keys, enum side side,
                     struct intern *labels)
{
    const struct diff_side *data = &comparison->sides[side];
    comparison->match_of[side] = NEW_ARRAY(uint32_t, data->rows.count);
    for (size_t i = 0; i < data->rows.count; i++) {
        const struct diff_row *row = &data->rows.items[i];
        const char *key = shortest_key(keys, side, i);
        uint32_t index = comparison->match_of[side][i] = intern_add(labels, key);
        if (index == comparison->matches.count)
            VEC_PUSH(&comparison->matches, {.label = text_printable(key)});
        struct match *match = &comparison->matches.items[index];
        match->example = row;
        match->seen[side] |= row->seen;
        for (size_t figure = 0; figure < comparison->figures.count; figure++)
            counts_add(&match->figures[side][figure],
                       &row->figures[comparison->places[side][figure]], 1);
    }
}

static void match_figures(struct comparison *comparison)
{
    const figure_vec *old = &comparison->sides[SIDE_OLD].figures;
    const figure_vec *new = &comparison->sides[SIDE_NEW].figures;
    for (size_t i = 0; i < old->count; i++) {
        size_t j = 0;
        while (j < new->count && strcmp(old->items[i].key, new->items[j].key) != 0)
            j++;
        if (j == new->count)
            continue;
        comparison->places[SIDE_OLD][comparison->figures.count] = i;
        comparison->places[SIDE_NEW][comparison->figures.count] = j;
        VEC_PUSH(&comparison->figures, old->items[i]);
    }
}

struct error *comparison_find_figure(const struct comparison *comparison, const char *name,
                                     size_t *figure)
{
    const char *names[FIGURE_LIMIT + 1] = {0};
    AUTO_FREE char *total = string_format("%s_total", name);
    for (size_t i = 0; i < comparison->figures.count; i++)
        names[i] = comparison->figures.items[i].name;
    for (size_t i = 0; i < LATENCY_COUNT && !VEC_LAST(&comparison->figures).is_latency;
         i++) // Only to be suggested.
        names[comparison->figures.count + i] = latency_figures[i].name;
    int index = 0;
    AUTO(error_drop) struct error *error = parse_choice(name, names, &index);
    AUTO(error_drop) struct error *again = error ? parse_choice(total, names, &index) : NULL;
    *figure = index;
    if (!again)
        return *figure < comparison->figures.count ? NULL : error_new("write '%s'", names[index]);
    return error->kind == ERROR_MISTYPED
               ? TAKE(error)
               : error_append(TAKE(error), "; a counter must be on both sides, under one name");
}

struct error *comparison_load(struct comparison *comparison, const char *old, const char *new,
                              const struct query_options *options)
{
    TRY(diff_side_load(&comparison->sides[SIDE_OLD], old, options));
    TRY(diff_side_load(&comparison->sides[SIDE_NEW], new, options));
    match_figures(comparison);
    struct keys keys = {0};
    AUTO(intern_fini) struct intern labels = {0};
    for (enum side side = 0; side < SIDE_COUNT; side++)
        VEC_EACH(row, &comparison->sides[side].rows)
            add_keys(&keys, side, row, options->filter.demangle);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        for (int form = 0; form < KEY_COUNT; form++)
            find_shared(&keys, side, form);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        add_side(comparison, &keys, side, &labels);

    for (int form = 0; form < KEY_COUNT; form++) {
        intern_fini(&keys.texts[form]);
        vec_fini(&keys.shared[form]);
        vec_fini(&keys.of_row[SIDE_OLD][form]);
        vec_fini(&keys.of_row[SIDE_NEW][form]);
    }
    return NULL;
}

static void collect_side(struct comparison *comparison, enum side side, bool collapse,
                         struct tree *tree)
{
    struct diff_side *data = &comparison->sides[side];
    struct rows rows = {comparison->match_of[side], .examples.count = comparison->matches.count};
    paths_collect(data->query, (struct path_options){&rows, .collapse = collapse}, tree, NULL);
}

// One side's figure, by node of the common tree. Totals are at the odd places.
static uint64_t *figure_by_path(const struct comparison *comparison, const struct tree *tree,
                                const uint32_t *moved, size_t place, bool lacks_times)
{
    struct weight weight = {.is_calls = place == FIGURE_CALLS};
    if (place >= FIRST_COUNT_FIGURE)
        weight = (struct weight){
            .is_calls = false, .first_metric = (place - FIRST_COUNT_FIGURE) / 2, .metric_count = 1};
    AUTO_FREE uint64_t *own = place % 2 ? tree_totals(tree, weight) : tree_weights(tree, weight);
    uint64_t *values = NEW_ARRAY(uint64_t, comparison->paths.nodes.count);
    for (size_t i = 0; i < tree->nodes.count; i++)
        values[moved[i]] =
            lacks_times && (place == FIGURE_TOTAL || place == FIGURE_SELF) ? COUNT_UNKNOWN : own[i];
    return values;
}

struct error *comparison_require_traces(const struct comparison *comparison, const char *setting)
{
    AUTO_FREE char *name = message_words(setting);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        if (!comparison->sides[side].query)
            return error_new("%s needs two traces, and '%s' is a saved report without paths", name,
                             comparison->sides[side].path);
    return NULL;
}

struct error *comparison_add_paths(struct comparison *comparison, bool collapse)
{
    TRY(comparison_require_traces(comparison, "{by_path}"));
    if (VEC_LAST(&comparison->figures).is_latency)
        return error_new("%s is known by function, not by path; leave out {by_path}",
                         VEC_LAST(&comparison->figures).name);
    struct tree trees[SIDE_COUNT] = {0};
    uint32_t *moved[SIDE_COUNT];
    tree_init(&comparison->paths, SIZE_MAX, 0);
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        collect_side(comparison, side, collapse, &trees[side]);
        moved[side] = tree_merge_nodes(&comparison->paths, &trees[side]);
    }
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        for (size_t figure = 0; figure < comparison->figures.count; figure++)
            comparison->path_figures[side][figure] = figure_by_path(
                comparison, &trees[side], moved[side], comparison->places[side][figure],
                comparison->sides[side].lacks_times);
        tree_fini(&trees[side]);
        free(moved[side]);
    }
    return NULL;
}

// A ring and a summary time calls as a full trace does, and only keep less.
static const char *way_of_timing(const struct diff_side *side)
{
    bool is_full = strcmp(side->mode, "ring") == 0 || strcmp(side->mode, "summary") == 0;
    return side->has_untimed ? "adaptive" : is_full ? "full" : side->mode;
}

char *comparison_mismatch(const struct comparison *comparison, bool of_times)
{
    const struct diff_side *old = &comparison->sides[SIDE_OLD];
    const struct diff_side *new = &comparison->sides[SIDE_NEW];
    if (strcmp(way_of_timing(old), way_of_timing(new)) != 0)
        return string_format(
            "the two were recorded in different modes, %s and %s, so only their calls compare",
            old->has_untimed ? "adaptive" : old->mode, new->has_untimed ? "adaptive" : new->mode);
    if (old->sees_kernel != new->sees_kernel)
        return string_format("only %s has samples of the kernel, so only their calls compare",
                             (old->sees_kernel ? old : new)->path);
    if (of_times && old->is_coarse != new->is_coarse)
        return string_format("only %s has a coarse clock, which slows calls less, so their times "
                             "do not compare",
                             (old->is_coarse ? old : new)->path);
    if (of_times && !old->lacks_times && !new->lacks_times &&
        old->reads_counters != new->reads_counters)
        return string_format(
            "reading counters slowed the calls of %s only, so their times do not compare",
            (old->reads_counters ? old : new)->path);
    return NULL;
}

uint64_t comparison_error_ns(const struct comparison *comparison, uint64_t old_ns, uint64_t new_ns)
{
    const struct diff_side *sides = comparison->sides;
    return (uint64_t)hypot((double)sampling_error_ns(sides[SIDE_OLD].sample_period_ns, old_ns),
                           (double)sampling_error_ns(sides[SIDE_NEW].sample_period_ns, new_ns));
}

// One call's time is right to within a tick, and a mean has its share of the sum's error.
uint64_t comparison_figure_error(const struct comparison *comparison, const struct match *match,
                                 size_t figure)
{
    const struct figure *it = &comparison->figures.items[figure];
    if (!it->is_time)
        return 0;
    if (!it->is_latency)
        return comparison_error_ns(comparison, match->figures[SIDE_OLD][figure],
                                   match->figures[SIDE_NEW][figure]);
    double errors[SIDE_COUNT];
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        uint64_t tick_ns = comparison->sides[side].sample_period_ns;
        uint64_t calls = MAX(match->figures[side][FIGURE_CALLS], 1);
        errors[side] =
            it->name == latency_figures[LATENCY_MEAN].name
                ? (double)sampling_error_ns(tick_ns, match->figures[side][figure] * calls) /
                      (double)calls
                : (double)tick_ns;
    }
    return (uint64_t)hypot(errors[SIDE_OLD], errors[SIDE_NEW]);
}

void comparison_add_side_notes(const struct comparison *comparison, enum side side, bool is_brief,
                               string_vec *notes)
{
    AUTO(strings_fini) string_vec own = diff_side_notes(&comparison->sides[side], is_brief);
    VEC_EACH(note, &own)
        strings_add(notes, "%s: %s", comparison->sides[side].path, *note);
}

string_vec comparison_notes(const struct comparison *comparison, bool is_brief)
{
    string_vec notes = {0};
    for (enum side side = 0; side < SIDE_COUNT; side++)
        comparison_add_side_notes(comparison, side, is_brief, &notes);
    comparison_add_differences(comparison, &notes);
    return notes;
}

void comparison_add_differences(const struct comparison *comparison, string_vec *notes)
{
    const struct diff_side *sides = comparison->sides;
    char *mismatch = comparison_mismatch(comparison, true);
    if (mismatch)
        VEC_PUSH(notes, mismatch);
    if (comparison->paths.nodes.count > 1 &&
        (sides[SIDE_OLD].query->counted_arcs.count || sides[SIDE_NEW].query->counted_arcs.count))
        VEC_PUSH(notes, message_format(
                            "calls that were only counted are known by caller, not by path, and "
                            "may seem to move between paths; compare without {by_path}"));
    if (strcmp(sides[SIDE_OLD].filters, sides[SIDE_NEW].filters) != 0)
        strings_add(notes, "the two were filtered differently: '%s' and '%s'",
                    sides[SIDE_OLD].filters, sides[SIDE_NEW].filters);
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        for (size_t i = FIRST_COUNT_FIGURE; i < sides[side].figures.count; i += 2) {
            bool is_common = false;
            for (size_t k = 0; k < comparison->figures.count; k++)
                is_common |= comparison->places[side][k] == i;
            if (!is_common)
                strings_add(notes, "only %s has %s, so it is left out", sides[side].path,
                            sides[side].figures.items[i].name);
        }
    }
}

void comparison_fini(struct comparison *comparison)
{
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        diff_side_fini(&comparison->sides[side]);
        free(comparison->match_of[side]);
        for (int figure = 0; figure < FIGURE_LIMIT; figure++)
            free(comparison->path_figures[side][figure]);
    }
    VEC_EACH(match, &comparison->matches)
        free(match->label);
    vec_fini(&comparison->matches);
    vec_fini(&comparison->figures);
    tree_fini(&comparison->paths);
}
