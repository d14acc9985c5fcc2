#include "views/diff.h"

#include "views/common/counts.h"
#include "views/common/outline.h"

// A figure's columns: old, new, the change, and that as a share.
enum { FIGURE_COLUMNS = 4 };
enum { MOST_WIDTH = 132, NAME_WIDTH = 24 };

static struct error *parse_policy(const char *text, void *field)
{
    static const char *const words[] = {"abs",     "no-abs", "no-percent", "percent",
                                        "compact", "full",   NULL};
    struct diff_policy *policy = field;
    bool *choices[] = {&policy->is_signed, &policy->is_percent, &policy->is_full};
    AUTO(strings_fini) string_vec parts = strings_split(text, ",");
    VEC_EACH(part, &parts) {
        int index = 0;
        TRY(parse_choice(*part, words, &index));
        *choices[index / 2] = index % 2;
    }
    policy->is_given = true;
    return NULL;
}

static struct error *parse_sort_column(const char *text, void *field)
{
    AUTO(error_drop)
    struct error *error = parse_choice(text, (const char *const[]){"2", "0", "1", NULL}, field);
    return error ? error_new("give 0 for the old figure, 1 for the new, or 2 for the change")
                 : NULL;
}

const struct option_group policy_option_group =
    OPTION_GROUP("", {"diff-policy", 0, parse_policy, 0, "POLICY", NULL},
                 {"sort-column", 0, parse_sort_column, offsetof(struct diff_policy, sort_column),
                  "INDEX", NULL});

struct diff {
    const struct comparison *comparison;
    const struct diff_options *options;
    string_vec keys; // By figure and column.
    string_vec titles;
    id_vec figures; // Those that it shows.
};

void diff_add_usual_figures(const struct comparison *comparison, const struct diff_policy *policy,
                            id_vec *figures)
{
    VEC_PUSH(figures, FIGURE_TOTAL);
    if (policy->is_given)
        VEC_PUSH(figures, FIGURE_SELF);
    VEC_PUSH(figures, FIGURE_CALLS);
    const figure_vec *all = &comparison->figures;
    if (!policy->is_given && all->count > FIRST_COUNT_FIGURE &&
        !all->items[FIRST_COUNT_FIGURE].is_time)
        VEC_PUSH(figures, FIRST_COUNT_FIGURE);
    for (size_t i = FIGURE_SELF; !policy->is_given && i < all->count; i++)
        VEC_PUSH(figures, i);
}

typedef uint64_t figure_pair[SIDE_COUNT][FIGURE_LIMIT];

static void name_columns(struct diff *diff)
{
    VEC_EACH(it, &diff->comparison->figures) {
        strings_add(&diff->keys, "old_%s", it->key);
        strings_add(&diff->keys, "new_%s", it->key);
        int size = (int)strlen(it->name);
        strings_add(&diff->keys, "%.*s_change%s", size, it->key, it->key + size);
        strings_add(&diff->keys, "%.*s_change_percent", size, it->key);
        strings_add(&diff->titles, "Old %s", it->name);
        strings_add(&diff->titles, "New %s", it->name);
        static const char *const plain[FIRST_COUNT_FIGURE] = {"Calls", "Total time", "Self time"};
        size_t index = it - diff->comparison->figures.items;
        const struct diff_policy *policy = &diff->options->policy;
        const char *change = !policy->is_given || policy->is_full ? "Change"
                             : index < FIRST_COUNT_FIGURE         ? plain[index]
                                                                  : it->name;
        strings_add(&diff->titles, "%s", change);
        strings_add(&diff->titles, "%s", change);
    }
}

static struct value figure_value(const struct figure *figure, uint64_t amount)
{
    return count_value(&(struct metric){.unit = figure->is_time    ? IN_NANOSECONDS
                                                : figure->is_bytes ? IN_BYTES
                                                                   : IN_EVENTS},
                       amount);
}

static const char *presence(const bool seen[SIDE_COUNT])
{
    return seen[SIDE_OLD] == seen[SIDE_NEW] ? "both" : seen[SIDE_NEW] ? "new" : "gone";
}

static bool lacks_times(const struct comparison *comparison)
{
    return comparison->sides[SIDE_OLD].lacks_times || comparison->sides[SIDE_NEW].lacks_times;
}

