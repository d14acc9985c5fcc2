// Groups functions into the rows that an aggregate view adds up.
#pragma once

#include "base/intern.h"
#include "query/query.h"

enum grouping {
    BY_FUNCTION,
    BY_MODULE,
    BY_FILE,
    BY_CLASS,
    BY_NAMESPACE,
    BY_TEMPLATE,
    BY_NAME,
    BY_TRACE
};

struct rows {
    uint32_t *of_function;
    id_vec examples;    // For each row, one of its functions.
    struct intern keys; // What each row has in common, unless it is one function.
};

void rows_init(struct rows *rows, const struct query *query, enum grouping grouping);
void rows_fini(struct rows *rows);

// How calls become paths of rows; see paths.h.
struct path_options {
    const struct rows *rows; // NULL for a row for each function.
    // A call of a row that is already open goes into that row's node, with its callees.
    bool collapse;
    // By function, or NULL. With a focus, the tree starts at the outermost calls of these.
    const bool *focus;
    // By thread, or NULL: a further row that its paths start with. Not with a focus.
    const uint32_t *thread_rows;
    // With samples, every node of an arc shows all of its calls. They can then not be added up.
    bool repeats_counts;
};
