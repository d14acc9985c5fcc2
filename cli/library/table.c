#include "library/table.h"

static void add_column(struct ftrace_table *table, const char *name, size_t size, const char *kind)
{
    struct batch_column *column = VEC_ADD(&table->columns);
    column->name = string_slice(name, size);
    column->type = strcmp(kind, ":text") == 0     ? FTRACE_COLUMN_TEXT
                   : strcmp(kind, ":values") == 0 ? FTRACE_COLUMN_VALUES
                                                  : FTRACE_COLUMN_NUMBER;
    column->is_small = strcmp(kind, ":small") == 0;
    VEC_RESERVE(&column->cells, 1);
}

void table_add_columns(struct ftrace_table *table, const char *list)
{
    AUTO(strings_fini) string_vec names = strings_split(list, " ");
    VEC_EACH(name, &names)
        add_column(table, *name, strcspn(*name, ":"), *name + strcspn(*name, ":"));
}

void table_add_metric_columns(struct ftrace_table *table, enum extent_kind last)
{
    const struct metrics *metrics = &table->query->metrics;
    for (size_t i = 0; i < metrics->count; i++)
        for (enum extent_kind extent = OF_TOTAL; extent <= last; extent++)
            add_column(table, metrics->items[i].keys[extent], SIZE_MAX, "");
}

void table_add_number(struct ftrace_table *table, uint64_t number)
{
    VEC_PUSH(&table->columns.items[table->next_column].cells, number);
    table->next_column = table->next_column + 1 < table->columns.count ? table->next_column + 1 : 0;
}

void table_add_text(struct ftrace_table *table, const char *text)
{
    table_add_number(table, text ? intern_add(&table->columns.items[table->next_column].texts, text)
                                 : FTRACE_UNKNOWN);
}

void table_clear_rows(struct ftrace_table *table)
{
    VEC_EACH(column, &table->columns) {
        column->cells.count = column->values.count = 0;
        strings_fini(&column->kept);
    }
}

void table_free_columns(struct ftrace_table *table)
{
    table_clear_rows(table);
    VEC_EACH(column, &table->columns) {
        free(column->name);
        vec_fini(&column->cells);
        intern_fini(&column->texts);
        vec_fini(&column->values);
    }
    vec_fini(&table->columns);
}
