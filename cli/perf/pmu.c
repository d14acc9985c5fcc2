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

// x86 has "cpu" if all cores are alike. Any other PMU of cores lists those.
static bool is_of_cores(const char *pmu)
{
    AUTO_FREE char *cpus = device_text(pmu, "cpus", "");
    return cpus || strcmp(pmu, "cpu") == 0;
}

static string_vec core_pmus(void)
{
    AUTO(strings_fini) string_vec all = device_entries("", "");
    string_vec pmus = {0};
    VEC_EACH(pmu, &all)
        if (is_of_cores(*pmu))
            VEC_PUSH(&pmus, TAKE(*pmu));
    return pmus;
}

// UINT32_MAX if there is no such PMU.
static uint32_t type_of(const char *pmu)
{
    AUTO_FREE char *type = device_text(pmu, "type", "");
    return type ? strtoul(type, NULL, 10) : UINT32_MAX;
}

id_vec pmu_hybrid_types(void)
{
    id_vec types = {0};
    AUTO(strings_fini) string_vec pmus = core_pmus();
    for (size_t i = 0; pmus.count > 1 && i < pmus.count; i++)
        VEC_PUSH(&types, type_of(pmus.items[i]));
    return types;
}

bool pmu_has_cores(void)
{
    AUTO(strings_fini) string_vec pmus = core_pmus();
    return pmus.count;
}

static uint32_t type_in(const struct perf_event_attr *attr)
{
    bool is_generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
    return is_generic ? attr->config >> PERF_PMU_TYPE_SHIFT : attr->type;
}

uint32_t pmu_group_of(const struct perf_event_attr *attr)
{
    AUTO(vec_fini) id_vec hybrid = pmu_hybrid_types();
    return hybrid.count ? type_in(attr) : 0;
}

char *pmu_of(const struct perf_event_attr *attr)
{
    AUTO(strings_fini) string_vec pmus = core_pmus();
    VEC_EACH(pmu, &pmus)
        if (type_of(*pmu) == type_in(attr))
            return TAKE(*pmu);
    return NULL;
}

id_vec cpus_in(const char *list)
{
    enum { MOST_CPUS = 1 << 16 };
    id_vec cpus = {0};
    for (char *at = (char *)list; at && *at >= '0' && *at <= '9'; at += *at == ',') {
        unsigned long low = strtoul(at, &at, 10);
        unsigned long high = *at == '-' ? strtoul(at + 1, &at, 10) : low;
        while (low <= MIN(high, MOST_CPUS))
            VEC_PUSH(&cpus, low++);
    }
    return cpus;
}

id_vec pmu_cpus(const char *pmu)
{
    AUTO_FREE char *list = device_text(pmu, "cpus", "");
    return cpus_in(list);
}

static bool has_entry(const char *pmu, const char *part, const char *name)
{
    AUTO_FREE char *text = device_text(pmu, part, name);
    return text;
}

bool pmu_has_event(const char *name)
{
    AUTO(strings_fini) string_vec pmus = core_pmus();
    bool found = false;
    VEC_EACH(pmu, &pmus)
        found |= has_entry(*pmu, "events/", name);
    return found;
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
    AUTO_FREE char *format = field_named(&VEC_LAST(&event->attrs), term, strlen(term))
                                 ? string_format("%s:0-63", term)
                                 : device_text(pmu, "format/", term);
    if (!format)
        return unknown_term(pmu, term);
    uint64_t value = 1;
    if (has_value && !scan_number(text, &value))
        return error_new("%s needs a number, such as 0x3c, and not '%s'", term, text);
    return error_within(place_bits(&VEC_LAST(&event->attrs), format, value), "%s", term);
}

// Makes the last part a generic event on that PMU alone. False if it is no such event.
static bool apply_generic(const char *name, struct event_spec *event)
{
    AUTO(event_fini) struct event_spec generic = {0};
    error_free(generic_find(name, &generic));
    struct perf_event_attr *attr = &VEC_LAST(&event->attrs);
    uint32_t type = attr->type;
    VEC_EACH(part, &generic.attrs) {
        if (generic.uses_pmc && (generic.attrs.count == 1 || type_in(part) == type)) {
            *attr = *part;
            free(event->role);
            event->role = TAKE(generic.role);
            return true;
        }
    }
    return false;
}

// Top-down events that come with `slots` are shares of that, in one register.
static void describe_named(const char *pmu, const char *name, struct event_spec *event)
{
    AUTO_FREE char *scale_name = string_format("%s.scale", name);
    AUTO_FREE char *scale = device_text(pmu, "events/", scale_name);
    if (scale)
        scan_number(scale, &event->scale);
    if (!event->role && event->uses_pmc)
        event->role = string_copy(name);
    event->is_derived |=
        strncmp(name, "topdown-", strlen("topdown-")) == 0 && has_entry(pmu, "events/", "slots");
}

// Adds a part to the event. A term may be the name of an event, which stands for terms of its own.
static struct error *apply_terms(const char *pmu, const char *list, struct event_spec *event)
{
    if (type_of(pmu) == UINT32_MAX)
        return error_new("this machine has no PMU called '%s'; 'ftrace-c list' shows what it has",
                         pmu);
    VEC_PUSH(&event->attrs, {.type = type_of(pmu)});
    event->uses_pmc = is_of_cores(pmu);
    AUTO(vec_fini) id_vec hybrid = pmu_hybrid_types();
    event->on_some_cores = event->uses_pmc && event->attrs.count < hybrid.count;

    AUTO(strings_fini) string_vec terms = strings_split(list, ", ");
    VEC_EACH(term, &terms) {
        AUTO_FREE char *meaning = device_text(pmu, "events/", *term);
        bool is_alone = term == terms.items && (!meaning || terms.count == 1);
        if (event->uses_pmc && is_alone && !meaning && !has_entry(pmu, "format/", *term) &&
            apply_generic(*term, event))
            continue;
        if (meaning && is_alone)
            describe_named(pmu, *term, event);
        AUTO(strings_fini) string_vec parts = strings_split(meaning ? meaning : *term, ",");
        VEC_EACH(part, &parts)
            TRY(apply_term(pmu, *part, event));
    }
    return NULL;
}

// Only counters of the same cores make a ratio.
static void qualify_role(const char *pmu, struct event_spec *event)
{
    AUTO_FREE char *bare = TAKE(event->role);
    AUTO(event_fini) struct event_spec generic = {0};
    if (!bare)
        return;
    error_free(generic_find(strcmp(bare, "cpu_cycles") == 0 ? "cycles" : bare, &generic));
    event->role = string_format("%s%s%s", generic.role ? generic.role : bare,
                                event->on_some_cores ? ":" : "", event->on_some_cores ? pmu : "");
}

struct error *pmu_find(const char *name, struct event_spec *event)
{
    const char *slash = strchr(name, '/');
    if (slash) {
        if (strchr(slash + 1, '/') != name + strlen(name) - 1)
            return error_new("write a PMU's event as pmu/term=value,.../");
        AUTO_FREE char *pmu = string_slice(name, slash - name);
        AUTO_FREE char *terms = string_slice(slash + 1, strlen(slash) - 2);
        TRY(apply_terms(pmu, terms, event));
        qualify_role(pmu, event);
        return NULL;
    }
    AUTO(strings_fini) string_vec pmus = device_entries("", "");
    VEC_EACH(pmu, &pmus)
        if (has_entry(*pmu, "events/", name) &&
            (!event->attrs.count || (event->uses_pmc && is_of_cores(*pmu))))
            TRY(apply_terms(*pmu, name, event));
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
