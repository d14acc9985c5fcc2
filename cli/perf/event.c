#include "perf/event.h"

#include "base/suggest.h"

void events_list(struct event_lister lister)
{
    generic_list(lister);
    pmu_list(lister);
    native_list(lister);
    tracepoint_list(lister);
}

static void offer_name(void *near, const char *name, UNUSED const char *kind,
                       UNUSED const char *description)
{
    const char *bare = strstr(name, "::");
    suggester_offer(near,
                    bare && !strstr(((struct suggester *)near)->typed, "::") ? bare + 2 : name);
}

static struct error *unknown_event(const char *name)
{
    AUTO(suggester_fini) struct suggester near;
    suggester_init(&near, name);
    events_list((struct event_lister){offer_name, &near});
    AUTO_FREE char *suggestion = suggester_text(&near, "");
    if (!*suggestion && pmu_has_cores() && !native_knows_cpu())
        return error_new("there is no such event here, and libpfm4 does not know this CPU; give a "
                         "raw code as rNNNN, or one of 'ftrace-c list pmu'");
    return error_new("there is no such event here%s",
                     *suggestion ? suggestion : "; 'ftrace-c list' shows those that there are");
}

static struct error *find(const char *name, struct event_spec *event)
{
    // libpfm4 comes after the kernel's own names, but before tracepoints: a name with a colon may
    // be either, and tracepoints cannot be looked up without privileges.
    static struct error *(*const sources[])(const char *, struct event_spec *) = {
        breakpoint_find, generic_find, pmu_find, native_find, tracepoint_find};
    for (size_t i = 0; i < COUNT_OF(sources) && !event->attrs.count; i++)
        TRY(sources[i](name, event));
    return event->attrs.count ? NULL : unknown_event(name);
}

// Cuts perf's modifiers off a name, and returns them.
static char *cut_modifiers(char *name)
{
    char *end = name + strlen(name);
    char *start = end;
    while (start > name && strchr("ukhGHDpPSWIeb", start[-1]))
        start--;
    bool is_breakpoint = strncmp(name, "mem:", 4) == 0;
    if (start == end || start - name < 2 || (is_breakpoint && start == name + 4))
        return string_copy("");
    bool after_colon = start[-1] == ':' && start[-2] != ':';
    if (!after_colon && (start[-1] != '/' || is_breakpoint))
        return string_copy("");
    char *modifiers = string_copy(start);
    start[after_colon ? -1 : 0] = 0;
    return modifiers;
}

static struct error *apply_modifiers(const char *modifiers, struct event_spec *event)
{
    const char *sampling = strpbrk(modifiers, "pPS");
    if (sampling)
        return error_new(
            ":%c only means something for sampling, and this event is counted; leave it "
            "out",
            *sampling);
    const char *other = strpbrk(modifiers, "WIeb");
    if (other)
        return error_new(":%c is not supported; the modifiers are u, k, h, G and H", *other);
    bool has_privileges = strpbrk(modifiers, "ukh");
    event->has_privileges |= has_privileges;
    VEC_EACH(attr, &event->attrs) {
        if (has_privileges) {
            attr->exclude_user = !strchr(modifiers, 'u');
            attr->exclude_kernel = !strchr(modifiers, 'k');
            attr->exclude_hv = !strchr(modifiers, 'h');
        }
        if (strpbrk(modifiers, "GH")) {
            attr->exclude_guest = !strchr(modifiers, 'G');
            attr->exclude_host = !strchr(modifiers, 'H');
        }
    }
    if (event->in_kernel_only && has_privileges && !strchr(modifiers, 'k'))
        return error_new("it happens in the kernel, so it would always be 0; leave out :%s",
                         modifiers);
    if (event->role && *modifiers) { // Only counters with the same modifiers make a ratio.
        AUTO_FREE char *bare = event->role;
        event->role = string_format("%s:%s", bare, modifiers);
    }
    return NULL;
}

static struct error *parse_one(const char *text, struct event_spec *event)
{
    AUTO_FREE char *name = string_copy(text);
    AUTO_FREE char *modifiers = cut_modifiers(name);
    event->name = string_copy(text);
    event->spelling = string_copy(text);
    if (strpbrk(modifiers, "PSWIeb")) { // Some native events have masks with such names.
        error_free(native_find(text, event));
        if (event->attrs.count)
            return NULL;
    }
    TRY(find(name, event));
    return apply_modifiers(modifiers, event);
}

// A comma between the slashes of "pmu/.../" separates terms, not events.
static size_t event_size(const char *list)
{
    size_t size = strcspn(list, ",/");
    const char *closing = list[size] == '/' ? strchr(list + size + 1, '/') : NULL;
    if (closing && strncmp(list, "mem:", 4) != 0)
        size = closing - list;
    return size + strcspn(list + size, ",");
}

struct error *events_parse(const char *list, event_spec_vec *events)
{
    size_t before = events->count;
    for (const char *at = list; *(at += strspn(at, ", {"));) { // All are in one group anyway.
        AUTO_FREE char *text = string_slice(at, event_size(at));
        at += strlen(text);
        for (size_t size = strlen(text); size && strchr(" }", text[size - 1]);)
            text[--size] = 0;
        VEC_PUSH(events, {0});
        TRY(error_within(parse_one(text, &VEC_LAST(events)), "event '%.200s'", text));
    }
    return events->count > before ? NULL : error_new("the list of events is empty");
}

void events_fini(event_spec_vec *events)
{
    VEC_EACH(event, events)
        event_fini(event);
    vec_fini(events);
}

struct error *event_parse_sampled(const char *text, event_spec_vec *events)
{
    enum { MOST_PRECISE = 3 };
    AUTO_FREE char *name = string_copy(text);
    AUTO_FREE char *modifiers = cut_modifiers(name);
    unsigned precision = 0;
    size_t kept = 0;
    for (const char *at = modifiers; *at; at++) {
        precision += *at == 'p' ? 1 : *at == 'P' ? MOST_PRECISE : 0;
        if (*at != 'p' && *at != 'P')
            modifiers[kept++] = *at;
    }
    modifiers[kept] = 0;
    if (precision > MOST_PRECISE)
        return error_new("'%s' asks for more precision than there is; the most is :ppp", text);
    AUTO_FREE char *plain =
        string_format("%s%s%s", name, kept && text[strlen(name)] == ':' ? ":" : "", modifiers);
    TRY(events_parse(precision ? plain : text, events));
    if (events->count != 1 || events->items->variable)
        return error_new("'%s' is not one event that can be sampled; give one, and no symbol",
                         text);
    VEC_EACH(attr, &events->items->attrs)
        attr->precise_ip = precision;
    events->items->takes_less_precision = strchr(text + strlen(name), 'P');
    return NULL;
}
