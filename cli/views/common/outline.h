// Writes a tree as a table: heaviest branches first, and the light ones of each node summed in one
// line. In JSON it is a flat array in the same order, so that depth costs a reader nothing.
#pragma once

#include "analysis/tree.h"
#include "query/metrics.h"
#include "views/common/table.h"

// The nodes that one line stands for.
struct outline_line {
    const uint32_t *nodes;
    size_t count;
    bool is_rest; // It sums light branches, whole.
};

struct outline {
    const struct tree *tree;
    const uint64_t *weights; // By node, with its descendants'.
    const bool *wanted;      // By node, or NULL for all.
    bool keeps_order; // Siblings stay in the order in which they were made. Leave `least` unset.
    struct percentage least; // Of the root's weight. Unless given, 0.5% for a long text.
    const char *title;       // Of the last column.
    const string_vec *keys;  // Of the columns of a text, as for table_choose(); or NULL for all.
    size_t most_width;       // As in a table.
    void *context;
    // Both may add columns with table_put(). `name` gives a new string; in JSON it puts what the
    // text would say, and returns NULL.
    void (*figures)(void *context, struct outline_line line, struct table *table);
    char *(*name)(void *context, struct outline_line line, struct table *json_table);
};

// The sum of a line's values, given by node.
uint64_t outline_sum(struct outline_line line, const uint64_t *values);

// A column that -f can name.
struct outline_field {
    const char *name;
    const char *key;
};

// Appends the keys for the names of -f, each once. With a leading '+', `usual` comes first. `known`
// ends with a zeroed one, and a counter goes by its name or by one of its keys.
struct error *outline_choose(const string_vec *names, const struct outline_field *known,
                             const struct metrics *metrics, const char *usual, string_vec *keys);

void outline_write_text(const struct outline *outline, struct out *out);
void outline_write_json(const struct outline *outline, struct json *json, const char *key);
