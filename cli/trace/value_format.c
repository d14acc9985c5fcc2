#include "trace/value_format.h"

#include <float.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "base/text.h"

static void put_text(byte_vec *text, const char *part)
{
    bytes_append(text, part, strlen(part));
}

static PRINTF(2) void put_format(byte_vec *text, const char *format, ...)
{
    AUTO_FREE char *part = FORMATTED(format);
    put_text(text, part);
}

// text_printable() escapes the rest.
static void put_quoted(byte_vec *text, char quote, const char *bytes, size_t size)
{
    static const char special[] = "\n\t\r\\";
    VEC_PUSH(text, quote);
    for (size_t i = 0; i < size; i++) {
        const char *found = memchr(special, bytes[i], sizeof special);
        if (found || bytes[i] == quote)
            VEC_PUSH(text, '\\');
        VEC_PUSH(text, found ? "ntr\\0"[found - special] : bytes[i]);
    }
    VEC_PUSH(text, quote);
}

// The fewest digits that read back as the same number.
static void put_real(byte_vec *text, struct datum datum)
{
    bool is_narrow = datum.form == FORM_FLOAT;
    double value = datum_real(datum);
    char digits[32];
    for (int count = is_narrow ? FLT_DIG : DBL_DIG; count <= DBL_DECIMAL_DIG; count++) {
        snprintf(digits, sizeof digits, "%.*g", count, value);
        if ((is_narrow ? strtof(digits, NULL) : strtod(digits, NULL)) == value)
            break;
    }
    put_text(text, digits);
    put_text(text, digits[strspn(digits, "-0123456789")] ? "" : ".0");
}

// Gives the bits that no name accounts for.
static uint64_t put_flags(byte_vec *text, const char *words, uint64_t number)
{
    size_t start = text->count;
    uint64_t left = number;
    for (struct named_number it; named_number_next(&words, &it);) {
        if (it.mask ? (number & it.mask) != it.value || (it.value && !(left & it.mask)) : number)
            continue;
        put_format(text, "%s%.*s", text->count > start ? "|" : "", it.name_size, it.name);
        left &= ~it.mask;
    }
    return left;
}

// A value with no name of its own may be a set of single bits that have.
static void put_enumerator(byte_vec *text, const char *words, uint64_t number)
{
    uint64_t bits = 0;
    bool are_flags = true;
    struct named_number it;
    for (const char *at = words; named_number_next(&at, &it); bits |= it.value) {
        if (it.value == number) {
            bytes_append(text, it.name, it.name_size);
            return;
        }
        are_flags &= !(it.value & (it.value - 1) & ~bits);
    }
    if (are_flags && number && !(number & ~bits))
        put_flags(text, words, number);
    else
        put_format(text, "%" PRId64, (int64_t)number);
}

static void put_datum(byte_vec *text, const struct parameter_record *parameter, struct datum datum,
                      const struct name *names, size_t name_count)
{
    size_t start = text->count;
    switch (datum.form) {
    case FORM_SIGNED:
        put_format(text, "%" PRId64, (int64_t)datum.number);
        break;
    case FORM_UNSIGNED:
        put_format(text, "%" PRIu64, datum.number);
        break;
    case FORM_HEX:
    case FORM_OCTAL:
        put_format(text, datum.form == FORM_HEX ? "%#" PRIx64 : "%#" PRIo64, datum.number);
        break;
    case FORM_POINTER:
        if (datum.text)
            put_format(text, "&%.*s", (int)datum.name_bytes, datum.text);
        else
            put_format(text, datum.number ? "%#" PRIx64 : "NULL", datum.number);
        break;
    case FORM_ERRNO:
        if (datum.number && datum.number < INT_MAX && strerrorname_np((int)datum.number))
            put_text(text, strerrorname_np((int)datum.number));
        else
            put_format(text, "%" PRIu64, datum.number);
        break;
    case FORM_BOOL:
        put_text(text, datum.number ? "true" : "false");
        break;
    case FORM_CHAR:
        put_quoted(text, '\'', &(char){(char)datum.number}, 1);
        break;
    case FORM_FLOAT:
    case FORM_DOUBLE:
        put_real(text, datum);
        break;
    case FORM_ENUM:
        put_enumerator(text, parameter->words, datum.number);
        break;
    case FORM_FLAGS:
        datum.number = put_flags(text, parameter->words, datum.number);
        if (datum.number || text->count == start)
            put_format(text, "%s%#" PRIx64, text->count > start ? "|" : "", datum.number);
        break;
    case FORM_STRING:
        put_quoted(text, '"', datum.text, datum.number);
        put_text(text, datum.is_cut ? "..." : "");
        break;
    case FORM_FUNCTION:
        put_format(text, "&%s", datum.number < name_count ? names[datum.number].label : "?");
        break;
    default:
        put_text(text, datum.form == FORM_OMITTED ? "..." : "?");
    }
}

char *format_datum(const struct parameter_record *parameter, struct datum datum,
                   const struct name *names, size_t name_count)
{
    byte_vec text = {0};
    put_datum(&text, parameter, datum, names, name_count);
    return text_into_printable(bytes_take_string(&text));
}

char *format_values(const parameter_vec *parameters, bool of_result, const byte_vec *bytes,
                    const struct name *names, size_t name_count)
{
    byte_vec text = {0};
    struct cursor cursor = cursor_over(bytes);
    VEC_EACH(it, parameters) {
        if (!it->is_result == of_result)
            continue;
        struct datum datum = datum_get(&cursor, it->form);
        if (datum.form == FORM_ERRNO && !datum.number)
            continue;
        put_text(&text, it->before);
        put_datum(&text, it, datum, names, name_count);
        put_text(&text, it->after);
    }
    return text_into_printable(bytes_take_string(&text));
}
