#include "analysis/comparison.h"

#include "analysis/paths.h"
#include "base/text.h"

enum { KEY_NAME, KEY_SIGNATURE, KEY_FILE, KEY_MODULE, KEY_COUNT };

// Each form of key numbers its own texts.
struct keys {
    struct intern texts[KEY_COUNT];
    id_vec of_row[SIDE_COUNT][KEY_COUNT];
    byte_vec shared[KEY_COUNT]; // By text: whether a side has different functions under it.
};

static void add_keys(struct keys *keys, enum side side, const struct tally_row *row,
                     enum demangle_mode mode)
{
    AUTO(free_pointer) char *symbol = demangle_strip_clone(row->symbol);
    bool is_rust = demangle_is_rust(symbol); // Its full names have a hash of the build.
    AUTO(strings_fini) string_vec forms = {0};
    VEC_PUSH(&forms, demangle(symbol, is_rust ? DEMANGLE_SIMPLE : mode));
    VEC_PUSH(&forms, demangle(symbol, is_rust ? DEMANGLE_SIMPLE : DEMANGLE_FULL));
    const char *file = path_base(row->file);
    VEC_PUSH(&forms,
             string_format("%s [%s]", forms.items[KEY_SIGNATURE], *file ? file : row->module));
    VEC_PUSH(&forms, string_format("%s [%s%s%s]", forms.items[KEY_SIGNATURE], file,
                                   *file ? " in " : "", row->module));
    for (int form = 0; form < KEY_COUNT; form++)
        VEC_PUSH(&keys->of_row[side][form], intern_add(&keys->texts[form], forms.items[form]));
}

static void find_shared(struct keys *keys, enum side side, int form)
{
    size_t count = keys->texts[form].strings.count;
    AUTO(free_pointer) uint32_t *owners = NEW_ARRAY(uint32_t, count);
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
    const struct tally *tally = &comparison->sides[side];
    comparison->match_of[side] = NEW_ARRAY(uint32_t, tally->rows.count);
    for (size_t i = 0; i < tally->rows.count; i++) {
        const struct tally_row *row = &tally->rows.items[i];
        const char *key = shortest_key(keys, side, i);
        uint32_t index = comparison->match_of[side][i] = intern_add(labels, key);
        if (index == comparison->matches.count)
            VEC_PUSH(&comparison->matches, {.label = text_printable(key)});
        struct match *match = &comparison->matches.items[index];
        match->example = row;
        match->seen[side] |= row->seen;
        for (int figure = 0; figure < FIGURE_COUNT; figure++)
            match->figures[side][figure] += row->figures[figure];
    }
}

struct error *comparison_load(struct comparison *comparison, const char *old, const char *new,
                              const struct query_options *options)
{
    TRY(tally_load(&comparison->sides[SIDE_OLD], old, options));
    TRY(tally_load(&comparison->sides[SIDE_NEW], new, options));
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
    struct tally *tally = &comparison->sides[side];
    struct rows rows = {comparison->match_of[side], .examples.count = comparison->matches.count};
    tree_init(tree, TREE_NODE_LIMIT);
    paths_collect(tally->query, &(struct path_options){&rows, collapse, NULL}, tree, NULL);
    strings_fini(&tally->notes);
    tally->notes = query_notes(tally->query);
}

struct error *comparison_add_paths(struct comparison *comparison, bool collapse)
{
    for (enum side side = 0; side < SIDE_COUNT; side++)
        if (!comparison->sides[side].query)
            return error_new("--graph needs two traces, and '%s' is a saved report without paths",
                             comparison->sides[side].path);
    struct tree trees[SIDE_COUNT];
    uint32_t *moved[SIDE_COUNT];
    tree_init(&comparison->paths, SIZE_MAX);
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        collect_side(comparison, side, collapse, &trees[side]);
        moved[side] = tree_graft(&comparison->paths, &trees[side]);
    }
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        uint64_t **figures = comparison->path_figures[side];
        for (int figure = 0; figure < FIGURE_COUNT; figure++)
            figures[figure] = NEW_ARRAY(uint64_t, comparison->paths.nodes.count);
        for (size_t i = 1; i < trees[side].nodes.count; i++) {
            const struct node *node = &trees[side].nodes.items[i];
            figures[FIGURE_CALLS][moved[side][i]] = node->calls;
            figures[FIGURE_TOTAL][moved[side][i]] = node->self_ns;
            figures[FIGURE_SELF][moved[side][i]] = node->self_ns;
        }
        tree_accumulate(&comparison->paths, figures[FIGURE_TOTAL]);
        tree_fini(&trees[side]);
        free(moved[side]);
    }
    return NULL;
}

string_vec comparison_notes(const struct comparison *comparison)
{
    const struct tally *sides = comparison->sides;
    string_vec notes = {0};
    for (enum side side = 0; side < SIDE_COUNT; side++)
        VEC_EACH(note, &sides[side].notes)
            VEC_PUSH(&notes, string_format("%s: %s", sides[side].path, *note));
    if (strcmp(sides[SIDE_OLD].filters, sides[SIDE_NEW].filters) != 0)
        VEC_PUSH(&notes, string_format("the two were filtered differently: '%s' and '%s'",
                                       sides[SIDE_OLD].filters, sides[SIDE_NEW].filters));
    return notes;
}

void comparison_fini(struct comparison *comparison)
{
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        tally_fini(&comparison->sides[side]);
        free(comparison->match_of[side]);
        for (int figure = 0; figure < FIGURE_COUNT; figure++)
            free(comparison->path_figures[side][figure]);
    }
    VEC_EACH(match, &comparison->matches)
        free(match->label);
    vec_fini(&comparison->matches);
    tree_fini(&comparison->paths);
}
