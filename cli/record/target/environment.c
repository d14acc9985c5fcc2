#include "record/target/environment.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/text.h"

// gcc's AddressSanitizer refuses to start unless it is the first library.
#define ASAN_OPTION "verify_asan_link_order=0"
#define TLS_TUNABLE "glibc.rtld.optional_static_tls="

static char *const *find(char *const *environment, const char *name)
{
    size_t size = strcspn(name, "=");
    while (*environment && (strncmp(*environment, name, size) != 0 || (*environment)[size] != '='))
        environment++;
    return environment;
}

const char *environment_value(char *const *environment, const char *name)
{
    const char *entry = *find(environment, name);
    return entry ? entry + strlen(name) + 1 : "";
}

bool environment_has_runtime(char *const *environment)
{
    return strstr(environment_value(environment, "LD_PRELOAD"), "/" RUNTIME_NAME) &&
           *environment_value(environment, SESSION_VARIABLE);
}

void environment_set(string_vec *environment, const char *entry)
{
    char **place = (char **)find(environment->items, entry);
    bool is_new = !*place;
    free(*place);
    *place = string_copy(entry);
    if (is_new)
        VEC_PUSH(environment, NULL);
}

static char *joined(const char *name, const char *first, const char *second)
{
    return string_format("%s=%s%s%s", name, first, *first && *second ? ":" : "", second);
}

static char *key_entry(const struct session_key *key)
{
    return string_format(SESSION_VARIABLE "=%.*s", (int)sizeof *key, (const char *)key);
}

// A recording inside another may have another build of the runtime, and two cannot work together.
static char *other_preloads(void)
{
    const char *all = environment_value(environ, "LD_PRELOAD");
    if (!strstr(all, "/" RUNTIME_NAME))
        return string_copy(all);
    AUTO(strings_fini) string_vec paths = strings_split(all, ": ");
    AUTO(vec_fini) string_vec others = {0};
    VEC_EACH(path, &paths)
        if (!strstr(*path, "/" RUNTIME_NAME))
            VEC_PUSH(&others, *path);
    return strings_join(&others, ":");
}

string_vec environment_inherited(const char *runtime, const struct session_key *key)
{
    string_vec environment = {0};
    for (char **entry = environ; *entry; entry++)
        VEC_PUSH(&environment, string_copy(*entry));
    VEC_PUSH(&environment, NULL);
    if (!runtime)
        return environment;
    AUTO_FREE char *others = other_preloads();
    char *entries[] = {
        joined("LD_PRELOAD", runtime, others),
        key_entry(key),
        joined("ASAN_OPTIONS", ASAN_OPTION, environment_value(environ, "ASAN_OPTIONS")),
    };
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        environment_set(&environment, entries[i]);
        free(entries[i]);
    }
    return environment;
}

// Takes over `entry`.
static void change(string_vec *changes, char *const *environment, char *entry)
{
    const char *original = *find(environment, entry);
    VEC_PUSH(changes, entry);
    VEC_PUSH(changes, string_format(ORIGINAL_PREFIX "%.*s=%s", (int)strcspn(entry, "="), entry,
                                    original ? original : ""));
}

// With an auditor, the loader lays out thread-local storage before it loads the libraries, and
// theirs must fit in what is spare. No more is asked for, as it comes out of every thread's stack.
static char *tunables_entry(const char *tunables, uint64_t static_tls_bytes)
{
    enum { USUAL_SPARE_BYTES = 512 };
    uint64_t spare_bytes = USUAL_SPARE_BYTES;
    for (const char *at = tunables; (at = strstr(at, TLS_TUNABLE));)
        spare_bytes = strtoull(at += strlen(TLS_TUNABLE), NULL, 0);
    AUTO_FREE char *ours = string_format(TLS_TUNABLE "%" PRIu64, spare_bytes + static_tls_bytes);
    return joined("GLIBC_TUNABLES", tunables, ours); // The last one holds.
}

string_vec environment_changes(char *const *environment, const struct loading *loading)
{
    string_vec changes = {0};
    const char *preload = environment_value(environment, "LD_PRELOAD");
    AUTO_FREE char *companions = strings_join(&loading->companions, ":");
    AUTO_FREE char *first =
        strstr(preload, "/" RUNTIME_NAME)
            ? string_copy(companions)
            : string_format("%s%s%s", companions, *companions ? ":" : "", loading->runtime);
    if (*first)
        change(&changes, environment, joined("LD_PRELOAD", first, preload));
    if (!*environment_value(environment, SESSION_VARIABLE))
        change(&changes, environment, key_entry(loading->key));
    const char *options = environment_value(environment, "ASAN_OPTIONS");
    if (!strstr(options, ASAN_OPTION))
        change(&changes, environment, joined("ASAN_OPTIONS", ASAN_OPTION, options));
    if (loading->auditor) {
        change(&changes, environment,
               joined("LD_AUDIT", loading->auditor, environment_value(environment, "LD_AUDIT")));
        change(&changes, environment,
               tunables_entry(environment_value(environment, "GLIBC_TUNABLES"),
                              loading->static_tls_bytes));
    }
    change(&changes, environment, string_format(TICKET_VARIABLE "=%u", loading->ticket));
    return changes;
}