// A change that is smaller than this may be chance.
static void put_error(const struct diff *diff, struct table *table, size_t figure, uint64_t old,
                      uint64_t new)
{
    const struct diff_side *sides = diff->comparison->sides;
    if ((!sides[SIDE_OLD].sample_period_ns && !sides[SIDE_NEW].sample_period_ns) ||
        lacks_times(diff->comparison))
        return;
    table_put(table, figure == FIGURE_TOTAL ? "total_change_error_ns" : "self_change_error_ns",
              "Error",
              MAX(old, new) == COUNT_UNKNOWN
                  ? value_none("-")
                  : value_time(comparison_error_ns(diff->comparison, old, new)));
}

// People get the change of a count as it is, since any matters, and that of a time as a share.
static bool text_has_column(const struct diff_policy *policy, const struct figure *figure,
                            size_t column)
{
    bool is_share = figure->is_time && (!policy->is_given || policy->is_percent);
    return column < SIDE_COUNT ? !policy->is_given || policy->is_full
                               : column == (is_share ? 3U : 2U);
}

static void put_figures(const struct diff *diff, struct table *table, const figure_pair figures,
                        const bool seen[SIDE_COUNT])
{
    bool is_text = diff->options->format == FORMAT_TEXT;
    const struct diff_policy *policy = &diff->options->policy;
    VEC_EACH(index, &diff->figures) {
        size_t i = *index;
        const struct figure *figure = &diff->comparison->figures.items[i];
        uint64_t old = figures[SIDE_OLD][i];
        uint64_t new = figures[SIDE_NEW][i];
        struct value values[FIGURE_COLUMNS] = {figure_value(figure, old), figure_value(figure, new),
                                               value_change(old, new),
                                               value_relative_change(old, new)};
        values[2].kind = figure_value(figure, 0).kind;
        if (is_text && policy->is_given && old == new)
            values[2].sign = values[3].sign = '+';
        if (MAX(old, new) == COUNT_UNKNOWN)
            values[2] = values[3] = figure_value(figure, COUNT_UNKNOWN);
        if (is_text && seen[SIDE_OLD] != seen[SIDE_NEW] && !policy->is_given) {
            values[seen[SIDE_OLD] ? SIDE_NEW : SIDE_OLD] = value_none("-");
            values[2] = values[3] = value_none(presence(seen));
        }
        for (size_t k = 0; k < FIGURE_COLUMNS; k++)
            if (!is_text || text_has_column(policy, figure, k))
                table_put(table, diff->keys.items[i * FIGURE_COLUMNS + k],
                          diff->titles.items[i * FIGURE_COLUMNS + k], values[k]);
        if (i == FIGURE_TOTAL || i == FIGURE_SELF)
            put_error(diff, table, i, old, new);
    }
}

// Rows with a greater one come first.
static long double rank_of(const struct match *match, size_t figure,
                           const struct diff_policy *policy)
{
    uint64_t old = match->figures[SIDE_OLD][figure];
    uint64_t new = match->figures[SIDE_NEW][figure];
    if (MAX(old, new) == COUNT_UNKNOWN)
        return 0;
    if (policy->sort_column)
        return match->figures[policy->sort_column - 1][figure];
    long double change = ((long double)new - old) / (policy->is_percent ? MAX(old, 1) : 1);
    return policy->is_signed || change > 0 ? change : -change;
}

static int compare_matches(const void *left, const void *right, void *opaque)
{
    const struct diff_options *options = opaque;
    const struct match *a = *(const struct match *const *)left;
    const struct match *b = *(const struct match *const *)right;
    const size_t figures[] = {options->sort, FIGURE_TOTAL, FIGURE_SELF, FIGURE_CALLS};
    for (size_t i = 0; i < COUNT_OF(figures) && !options->sorts_by_name; i++) {
        int order = COMPARE(rank_of(b, figures[i], &options->policy),
                            rank_of(a, figures[i], &options->policy));
        if (order)
            return order;
    }
    return strcmp(a->label, b->label);
}

static struct value text_name(const struct diff *diff, const struct match *match,
                              struct table *table)
{
    const char *file = diff->options->source_files ? match->example->file : "";
    return table_keep(
        table, string_format("%s%s%s%s", match->label, *file ? " [" : "", file, *file ? "]" : ""));
}

