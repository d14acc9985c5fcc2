// One value in a payload. A payload has one for each of its function's parameters of one side, in
// order.
#pragma once

#include "trace/records.h"

typedef VEC(struct parameter_record) parameter_vec;
typedef VEC(parameter_vec) parameter_table; // By function. It may be shorter than they are.

void parameters_fini(parameter_vec *parameters);
void parameter_table_fini(parameter_table *table);

static inline const parameter_vec *parameters_of(const parameter_table *table, uint32_t function)
{
    static const parameter_vec none;
    return function < table->count ? &table->items[function] : &none;
}

struct datum {
    enum value_form form; // FORM_POINTER for a string or a function that is only an address.
    uint64_t number;      // Two's complement if it is signed. For a string, its size.
    const char *text;     // Not terminated.
    bool is_cut;
};

static inline bool form_is_stored(uint64_t form)
{
    return form != FORM_UNKNOWN && form < FORM_OMITTED;
}

// `form` is the parameter's.
static inline void datum_put(byte_vec *bytes, enum value_form form, struct datum datum)
{
    if (datum.form != form)
        put_varint(bytes, 0);
    if (datum.form == FORM_STRING) {
        put_varint(bytes, 1 + 2 * datum.number + datum.is_cut);
        bytes_append(bytes, datum.text, datum.number);
    } else if (form == FORM_SIGNED || form == FORM_ENUM) {
        put_varint(bytes, datum.number << 1 ^ -(datum.number >> 63));
    } else if (form_is_stored(form)) {
        put_varint(bytes, datum.number);
    }
}

// FORM_UNKNOWN if the bytes are damaged.
struct datum datum_get(struct cursor *cursor, uint64_t form);

// The argument that goes by a name or an alias, or NULL.
const struct parameter_record *parameters_find(const parameter_vec *parameters, const char *name);

// The value of one of the arguments.
struct datum datum_of(const parameter_vec *parameters, const struct parameter_record *wanted,
                      const byte_vec *bytes);

// For FORM_FLOAT and FORM_DOUBLE.
double datum_real(struct datum datum);

// Takes the next "NAME=VALUE/MASK" from a parameter's `words`. False at the end.
struct named_number {
    const char *name;
    int name_size;
    uint64_t value;
    uint64_t mask; // The same as the value, where there is none.
};

bool named_number_next(const char **words, struct named_number *named);
