#include "views/common/outline.h"

enum {
    FEW_SCREENS_LINES = 150,
    DEFAULT_LEAST_MILLIONTHS = 5000,
    // Deeper lines show their depth as a number, or a deep recursion would take quadratic space.
    INDENT_LIMIT_LEVELS = 40,
};

struct writing {
    const struct outline *outline;
    struct json *json; // NULL for text.
    uint64_t least_millionths;
    struct tree_order order;
    struct table table;
    uint32_t line_count;
    VEC(struct level {
        uint32_t id; // Of the line that its nodes are under, or 0.
        size_t next; // Places in the order.
        size_t end;
        size_t heavy_left;
        bool has_rest;
    }) levels;
};

uint64_t outline_sum(struct outline_line line, const uint64_t *values)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < line.count; i++)
        counts_add(&sum, &values[line.nodes[i]], 1);
    return sum;
}

static bool is_wanted(const struct outline *outline, uint32_t node)
{
    return !outline->wanted || outline->wanted[node];
}

static bool is_heavy(const struct writing *writing, uint32_t node)
{
    const uint64_t *weights = writing->outline->weights;
    return is_wanted(writing->outline, node) &&
           (unsigned __int128)weights[node] * 1000000 >=
               (unsigned __int128)weights[TREE_ROOT] * writing->least_millionths;
}

static int compare_nodes(const void *left, const void *right, void *opaque)
{
    const struct outline *outline = opaque;
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    int order = COMPARE(outline->weights[b], outline->weights[a]);
    return order ? order
                 : COMPARE(outline->tree->nodes.items[a].row, outline->tree->nodes.items[b].row);
}

static bool has_more(const struct level *level)
{
    return level->heavy_left || level->has_rest;
}

// The lines that lead to a node at the current level.
static char *draw_branches(const struct writing *writing)
{
    size_t depth = writing->levels.count - 1;
    byte_vec text = {0};
    for (size_t i = 1; i <= MIN(depth, INDENT_LIMIT_LEVELS); i++) {
        bool more = has_more(&writing->levels.items[i]);
        bytes_append(&text, i == depth ? (more ? "|-" : "`-") : (more ? "| " : "  "), 2);
    }
    AUTO_FREE char *branches = bytes_take_string(&text);
    return depth > INDENT_LIMIT_LEVELS ? string_format("%s(depth %zu) ", branches, depth)
                                       : TAKE(branches);
}

static char *describe_rest(const struct writing *writing, size_t count)
{
    return string_format("(%zu more, %sunder %g%%)", count, count > 1 ? "each " : "",
                         (double)writing->least_millionths / 10000);
}

static void add_line(struct writing *writing, struct outline_line line)
{
    const struct outline *outline = writing->outline;
    struct table *table = &writing->table;
    uint32_t parent = VEC_LAST(&writing->levels).id;
    writing->line_count++;
    if (writing->json) {
        table_put(table, "id", "", value_number(writing->line_count));
        table_put(table, "parent", "", parent ? value_number(parent) : value_none(""));
        table_put(table, "depth", "", value_number(writing->levels.count - 1));
        outline->name(outline->context, line, table);
        table_put(table, "summed_branches", "", value_number(line.is_rest ? line.count : 0));
        outline->figures(outline->context, line, table);
        table_drain_json(table, writing->json);
        return;
    }
    outline->figures(outline->context, line, table);
    AUTO_FREE char *branches = draw_branches(writing);
    AUTO_FREE char *name = line.is_rest ? describe_rest(writing, line.count)
                                        : outline->name(outline->context, line, NULL);
    table_put(table, "name", outline->title,
              table_keep(table, string_format("%s%s", branches, name)));
}

// Opens the level of the children of the node at `place`.
static void descend(struct writing *writing, size_t place)
{
    const struct tree_order *order = &writing->order;
    struct level level = {.id = writing->line_count,
                          .next = place + 1,
                          .end = place + order->sizes[order->nodes[place]],
                          .heavy_left = 0,
                          .has_rest = false};
    for (size_t at = level.next; at < level.end; at += order->sizes[order->nodes[at]]) {
        bool heavy = is_heavy(writing, order->nodes[at]);
        level.heavy_left += heavy;
        level.has_rest |= !heavy && is_wanted(writing->outline, order->nodes[at]);
    }
    VEC_PUSH(&writing->levels, level);
}

