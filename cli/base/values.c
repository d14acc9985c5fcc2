#include "base/values.h"

#include <ctype.h>

#include "base/suggest.h"

struct error *parse_flag(UNUSED const char *text, void *field)
{
    *(bool *)field = true;
    return NULL;
}

struct error *parse_string(const char *text, void *field)
{
    free(*(char **)field);
    *(char **)field = string_copy(text);
    return NULL;
}

struct error *parse_strings(const char *text, void *field)
{
    VEC_PUSH((string_vec *)field, string_copy(text));
    return NULL;
}

struct error *parse_list(const char *text, void *field)
{
    AUTO(vec_fini) string_vec parts = strings_split(text, ", ");
    VEC_EACH(part, &parts)
        VEC_PUSH((string_vec *)field, *part);
    return parts.count ? NULL : error_new("the list is empty");
}

bool scan_decimal(const char **text, uint64_t scale, uint64_t *value)
{
    const char *at = *text;
    uint64_t whole = 0;
    bool has_digit = false;
    for (; isdigit((uint8_t)*at); at++, has_digit = true)
        if (__builtin_mul_overflow(whole, 10, &whole) ||
            __builtin_add_overflow(whole, *at - '0', &whole))
            return false;

    unsigned __int128 part = 0;
    unsigned __int128 divisor = 1;
    if (*at == '.') {
        for (at++; isdigit((uint8_t)*at); at++, has_digit = true) {
            if (divisor < UINT64_MAX / 10) {
                part = 10 * part + (*at - '0');
                divisor *= 10;
            }
        }
    }
    unsigned __int128 result = (unsigned __int128)whole * scale + part * scale / divisor;
    *value = (uint64_t)result;
    *text = at;
    return has_digit && result <= UINT64_MAX;
}

bool scan_number(const char *text, uint64_t *value)
{
    char *end = NULL;
    errno = 0;
    *value = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
    return isdigit((uint8_t)*text) && !*end && !errno;
}

struct error *parse_count(const char *text, void *field)
{
    const char *at = text;
    if (strchr(text, '.') || !scan_decimal(&at, 1, field) || *at)
        return error_new("'%s' is not a whole number, such as 12, below 2^64", text);
    return NULL;
}

struct error *parse_positive(const char *text, void *field)
{
    TRY(parse_count(text, field));
    return *(uint64_t *)field ? NULL : error_new("the least is 1");
}

struct unit {
    const char *name;
    uint64_t scale;
};

// A number and one of the units. Only with a unit may it have a fraction.
static bool scan_quantity(const char *text, const struct unit *units, size_t count, uint64_t *value)
{
    const char *number_end = text + strspn(text, "0123456789.");
    const char *unit = number_end + strspn(number_end, " ");
    for (size_t i = 0; i < count; i++) {
        const char *at = text;
        if (strcasecmp(unit, units[i].name) == 0 && scan_decimal(&at, units[i].scale, value) &&
            at == number_end && (*unit || !strchr(text, '.')))
            return true;
    }
    return false;
}

struct error *parse_size(const char *text, void *field)
{
    static const struct unit units[] = {
        {"", 1},           {"B", 1},           {"k", 1000},      {"kB", 1000},
        {"KiB", 1 << 10},  {"M", 1000000},     {"MB", 1000000},  {"MiB", 1 << 20},
        {"G", 1000000000}, {"GB", 1000000000}, {"GiB", 1 << 30},
    };
    *(uint64_t *)field = UINT64_MAX;
    if (strcmp(text, "none") == 0 ||
        (scan_quantity(text, units, COUNT_OF(units), field) && *(uint64_t *)field))
        return NULL;
    return error_new("'%s' is not a size; write it as in 500kB, 20MB or 1.5GiB, or write none",
                     text);
}

struct error *parse_duration(const char *text, void *field)
{
    static const struct unit units[] = {
        {"", 1},
        {"ns", 1},
        {"nsec", 1},
        {"us", 1000},
        {"usec", 1000},
        {"\u00b5s", 1000},
        {"\u03bcs", 1000},
        {"ms", 1000000},
        {"msec", 1000000},
        {"s", 1000000000},
        {"sec", 1000000000},
        {"m", 60000000000},
        {"min", 60000000000},
        {"h", 3600000000000},
    };
    if (scan_quantity(text, units, COUNT_OF(units), field))
        return NULL;
    return error_new("'%s' is not a time; write it as in 200ns, 1.5us, 10ms, 2s or 1m", text);
}

struct error *parse_percentage(const char *text, void *field)
{
    struct percentage *percentage = field;
    const char *at = text;
    percentage->given = true;
    if (!scan_decimal(&at, 10000, &percentage->millionths) || (*at && strcmp(at, "%") != 0))
        return error_new("'%s' is not a percentage, such as 0.5", text);
    return NULL;
}

struct error *parse_choice(const char *text, const char *const *words, int *index)
{
    AUTO(suggester_fini) struct suggester near;
    suggester_init(&near, text);
    AUTO(vec_fini) string_vec all = {0};
    for (int i = 0; words[i]; i++) {
        if (!*words[i])
            continue;
        if (strcmp(text, words[i]) == 0) {
            *index = i;
            return NULL;
        }
        suggester_offer(&near, words[i]);
        VEC_PUSH(&all, (char *)words[i]);
    }
    AUTO_FREE char *list = strings_join(&all, ", ");
    AUTO_FREE char *suggestion = suggester_text(&near, "");
    struct error *error = error_new("'%s' is not one of %s%s", text, list, suggestion);
    error->choices = TAKE(list);
    error->kind = *suggestion ? ERROR_MISTYPED : ERROR_OTHER;
    return error;
}

struct error *parse_pids(const char *list, void *field)
{
    id_vec *pids = field;
    AUTO(strings_fini) string_vec words = strings_split(list, ", \n");
    VEC_EACH(word, &words) {
        uint64_t pid = 0;
        if (!scan_number(*word, &pid) || !pid || pid > INT32_MAX)
            return error_new("'%s' is no process id; 'pgrep NAME' finds one", *word);
        bool is_new = true;
        VEC_EACH(known, pids)
            is_new &= *known != pid;
        if (is_new)
            VEC_PUSH(pids, pid);
    }
    return words.count ? NULL : error_new("it is empty; give a process's id");
}
