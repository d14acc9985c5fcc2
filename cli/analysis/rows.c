#include "analysis/rows.h"

static const char *key_of(const struct query *query, size_t function, enum grouping grouping)
{
    const struct trace *trace = query->trace;
    if (grouping == BY_MODULE)
        return trace->modules.items[query->functions.items[function].module].path;
    return grouping == BY_FILE ? query->names[function].file : query->names[function].text;
}

void rows_init(struct rows *rows, const struct query *query, enum grouping grouping)
{
    size_t count = query->functions.count;
    AUTO(intern_fini) struct intern keys = {0};
    *rows = (struct rows){.of_function = NEW_ARRAY(uint32_t, count)};
    for (size_t id = 0; id < count; id++) {
        uint32_t row =
            grouping == BY_FUNCTION ? id : intern_add(&keys, key_of(query, id, grouping));
        rows->of_function[id] = row;
        if (row == rows->examples.count)
            VEC_PUSH(&rows->examples, id);
    }
}

void rows_fini(struct rows *rows)
{
    free(rows->of_function);
    vec_fini(&rows->examples);
}
