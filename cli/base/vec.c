#include "base/vec.h"

void *vec_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    size_t larger = MAX(needed, *capacity ? 2 * *capacity : 8);
    items = resized(items, larger, item_size);
    *capacity = larger;
    return items;
}

void *vec_copy(const void *items, size_t count, size_t item_size)
{
    return count ? memcpy(resized(NULL, count, item_size), items, count * item_size) : NULL;
}

void vec_fini(void *vec)
{
    void *items;
    memcpy(&items, vec, sizeof items);
    free(items);
    memset(vec, 0, sizeof(byte_vec));
}

void strings_add(string_vec *strings, const char *format, ...)
{
    VEC_RESERVE(strings, 1);
    strings->items[strings->count] = FORMATTED(format);
    strings->count++;
}

void strings_fini(string_vec *strings)
{
    VEC_EACH(text, strings)
        free(*text);
    vec_fini(strings);
}

char *strings_join(const string_vec *strings, const char *separator)
{
    byte_vec joined = {0};
    VEC_EACH(text, strings) {
        if (text != strings->items)
            bytes_append(&joined, separator, strlen(separator));
        bytes_append(&joined, *text, strlen(*text));
    }
    return bytes_take_string(&joined);
}

string_vec strings_split(const char *text, const char *separators)
{
    string_vec parts = {0};
    for (text += strspn(text, separators); *text; text += strspn(text, separators)) {
        size_t size = strcspn(text, separators);
        VEC_PUSH(&parts, string_slice(text, size));
        text += size;
    }
    return parts;
}

void strings_wrap(string_vec *lines, const char *text, size_t width)
{
    AUTO(strings_fini) string_vec words = strings_split(text, " ");
    VEC_EACH(word, &words) {
        if (word == words.items || strlen(VEC_LAST(lines)) + 1 + strlen(*word) > width) {
            VEC_PUSH(lines, string_copy(*word));
            continue;
        }
        AUTO_FREE char *start = TAKE(VEC_LAST(lines));
        VEC_LAST(lines) = string_format("%s %s", start, *word);
    }
}

void bytes_append(byte_vec *bytes, const void *data, size_t size)
{
    if (!size)
        return;
    VEC_RESERVE(bytes, size);
    memcpy(bytes->items + bytes->count, data, size);
    bytes->count += size;
}

char *bytes_take_string(byte_vec *bytes)
{
    VEC_PUSH(bytes, 0);
    char *text = (char *)bytes->items;
    *bytes = (byte_vec){0};
    return text;
}
