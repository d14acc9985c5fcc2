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
    const char *text;     // Not terminated. For a pointer, the name of the global there, or NULL.
    bool is_cut;
    uint32_t name_bytes;
};

static inline bool form_is_stored(uint64_t form)
{
    return form != FORM_UNKNOWN && form != FORM_OMITTED;
}

// `form` is the parameter's.
static inline void datum_put(byte_vec *bytes, uint64_t form, struct datum datum)
{
    if (form & FORM_OPTIONAL) {
        put_varint(bytes, datum.form != FORM_UNKNOWN);
        form = datum.form == FORM_UNKNOWN ? FORM_UNKNOWN : form - FORM_OPTIONAL;
    }
    if (datum.form != form && form != FORM_ADDRESS)
        put_varint(bytes, 0);
    if (form == FORM_ADDRESS) {
        put_varint(bytes, datum.number);
        put_varint(bytes, datum.name_bytes);
        bytes_append(bytes, datum.text, datum.name_bytes);
    } else if (datum.form == FORM_STRING) {
        put_varint(bytes, 1 + 2 * datum.number + datum.is_cut);
        bytes_append(bytes, datum.text, datum.number);
    } else if (form == FORM_SIGNED || form == FORM_ENUM) {
        put_varint(bytes, zigzag(datum.number));
    } else if (form_is_stored(form)) {
        put_varint(bytes, datum.number);
    }
}

// FORM_UNKNOWN if the bytes are damaged.
struct datum datum_get(struct cursor *cursor, uint64_t form);

// What is left of the name of a value after that of a whole which it is part of, or NULL if it is
// not. `a->b[2]` and `a.b.2` are the same.
const char *path_after(const char *path, const char *whole);
// The argument that goes by a name or an alias, or else such a value of the return, or NULL.
const struct parameter_record *parameters_find(const parameter_vec *parameters, const char *name);

// One value from the payload of its side.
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
