// Groups functions into the rows that an aggregate view adds up.
#pragma once

#include "base/intern.h"
#include "query/query.h"

enum grouping { BY_FUNCTION, BY_MODULE, BY_FILE, BY_NAME, BY_TRACE };

struct rows {
    uint32_t *of_function;
    id_vec examples; // For each row, one of its functions.
};

void rows_init(struct rows *rows, const struct query *query, enum grouping grouping);
void rows_fini(struct rows *rows);
