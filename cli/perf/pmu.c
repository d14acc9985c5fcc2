#include <fcntl.h>

#include "base/files.h"
#include "base/values.h"
#include "perf/sources.h"

// As in perf, SYSFS_PATH stands in for /sys.
static char *device_path(const char *pmu, const char *part, const char *name)
{
    const char *root = getenv("SYSFS_PATH");
    return string_format("%s/bus/event_source/devices/%s/%s%s", root ? root : "/sys", pmu, part,
                         name);
}

static char *device_text(const char *pmu, const char *part, const char *name)
{
    AUTO_FREE char *path = device_path(pmu, part, name);
    return file_text(path);
}

static string_vec device_entries(const char *pmu, const char *part)
{
    AUTO_FREE char *path = device_path(pmu, part, "");
    return directory_entries(AT_FDCWD, path);
}

// The PMU of some of the cores lists those.
static bool is_hybrid(const char *pmu)
{
    AUTO_FREE char *cpus = device_text(pmu, "cpus", "");
    return cpus && strncmp(pmu, "cpu_", strlen("cpu_")) == 0;
}

id_vec pmu_hybrid_types(void)
{
    id_vec types = {0};
    AUTO(strings_fini) string_vec pmus = device_entries("", "");
    VEC_EACH(pmu, &pmus) {
        AUTO_FREE char *type = is_hybrid(*pmu) ? device_text(*pmu, "type", "") : NULL;
        if (type)
            VEC_PUSH(&types, strtoul(type, NULL, 10));
    }
    return types;
}

bool pmu_has_cores(void)
{
    AUTO_FREE char *type = device_text("cpu", "type", "");
    AUTO(vec_fini) id_vec hybrid = pmu_hybrid_types();
    return type || hybrid.count;
}

static __u64 *field_named(struct perf_event_attr *attr, const char *name, size_t size)
{
    static const char *const names[] = {"config", "config1", "config2"};
    __u64 *const fields[] = {&attr->config, &attr->config1, &attr->config2};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strlen(names[i]) == size && strncmp(name, names[i], size) == 0)
            return fields[i];
    return NULL;
}

// A format such as "config:0-7,32-35" gives the bits that take the value, lowest first.
static struct error *place_bits(struct perf_event_attr *attr, const char *format, uint64_t value)
{
    char *at = strchrnul(format, ':');
    __u64 *field = field_named(attr, format, at - format);
    if (!field)
        return error_new("its format, '%s', is not supported", format);
    while (*at == ':' || *at == ',') {
        unsigned long low = strtoul(at + 1, &at, 10);
        unsigned long high = *at == '-' ? strtoul(at + 1, &at, 10) : low;
        for (unsigned long bit = low; bit <= high && bit < 64; bit++, value >>= 1)
            *field = (*field & ~(1ULL << bit)) | (value & 1) << bit;
    }
    return value ? error_new("the value does not fit in %s", format) : NULL;
}

static struct error *unknown_term(const char *pmu, const char *term)
{
    if (strcmp(term, "period") == 0 || strcmp(term, "freq") == 0 || strcmp(term, "call-graph") == 0)
        return error_new("'%s' is for sampling, and this event is counted; leave it out", term);
    AUTO(strings_fini) string_vec known = device_entries(pmu, "format");
    AUTO(strings_fini) string_vec events = device_entries(pmu, "events");
    VEC_EACH(event, &events)
        if (!strchr(*event, '.'))
            VEC_PUSH(&known, string_copy(*event));
    VEC_PUSH(&known, string_copy("config"));
    VEC_PUSH(&known, string_copy("name"));
    VEC_PUSH(&known, NULL);
    AUTO(error_drop)
    struct error *error = parse_choice(term, (const char *const *)known.items, &(int){0});
    return error ? TAKE(error) : error_new("'%s' cannot be used here", term);
}

static struct error *apply_term(const char *pmu, char *term, struct event_spec *event)
{
    char *text = strchrnul(term, '=');
    bool has_value = *text;
    if (has_value)
        *text++ = 0;
    if (strcmp(term, "name") == 0 && *text) {
        free(event->name);
        event->name = string_copy(text);
        return NULL;
    }
    AUTO_FREE char *format = field_named(event->attrs.items, term, strlen(term))
                                 ? string_format("%s:0-63", term)
                                 : device_text(pmu, "format/", term);
    if (!format)
        return unknown_term(pmu, term);
    uint64_t value = 1;
    if (has_value && !scan_number(text, &value))
        return error_new("%s needs a number, such as 0x3c, and not '%s'", term, text);
    return error_within(place_bits(event->attrs.items, format, value), "%s", term);
}

// A term may be the name of an event, which stands for terms of its own.
static struct error *apply_terms(const char *pmu, const char *list, struct event_spec *event)
{
    AUTO_FREE char *type = device_text(pmu, "type", "");
    if (!type)
        return error_new("this machine has no PMU called '%s'; 'ftrace-c list' shows what it has",
                         pmu);
    VEC_PUSH(&event->attrs, {.type = strtoul(type, NULL, 10)});
    event->on_some_cores = is_hybrid(pmu);
    event->uses_pmc = event->on_some_cores || strcmp(pmu, "cpu") == 0;
    AUTO(strings_fini) string_vec terms = strings_split(list, ", ");
    VEC_EACH(term, &terms) {
        AUTO_FREE char *meaning = device_text(pmu, "events/", *term);
        AUTO(strings_fini) string_vec parts = strings_split(meaning ? meaning : *term, ",");
        VEC_EACH(part, &parts)
            TRY(apply_term(pmu, *part, event));
    }
    return NULL;
}

struct error *pmu_find(const char *name, struct event_spec *event)
{
    const char *slash = strchr(name, '/');
    if (slash) {
        if (strchr(slash + 1, '/') != name + strlen(name) - 1)
            return error_new("write a PMU's event as pmu/term=value,.../");
        AUTO_FREE char *pmu = string_slice(name, slash - name);
        AUTO_FREE char *terms = string_slice(slash + 1, strlen(slash) - 2);
        return apply_terms(pmu, terms, event);
    }
    AUTO(strings_fini) string_vec pmus = device_entries("", "");
    VEC_EACH(pmu, &pmus) {
        AUTO_FREE char *meaning = device_text(*pmu, "events/", name);
        if (meaning)
            return apply_terms(*pmu, name, event);
    }
    return NULL;
}

void pmu_list(struct event_lister lister)
{
    AUTO(strings_fini) string_vec pmus = device_entries("", "");
    VEC_EACH(pmu, &pmus) {
        AUTO(strings_fini) string_vec events = device_entries(*pmu, "events");
        VEC_EACH(event, &events) {
            AUTO_FREE char *name = string_format("%s/%s/", *pmu, *event);
            AUTO_FREE char *meaning = device_text(*pmu, "events/", *event);
            if (meaning && !strchr(*event, '.')) // Those are its unit and scale.
                lister.offer(lister.context, name, "pmu", meaning);
        }
    }
}
