#include "libc/environment.h"

#include "session/join.h"

size_t environment_count(char *const *environment)
{
    size_t count = 0;
    while (environment && environment[count])
        count++;
    return count;
}

char **environment_place(char **environment, const char *name)
{
    size_t size = 0;
    while (name[size] && name[size++] != '=') {
    }
    while (*environment && !same_bytes(*environment, name, size))
        environment++;
    return environment;
}

void environment_set(char **environment, const char *entry)
{
    char **place = environment_place(environment, entry);
    if (!*place)
        place[1] = NULL;
    *place = (char *)entry;
}

static void remove_at(char **place)
{
    for (; *place; place++)
        place[0] = place[1];
}

void environment_restore(char **environment)
{
    for (char **at = environment; at && *at;) {
        const char *name = text_after(*at, ORIGINAL_PREFIX);
        if (!name) {
            at++;
            continue;
        }
        const char *original = name;
        while (*original && *original++ != '=') {
        }
        remove_at(at);
        char **place = environment_place(environment, name);
        if (*place && *original)
            *place = (char *)original;
        else
            remove_at(place);
        at = environment;
    }
}

bool environment_has_runtime(char *const *environment)
{
    const char *list = environment_find(environment, "LD_PRELOAD=");
    while (list && *list && !text_after(list, "/" RUNTIME_NAME))
        list++;
    return list && *list;
}

void environment_drop_runtime(char **environment, char *room)
{
    static const char prefix[] = "LD_PRELOAD=";
    static const char name[] = "/" RUNTIME_NAME;
    char **place = environment_place(environment, prefix);
    if (!*place)
        return;
    char *first = text_put(room, prefix);
    char *to = first;
    bool has_dropped = false;
    for (const char *from = *place + sizeof prefix - 1; *from;) {
        size_t size = 0;
        while (from[size] && from[size] != ':' && from[size] != ' ')
            size++;
        bool is_runtime =
            size >= sizeof name - 1 && text_after(from + size - (sizeof name - 1), name);
        size += from[size] != 0;
        if (!is_runtime)
            copy_bytes(to, from, size);
        to += is_runtime ? 0 : size;
        from += size;
        has_dropped |= is_runtime;
    }
    *to = 0;
    if (has_dropped && to == first)
        remove_at(place);
    else if (has_dropped)
        *place = room;
}
