#include "analysis/rows.h"

#include <ctype.h>

#include "base/intern.h"
#include "base/scopes.h"
#include "base/text.h"

// How many of the parts of a name are namespaces. Without debug information, and in Rust and
// Fortran, a class is known by its capital letter or its template arguments.
static size_t count_namespaces(const struct function_record *function, const string_vec *parts)
{
    if (function->namespaces)
        return MIN(function->namespaces, parts->count) - 1;
    size_t count = 0;
    for (; count + 1 < parts->count; count++) {
        const char *part = parts->items[count];
        const char *next = parts->items[count + 1];
        if (isupper((uint8_t)*part) || *next == '{' || strcmp(next + (*next == '~'), part) == 0 ||
            (strpbrk(part, "<(") && strcmp(part, "(anonymous namespace)") != 0))
            break;
    }
    return count;
}

// What is local to a function counts with that function.
static char *scope_of(const struct query *query, size_t id, enum grouping grouping)
{
    const struct function_record *function = &query->functions.items[id];
    AUTO_FREE char *name =
        function_source_name(function, query->trace->modules.items[function->module].path);
    AUTO(strings_fini) string_vec parts = scopes_split(function->kind < FUNCTION_SPAN ? name : "");
    size_t namespaces = count_namespaces(function, &parts);
    size_t end = namespaces;
    while (grouping == BY_CLASS && end + 1 < parts.count && !strchr(parts.items[end], '(') &&
           *parts.items[end + 1] != '{')
        end++;
    if (grouping == BY_CLASS ? end == namespaces : !end)
        return string_copy("<none>");
    return text_into_printable(strings_join(&(string_vec){parts.items, end, end}, "::"));
}

static char *key_of(const struct query *query, size_t function, enum grouping grouping)
{
    const struct name *name = &query->names[function];
    if (grouping == BY_CLASS || grouping == BY_NAMESPACE)
        return scope_of(query, function, grouping);
    if (grouping == BY_TEMPLATE)
        return demangle_abridge(name->text);
    if (grouping == BY_MODULE)
        return string_copy(
            query->trace->modules.items[query->functions.items[function].module].path);
    return string_copy(grouping == BY_FILE ? name->file : name->text);
}

void rows_init(struct rows *rows, const struct query *query, enum grouping grouping)
{
    size_t count = query->functions.count;
    *rows = (struct rows){.of_function = NEW_ARRAY(uint32_t, count)};
    for (size_t id = 0; id < count; id++) {
        AUTO_FREE char *key = grouping == BY_FUNCTION ? NULL : key_of(query, id, grouping);
        uint32_t row = key ? intern_add(&rows->keys, key) : id;
        rows->of_function[id] = row;
        if (row == rows->examples.count)
            VEC_PUSH(&rows->examples, id);
    }
}

void rows_fini(struct rows *rows)
{
    free(rows->of_function);
    vec_fini(&rows->examples);
    intern_fini(&rows->keys);
}