static void fill_functions(const struct diff *diff, struct table *table)
{
    enum output_format format = diff->options->format;
    AUTO(vec_fini) VEC(const struct match *) sorted = {0};
    VEC_EACH(match, &diff->comparison->matches)
        if (match->seen[SIDE_OLD] || match->seen[SIDE_NEW])
            VEC_PUSH(&sorted, match);
    VEC_SORT(&sorted, compare_matches, (void *)diff->options);
    if (diff->options->row_limit)
        sorted.count = MIN(sorted.count, diff->options->row_limit);
    VEC_EACH(place, &sorted) {
        const struct match *match = *place;
        if (format != FORMAT_TEXT) {
            table_put(table, "function", "", value_text(match->label));
            table_put(table, "module", "", value_text(match->example->module));
            table_put(table, "status", "", value_text(presence(match->seen)));
        }
        put_figures(diff, table, match->figures, match->seen);
        if (format == FORMAT_TEXT)
            table_put(table, "function", "Function", text_name(diff, match, table));
    }
}

static bool is_untimed_line(const struct comparison *comparison, struct outline_line line,
                            enum side side)
{
    uint32_t row = comparison->paths.nodes.items[*line.nodes].row;
    return !line.is_rest && row != TREE_FOLDED_ROW &&
           comparison_is_untimed(comparison, &comparison->matches.items[row], side);
}

static void put_path_figures(void *context, struct outline_line line, struct table *table)
{
    const struct diff *diff = context;
    figure_pair figures = {0};
    bool seen[SIDE_COUNT];
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        for (size_t figure = 0; figure < diff->comparison->figures.count; figure++) {
            bool is_self = figure && figure % 2 == 0; // The total comes before it.
            size_t source = line.is_rest && is_self ? figure - 1 : figure;
            figures[side][figure] = outline_sum(line, diff->comparison->path_figures[side][source]);
        }
        seen[side] = figures[side][FIGURE_CALLS] || figures[side][FIGURE_TOTAL];
        if (seen[side] && is_untimed_line(diff->comparison, line, side))
            for (size_t figure = FIGURE_TOTAL; figure < diff->comparison->figures.count; figure++)
                figures[side][figure] = COUNT_UNKNOWN;
    }
    if (diff->options->format != FORMAT_TEXT)
        table_put(table, "status", "", value_text(presence(seen)));
    put_figures(diff, table, figures, seen);
}

static char *describe_path(void *context, struct outline_line line, struct table *json)
{
    const struct comparison *comparison = ((const struct diff *)context)->comparison;
    uint32_t row = comparison->paths.nodes.items[*line.nodes].row;
    const char *label =
        row == TREE_FOLDED_ROW ? TREE_FOLDED_NAME : comparison->matches.items[row].label;
    if (json)
        table_put(json, "function", "", value_text(line.is_rest ? "[rest]" : label));
    return json ? NULL : string_copy(label);
}

// A path weighs what it does on its heavier side.
static void write_paths(struct diff *diff, struct json *json, struct out *out)
{
    const struct comparison *comparison = diff->comparison;
    size_t figure = lacks_times(comparison) ? FIGURE_CALLS : FIGURE_TOTAL;
    AUTO_FREE uint64_t *weights = NEW_ARRAY(uint64_t, comparison->paths.nodes.count);
    for (size_t i = 0; i < comparison->paths.nodes.count; i++)
        weights[i] = MAX(comparison->path_figures[SIDE_OLD][figure][i],
                         comparison->path_figures[SIDE_NEW][figure][i]);
    if (figure == FIGURE_CALLS)
        tree_accumulate(&comparison->paths, weights);
    struct outline outline = {
        .tree = &comparison->paths,
        .weights = weights,
        .least = diff->options->tree.least,
        .title = "Function",
        .most_width = diff->options->is_usual ? MOST_WIDTH : 0,
        .context = diff,
        .figures = put_path_figures,
        .name = describe_path,
    };
    if (json)
        outline_write_json(&outline, json, "nodes");
    else
        outline_write_text(&outline, out);
}

static const char *const side_names[] = {"old", "new"};

