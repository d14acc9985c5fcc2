#include "views/events.h"

#include <fnmatch.h>

#include "filter/pattern.h"
#include "perf/metric_events.h"
#include "perf/open.h"

struct listing {
    const char *typed;
    struct pattern pattern;
    bool is_text;
    struct table *table;
    id_vec fds;
    // The kernel takes a twentieth of a second to close a tracepoint, so the first stands for all.
    struct error *tracepoint_refusal;
    bool tried_tracepoint;
    bool has_typed; // A row has that very name.
};

static void put_encoding(struct table *table, const struct event_spec *event)
{
    const struct perf_event_attr *attr = event ? event->attrs.items : NULL;
    table_put(table, "type", "", attr ? value_number(attr->type) : value_none(""));
    table_put(table, "config", "",
              attr ? table_keep(table, string_format("0x%llx", attr->config)) : value_none(""));
}

static void add_row(struct listing *listing, const char *name, const char *kind,
                    const char *description)
{
    AUTO(events_fini) event_spec_vec events = {0};
    AUTO(error_drop) struct error *own_refusal = NULL;
    bool narrowed = false;
    bool is_tracepoint = strcmp(kind, "tracepoint") == 0;
    struct error **refusal = is_tracepoint ? &listing->tracepoint_refusal : &own_refusal;
    if (!is_tracepoint || !listing->tried_tracepoint) {
        const char *list = strcmp(kind, "metric") == 0 ? metric_events_of(name) : name;
        *refusal = list ? events_parse(list, &events) : error_new("this CPU has no events for it");
        for (size_t i = 0; !*refusal && i < events.count; i++)
            *refusal = perf_try_event(&events.items[i], &narrowed, &listing->fds);
    }
    listing->tried_tracepoint |= is_tracepoint;

    struct table *table = listing->table;
    const char *opens = *refusal ? "no" : narrowed && !events.items->is_time ? "user mode" : "yes";
    table_put(table, "event", "Event", table_keep(table, text_printable(name)));
    table_put(table, "kind", "Kind", value_text(kind));
    table_put(table, "opens", "Opens", value_text(opens));
    table_put(table, "description", "Description", table_keep(table, text_printable(description)));
    if (listing->is_text)
        return;
    table_put(table, "reason", "",
              table_keep(table, text_printable(*refusal ? (*refusal)->message : "")));
    put_encoding(table, events.count == 1 ? events.items : NULL);
}

static void offer(void *context, const char *name, const char *kind, const char *description)
{
    struct listing *listing = context;
    const char *typed = listing->typed;
    listing->has_typed |= typed && strcmp(name, typed) == 0;
    if (!typed || strcmp(kind, typed) == 0 || strcasestr(name, typed) ||
        fnmatch(typed, name, 0) == 0 ||
        (listing->pattern.regex && pattern_matches(&listing->pattern, name)))
        add_row(listing, name, kind, description);
}

struct error *events_tabulate(const char *pattern, enum output_format format, struct table *table)
{
    struct listing listing = {.typed = pattern, .is_text = format == FORMAT_TEXT, .table = table};
    if (pattern)
        error_free(pattern_init(&listing.pattern, pattern, MATCH_REGEX, ""));
    events_list((struct event_lister){offer, &listing});
    metric_events_list((struct event_lister){offer, &listing});
    AUTO(events_fini) event_spec_vec typed = {0};
    AUTO(error_drop)
    struct error *error = pattern && !listing.has_typed ? events_parse(pattern, &typed) : NULL;
    if (!error && typed.count)
        add_row(&listing, pattern, "as typed", typed.items->role ? typed.items->role : "");
    pattern_fini(&listing.pattern);
    perf_close_all(&listing.fds);
    error_free(listing.tracepoint_refusal);
    return table->values.count ? NULL : TAKE(error);
}
