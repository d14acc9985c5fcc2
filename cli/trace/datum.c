#include "trace/datum.h"
#include "base/text.h"

void parameters_fini(parameter_vec *parameters)
{
    VEC_EACH(parameter, parameters)
        record_fini(RECORD_PARAMETER, parameter);
    vec_fini(parameters);
}

void parameter_table_fini(parameter_table *table)
{
    VEC_EACH(parameters, table)
        parameters_fini(parameters);
    vec_fini(table);
}

struct datum datum_get(struct cursor *cursor, uint64_t form)
{
    if (form / FORM_OPTIONAL == 1)
        form = cursor_varint(cursor) ? form - FORM_OPTIONAL : FORM_UNKNOWN;
    if (form > FORM_ERRNO) // Its size is not known, so neither is what follows.
        cursor->failed = true;
    struct datum datum = {form, .number = form_is_stored(form) ? cursor_varint(cursor) : 0};
    if (form == FORM_SIGNED || form == FORM_ENUM) {
        datum.number = unzigzag(datum.number);
    } else if ((form == FORM_STRING || form == FORM_FUNCTION) && !datum.number) {
        datum = (struct datum){FORM_POINTER, .number = cursor_varint(cursor)};
    } else if (form == FORM_ADDRESS) {
        uint64_t size = cursor_varint(cursor);
        cursor->failed |= size > cursor_left(cursor);
        datum = (struct datum){FORM_POINTER, datum.number, size ? (const char *)cursor->at : NULL,
                               .name_bytes = size};
        cursor->at += MIN(size, cursor_left(cursor));
    } else if (form == FORM_STRING) {
        datum = (struct datum){.form = form,
                               .number = (datum.number - 1) / 2,
                               .text = (const char *)cursor->at,
                               .is_cut = (datum.number - 1) % 2};
        cursor->failed |= datum.number > cursor_left(cursor);
        cursor->at += MIN(datum.number, cursor_left(cursor));
    }
    return cursor->failed ? (struct datum){.form = FORM_UNKNOWN} : datum;
}

static char take_path_character(const char **path)
{
    *path += **path == ']';
    size_t size = text_prefix_size(*path, (const char *const[]){"->", "[", NULL});
    char character = size ? '.' : **path;
    *path += size ? size : character != 0;
    return character;
}

const char *path_after(const char *path, const char *whole)
{
    for (char wanted; (wanted = take_path_character(&whole));)
        if (take_path_character(&path) != wanted)
            return NULL;
    path += *path == ']';
    return strchr(".-[", *path) ? path : NULL;
}

static bool is_same_path(const char *path, const char *other)
{
    const char *rest = path_after(path, other);
    return rest && !*rest;
}

const struct parameter_record *parameters_find(const parameter_vec *parameters, const char *name)
{
    const struct parameter_record *found = NULL;
    VEC_EACH(it, parameters)
        if ((!found || found->is_result > it->is_result) &&
            (is_same_path(it->name, name) || is_same_path(it->alias, name)))
            found = it;
    return found;
}

struct datum datum_of(const parameter_vec *parameters, const struct parameter_record *wanted,
                      const byte_vec *bytes)
{
    struct cursor cursor = cursor_over(bytes);
    for (const struct parameter_record *it = parameters->items; it < wanted; it++)
        if (!it->is_result == !wanted->is_result)
            datum_get(&cursor, it->form);
    return datum_get(&cursor, wanted->form);
}

double datum_real(struct datum datum)
{
    union {
        uint64_t bits;
        float narrow;
        double wide;
    } number = {datum.number};
    return datum.form == FORM_FLOAT ? number.narrow : number.wide;
}

bool named_number_next(const char **words, struct named_number *named)
{
    const char *name = *words + strspn(*words, " ");
    const char *equals = strchr(name, '=');
    if (!equals)
        return false;
    char *end;
    uint64_t value = strtoull(equals + 1, &end, 0);
    *named = (struct named_number){.name = name,
                                   .name_size = (int)(equals - name),
                                   .value = value,
                                   .mask = *end == '/' ? strtoull(end + 1, &end, 0) : value};
    *words = end;
    return true;
}