static void write_json(struct diff *diff, struct table *table, const regression_vec *regressions,
                       struct out *out)
{
    struct json json;
    json_init(&json, out, JSON_INDENTED);
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        json_open_compact(&json, side_names[side], '{');
        json_string(&json, "path", diff->comparison->sides[side].path);
        json_string(&json, "command", diff->comparison->sides[side].command);
        json_raw(&json, "complete", diff->comparison->sides[side].gap ? "false" : "true");
        json_close(&json, '}');
    }
    table_write_json(table, &json, "functions");
    if (diff->options->by_path)
        write_paths(diff, &json, out);
    json_open(&json, "regressions", '[');
    VEC_EACH(regression, regressions) {
        json_open_compact(&json, NULL, '{');
        json_string(&json, "function", regression->match->label);
        json_string(&json, "rule", regression->rule);
        for (enum side side = 0; side < SIDE_COUNT; side++)
            json_number(&json, side_names[side],
                        regression->match->figures[side][regression->figure]);
        json_close(&json, '}');
    }
    json_close(&json, ']');
    AUTO(strings_fini) string_vec notes = comparison_notes(diff->comparison, false);
    json_strings(&json, "notes", &notes);
    json_close(&json, '}');
}

static void diff_fini(struct diff *diff)
{
    strings_fini(&diff->keys);
    strings_fini(&diff->titles);
    vec_fini(&diff->figures);
}

COMPARATOR(ascending, uint32_t)
{
    return COMPARE(*a, *b);
}

// Takes each figure that was asked for, and then others while the lines stay narrow enough.
static void choose_for_text(struct diff *diff, struct out *out)
{
    const struct diff_options *options = diff->options;
    size_t room = (out->columns ? MIN(out->columns, MOST_WIDTH) : MOST_WIDTH) - NAME_WIDTH;
    bool is_seen[FIGURE_LIMIT] = {0};
    is_seen[FIGURE_TOTAL] = is_seen[FIGURE_SELF] = lacks_times(diff->comparison);
    AUTO(vec_fini) string_vec left_out = {0};
    for (size_t i = 0; i < options->figures.count; i++) {
        uint32_t figure = options->figures.items[i];
        if (is_seen[figure])
            continue;
        is_seen[figure] = true;
        VEC_PUSH(&diff->figures, figure);
        AUTO(table_fini) struct table trial = {0};
        if (i >= options->needed_count && !left_out.count)
            fill_functions(diff, &trial);
        if (i >= options->needed_count && diff->figures.count > 1 &&
            (left_out.count || table_lead_width(&trial) > room)) {
            VEC_PUSH(&left_out, diff->comparison->figures.items[figure].name);
            diff->figures.count--;
        }
    }
    if (!options->policy.is_given)
        VEC_SORT(&diff->figures, ascending, NULL);
    AUTO_FREE char *list = strings_join(&left_out, ", ");
    if (left_out.count)
        strings_add(&out->footers, "There is no room for %s; -f +NAME adds one.", list);
}

void diff_write(const struct comparison *comparison, const regression_vec *regressions,
                const struct diff_options *options, struct out *out)
{
    AUTO(diff_fini) struct diff diff = {.comparison = comparison, .options = options};
    name_columns(&diff);
    if (options->format == FORMAT_TEXT)
        choose_for_text(&diff, out);
    for (size_t i = 0; options->format != FORMAT_TEXT && i < comparison->figures.count; i++)
        VEC_PUSH(&diff.figures, i);
    AUTO(table_fini) struct table table = {.most_width = options->is_usual ? MOST_WIDTH : 0};
    fill_functions(&diff, &table);
    if (options->format == FORMAT_JSON) {
        write_json(&diff, &table, regressions, out);
        return;
    }
    if (options->format == FORMAT_CSV) {
        table_write_csv(&table, out);
        return;
    }
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        AUTO_FREE char *path = text_printable(comparison->sides[side].path);
        out_format(out, "# %s: %s (%s)\n", side_names[side], path, comparison->sides[side].command);
    }
    if (options->by_path)
        write_paths(&diff, NULL, out);
    else
        table_write_text(&table, out);
}

char *diff_describe(const struct comparison *comparison, const struct regression *regression)
{
    const struct figure *figure = &comparison->figures.items[regression->figure];
    uint64_t old = regression->match->figures[SIDE_OLD][regression->figure];
    uint64_t new = regression->match->figures[SIDE_NEW][regression->figure];
    return string_format("%s: %s went from %s to %s (%s), which fails '%s'",
                         regression->match->label, figure->name,
                         value_display(figure_value(figure, old)).text,
                         value_display(figure_value(figure, new)).text,
                         old ? value_display(value_relative_change(old, new)).text : "from nothing",
                         regression->rule);
}
