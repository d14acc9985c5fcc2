#include "filter/condition.h"

#include "trace/value_format.h"

enum outcome { BELOW = 1, EQUAL = 2, ABOVE = 4, UNORDERED = 8, CONTAINS = 16 };

static const struct comparison {
    const char *sign;
    unsigned accepted;
} comparisons[] = {
    {"==", EQUAL},         {"!=", BELOW | ABOVE | UNORDERED},
    {"<=", BELOW | EQUAL}, {">=", ABOVE | EQUAL},
    {"=", EQUAL},          {"<", BELOW},
    {">", ABOVE},          {"~", CONTAINS},
};

static void read_operand(struct condition *condition, const char *text)
{
    text += strspn(text, " ");
    size_t size = strlen(text);
    while (size && text[size - 1] == ' ')
        size--;
    bool is_quoted = size >= 2 && strchr("\"'", *text) && text[size - 1] == *text;
    condition->operand = string_slice(text + is_quoted, size - 2 * (size_t)is_quoted);
    char *end;
    const char *digits = condition->operand;
    bool is_octal = *digits == '0' && !digits[strspn(digits, "01234567")]; // As modes are shown.
    condition->number = is_octal ? strtoull(digits, &end, 8) : strtold(digits, &end);
    condition->is_number = !is_quoted && size && !*end;
}

struct error *condition_init(struct condition *condition, const char *text)
{
    for (const char *at = text; (at = strchr(at, '@')); at++) {
        size_t size = strcspn(at + 1, "@=!<>~ ");
        while (size && at[size] == '-' && at[size + 1] == '>')
            size += 1 + strcspn(at + size + 2, "@=!<>~ ");
        const char *sign = at + 1 + size + strspn(at + 1 + size, " ");
        for (const struct comparison *it = comparisons; it < comparisons + COUNT_OF(comparisons);
             it++) {
            if (at == text || !size || strncmp(sign, it->sign, strlen(it->sign)) != 0)
                continue;
            *condition = (struct condition){.function = string_slice(text, at - text),
                                            .parameter = string_slice(at + 1, size),
                                            .accepted = it->accepted};
            read_operand(condition, sign + strlen(it->sign));

            return NULL;
        }
    }
    return error_new("write it as 'FUNC@arg1>100', in quotes, with one of == != < <= > >= and ~");
}

void condition_fini(struct condition *condition)
{
    free(condition->function);
    free(condition->parameter);
    free(condition->operand);
}

static unsigned compare_numbers(long double a, long double b)
{
    return a < b ? BELOW : a > b ? ABOVE : a == b ? EQUAL : UNORDERED;
}

static unsigned compare_texts(const char *text, size_t size, bool is_cut, const char *operand)
{
    size_t wanted = strlen(operand);
    int order = memcmp(text, operand, MIN(size, wanted));
    return compare_numbers(order ? order : COMPARE(size + is_cut, wanted), 0) |
           (memmem(text, size, operand, wanted) ? CONTAINS : 0);
}

static unsigned compare(const struct condition *condition, const struct parameter_record *parameter,
                        struct datum datum)
{
    enum value_form form = datum.form;
    if (form == FORM_UNKNOWN || form == FORM_OMITTED || form == FORM_FUNCTION)
        return 0;
    if (form == FORM_STRING)
        return compare_texts(datum.text, datum.number, datum.is_cut, condition->operand);
    if (!condition->is_number || condition->accepted == CONTAINS) {
        if (form == FORM_CHAR)
            return compare_texts(&(char){(char)datum.number}, 1, false, condition->operand);
        AUTO_FREE char *text = format_datum(parameter, datum, NULL, 0);
        return compare_texts(text, strlen(text), false, condition->operand);
    }
    if (form == FORM_FLOAT || form == FORM_DOUBLE)
        return compare_numbers(datum_real(datum), form == FORM_FLOAT ? (float)condition->number
                                                                     : (double)condition->number);
    return compare_numbers(form == FORM_SIGNED || form == FORM_ENUM
                               ? (long double)(int64_t)datum.number
                               : (long double)datum.number,
                           condition->number);
}

bool condition_holds(const struct condition *condition, const parameter_vec *parameters,
                     bool of_result, const byte_vec *bytes)
{
    const struct parameter_record *parameter = parameters_find(parameters, condition->parameter);
    if (parameter && !parameter->is_result == of_result)
        return true;
    return parameter && bytes &&
           compare(condition, parameter, datum_of(parameters, parameter, bytes)) &
               condition->accepted;
}
