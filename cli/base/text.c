#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/vec.h"

// The size of the valid UTF-8 character at `text`, or 0.
static size_t decode(const uint8_t *text, uint32_t *code)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    if (text[0] < 0x80) {
        *code = text[0];
        return 1;
    }
    size_t size = __builtin_clz(~((uint32_t)text[0] << 24)); // Its leading ones.
    if (size < 2 || size > 4)
        return 0;
    *code = text[0] & (0x7f >> size);
    for (size_t i = 1; i < size; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (text[i] & 0x3f);
    }
    bool surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code < least[size] || *code > 0x10ffff || surrogate ? 0 : size;
}

// Control codes, line separators, what reorders text, and what XML forbids.
static bool is_unsafe(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code <= 0x9f) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069) || code == 0xfffe || code == 0xffff;
}

char *text_printable(const char *text)
{
    byte_vec result = {0};
    for (const uint8_t *at = (const uint8_t *)text; *at;) {
        uint32_t code = 0;
        size_t size = decode(at, &code);
        if (size && !is_unsafe(code)) {
            bytes_append(&result, at, size);
            at += size;
        } else {
            char escape[5];
            bytes_append(&result, escape, snprintf(escape, sizeof escape, "\\x%02x", *at++));
        }
    }
    return bytes_take_string(&result);
}

char *text_into_printable(char *text)
{
    AUTO_FREE char *raw = text;
    return text_printable(raw);
}

size_t text_width(const char *text)
{
    size_t width = 0;
    for (; *text; text++)
        width += (*text & 0xc0) != 0x80;
    return width;
}

char *text_cut(const char *text, size_t width)
{
    if (text_width(text) <= width)
        return string_copy(text);
    size_t size = 0;
    for (size_t kept = 1; kept < width; kept += (text[size] & 0xc0) != 0x80)
        size++;
    return string_format("%.*s\u2026", (int)size, text);
}

char *text_shell_word(const char *word)
{
    static const char safe[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=:,./@%";
    if (*word && !word[strspn(word, safe)])
        return string_copy(word);
    byte_vec quoted = {0};
    VEC_PUSH(&quoted, '\'');
    for (; *word; word++) {
        if (*word == '\'')
            bytes_append(&quoted, "'\\'", 3);
        VEC_PUSH(&quoted, *word);
    }
    VEC_PUSH(&quoted, '\'');
    return bytes_take_string(&quoted);
}

size_t text_prefix_size(const char *text, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (strncmp(text, *prefixes, strlen(*prefixes)) == 0)
            return strlen(*prefixes);
    return 0;
}

const char *path_base(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

void text_put_duration(char to[DURATION_WIDTH], uint64_t ns)
{
    static const struct {
        uint64_t thousandth_ns;
        char name[2];
    } units[] = {
        {1000, {'m', 's'}},       {1000000, {' ', 's'}},     {60000000, {' ', 'm'}},
        {3600000000, {' ', 'h'}}, {86400000000, {' ', 'd'}},
    };
    enum { MOST = 999999 };
    uint64_t value = ns;
    const char *name = "us";
    for (size_t i = 0; value > MOST && i < COUNT_OF(units); i++) {
        value = ns / units[i].thousandth_ns;
        name = units[i].name;
    }
    unsigned whole = MIN(value, MOST) / 1000;
    unsigned part = MIN(value, MOST) % 1000;
    to[0] = (char)(whole >= 100 ? '0' + whole / 100 : ' ');
    to[1] = (char)(whole >= 10 ? '0' + whole / 10 % 10 : ' ');
    to[2] = (char)('0' + whole % 10);
    to[3] = '.';
    to[4] = (char)('0' + part / 100);
    to[5] = (char)('0' + part / 10 % 10);
    to[6] = (char)('0' + part % 10);
    to[7] = ' ';
    to[8] = name[0];
    to[9] = name[1];
}

struct short_text text_duration(uint64_t ns)
{
    char padded[DURATION_WIDTH];
    text_put_duration(padded, ns);
    struct short_text result = {0};
    size_t size = 0;
    for (size_t i = 0; i < DURATION_WIDTH; i++)
        if (padded[i] != ' ' || (size && result.text[size - 1] != ' '))
            result.text[size++] = padded[i];
    return result;
}

struct short_text text_elapsed(uint64_t ns)
{
    enum { SECOND_NS = 1000000000 };
    struct short_text result = text_duration(ns);
    if (ns >= SECOND_NS)
        snprintf(result.text, sizeof result.text, "%" PRIu64 ".%06" PRIu64 " s", ns / SECOND_NS,
                 ns % SECOND_NS / 1000);
    return result;
}

struct short_text text_count(uint64_t count)
{
    char digits[24];
    int total = snprintf(digits, sizeof digits, "%" PRIu64, count);
    struct short_text result = {0};
    for (int i = 0, size = 0; i < total; i++) {
        if (i && (total - i) % 3 == 0)
            result.text[size++] = ',';
        result.text[size++] = digits[i];
    }
    return result;
}

struct short_text text_size(uint64_t bytes)
{
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB", "PB", "EB"};
    size_t unit = 0;
    double value = (double)bytes;
    for (; value >= 1000; unit++)
        value /= 1000;
    struct short_text result;
    snprintf(result.text, sizeof result.text, "%.*f %s", unit ? 1 : 0, value, units[unit]);
    return result;
}
