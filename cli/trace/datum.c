#include "trace/datum.h"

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
    if (form > FORM_OMITTED) // Its size is not known, so neither is what follows.
        cursor->failed = true;
    struct datum datum = {form, .number = form_is_stored(form) ? cursor_varint(cursor) : 0};
    if (form == FORM_SIGNED || form == FORM_ENUM) {
        datum.number = datum.number >> 1 ^ -(datum.number & 1);
    } else if ((form == FORM_STRING || form == FORM_FUNCTION) && !datum.number) {
        datum = (struct datum){FORM_POINTER, .number = cursor_varint(cursor)};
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

const struct parameter_record *parameters_find(const parameter_vec *parameters, const char *name)
{
    VEC_EACH(it, parameters)
        if (!it->is_result && (strcmp(it->name, name) == 0 || strcmp(it->alias, name) == 0))
            return it;
    return NULL;
}

struct datum datum_of(const parameter_vec *parameters, const struct parameter_record *wanted,
                      const byte_vec *bytes)
{
    struct cursor cursor = cursor_over(bytes);
    for (const struct parameter_record *it = parameters->items; it < wanted; it++)
        if (!it->is_result)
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