// The light nodes are those that remain once the heavy ones are done, as they are sorted by weight.
static void add_rest(struct writing *writing)
{
    const struct tree_order *order = &writing->order;
    struct level *level = &VEC_LAST(&writing->levels);
    AUTO(vec_fini) id_vec nodes = {0};
    for (size_t at = level->next; at < level->end; at += order->sizes[order->nodes[at]])
        if (is_wanted(writing->outline, order->nodes[at]))
            VEC_PUSH(&nodes, order->nodes[at]);
    level->has_rest = false;
    add_line(writing,
             (struct outline_line){.nodes = nodes.items, .count = nodes.count, .is_rest = true});
}

static void add_lines(struct writing *writing)
{
    const struct outline *outline = writing->outline;
    struct tree_order *order = &writing->order;
    tree_order_init(order, outline->tree, outline->keeps_order ? NULL : compare_nodes,
                    (void *)outline);
    descend(writing, 0);
    while (writing->levels.count) {
        struct level *level = &VEC_LAST(&writing->levels);
        if (!level->heavy_left) {
            if (level->has_rest)
                add_rest(writing);
            writing->levels.count--;
            continue;
        }
        size_t place = level->next;
        level->next += order->sizes[order->nodes[place]];
        if (is_heavy(writing, order->nodes[place])) {
            level->heavy_left--;
            add_line(writing, (struct outline_line){
                                  .nodes = &order->nodes[place], .count = 1, .is_rest = false});
            descend(writing, place);
        }
    }
    tree_order_fini(order);
    vec_fini(&writing->levels);
}

static void add_key(string_vec *keys, const char *key)
{
    VEC_EACH(known, keys)
        if (strcmp(*known, key) == 0)
            return;
    VEC_PUSH(keys, string_copy(key));
}

struct error *outline_choose(const string_vec *names, const struct outline_field *known,
                             const struct metrics *metrics, const char *usual, string_vec *keys)
{
    AUTO(vec_fini) VEC(struct outline_field) all = {0};
    for (; known->name; known++)
        VEC_PUSH(&all, *known);
    size_t first_metric = all.count;
    for (size_t i = 0; i < 2 * metrics->count; i++)
        VEC_PUSH(&all, {metrics->items[i / 2].name, metrics->items[i / 2].keys[i % 2]});
    VEC_EACH(ratio, &metrics->ratios)
        VEC_PUSH(&all, {ratio->key, ratio->key});
    if (names->count && **names->items == '+') {
        *keys = strings_split(usual, ",");
        for (size_t i = first_metric; i < all.count; i++)
            add_key(keys, all.items[i].key);
    }

    VEC_EACH(typed, names) {
        const char *name = *typed + (**typed == '+');
        AUTO(vec_fini) VEC(const char *) choices = {0};
        bool is_found = strcmp(name, "none") == 0;
        VEC_EACH(field, &all) {
            if (field == all.items || strcmp(field->name, field[-1].name) != 0)
                VEC_PUSH(&choices, field->name);
            if (strcmp(name, field->name) == 0 || strcmp(name, field->key) == 0 ||
                strcmp(name, "all") == 0) {
                add_key(keys, field->key);
                is_found = true;
            }
        }
        VEC_PUSH(&choices, "none");
        VEC_PUSH(&choices, NULL);
        if (!is_found)
            return error_within(parse_choice(name, choices.items, &(int){0}), "-f");
    }
    add_key(keys, "calls");
    return NULL;
}

void outline_write_text(const struct outline *outline, struct out *out)
{
    size_t lines = 0;
    for (size_t node = 1; node < outline->tree->nodes.count; node++)
        lines += is_wanted(outline, node);
    struct writing writing = {.outline = outline, .least_millionths = outline->least.millionths};
    if (!outline->least.given && !outline->keeps_order && lines > FEW_SCREENS_LINES)
        writing.least_millionths = DEFAULT_LEAST_MILLIONTHS;
    add_lines(&writing);
    if (outline->keys)
        table_choose(&writing.table, outline->keys);
    writing.table.may_narrow = !outline->keys && !outline->most_width;
    writing.table.most_width = outline->most_width;
    table_write_text(&writing.table, out);
    table_fini(&writing.table);
}

void outline_write_json(const struct outline *outline, struct json *json, const char *key)
{
    struct writing writing = {
        .outline = outline, .json = json, .least_millionths = outline->least.millionths};
    json_open(json, key, '[');
    add_lines(&writing);
    json_close(json, ']');
    table_fini(&writing.table);
}
