#include "views/waits.h"

#include <inttypes.h>

#include "base/text.h"
#include "views/common/frame.h"

enum { DEFAULT_TEXT_ROWS = 25 };

static struct error *parse_keys(const char *text, void *field)
{
    AUTO(strings_fini) string_vec words = strings_split(text, ",");
    if (!words.count)
        VEC_PUSH(&words, string_copy(text));
    VEC_EACH(word, &words) {
        int bit = 0;
        TRY(parse_choice(*word, (const char *const[]){"object", "waiter", "waker", "kind", NULL},
                         &bit));
        *(unsigned *)field |= 1U << bit;
    }
    return NULL;
}

#define FIELD(name) offsetof(struct waits_options, name)

const struct option_group waits_option_group = OPTION_GROUP(
    "Waits",
    {"by", 0, parse_keys, FIELD(keys), "WHAT,...",
     "Give a row to each object, waiter, waker or kind; the default is all four together"},
    {"count", 'n', parse_positive, FIELD(row_limit), "N",
     "Show this many rows, and as many that may be idle; the default is 25 in text, and else all"},
    {"format", 0, parse_table_format, FIELD(format), "FORMAT", "text (default), csv or json"});

static const char *function_label(const struct query *query, uint64_t function, bool is_text)
{
    const struct name *name = &query->names[function];
    return !function ? is_text ? "-" : "" : is_text ? name->brief : name->label;
}

static void put_data(struct table *table, const struct query *query, unsigned keys,
                     const struct wait_group *group)
{
    const struct wait_row *sum = &group->sum;
    if (keys & KEY_KIND)
        table_put(table, "kind", "", value_text(wait_kind_names[sum->kind]));
    if (keys & KEY_OBJECT)
        table_put(table, "object", "", table_keep(table, waits_object_name(query, sum->object)));
    if (keys & KEY_WAITER)
        table_put(table, "waiter", "", value_text(function_label(query, sum->path, false)));
    if (keys & KEY_WAKER)
        table_put(table, "waker", "", value_text(function_label(query, sum->waker_path, false)));
    table_put(table, "count", "", value_number(sum->count));
    table_put(table, "wait_ns", "", value_time(sum->wait_ns));
    table_put(table, "max_ns", "", value_time(sum->max_ns));
    table_put(table, "hold_ns", "", value_time(sum->hold_ns));
    table_put(table, "bytes", "", value_number(sum->bytes));
    table_put(table, "errors", "", value_number(sum->errors));
    table_put(table, "inferred", "", value_number(sum->inferred));
    table_put(table, "unfinished", "", value_number(group->unfinished));
    table_put(table, "may_be_idle", "", value_number(wait_group_may_be_idle(group)));
    if (keys & KEY_OBJECT)
        table_put(table, "uncontended", "", value_number(group->uncontended));
}

static struct value unless_zero(struct value value)
{
    return value.number ? value : value_none("");
}

// `all` says which columns have anything in them.
static void put_text(struct table *table, const struct query *query, unsigned keys,
                     const struct wait_group *group, const struct wait_group *all)
{
    const struct wait_row *sum = &group->sum;
    table_put(table, "wait", "Waited", value_time(sum->wait_ns));
    table_put(table, "count", "Count", value_number(sum->count));
    table_put(table, "max", "Longest", value_time(sum->max_ns));
    if (all->sum.hold_ns)
        table_put(table, "hold", "Held", unless_zero(value_time(sum->hold_ns)));
    if (all->sum.bytes)
        table_put(table, "bytes", "Bytes", unless_zero(value_number(sum->bytes)));
    if (all->sum.errors)
        table_put(table, "errors", "Errors", unless_zero(value_number(sum->errors)));
    if (all->unfinished)
        table_put(table, "unfinished", "Unfinished", unless_zero(value_number(group->unfinished)));
    if (all->uncontended && keys == (KEY_OBJECT | KEY_KIND))
        table_put(table, "uncontended", "Uncontended",
                  unless_zero(value_number(group->uncontended)));
    if (keys & KEY_KIND)
        table_put(table, "kind", "Kind", value_text(wait_kind_names[sum->kind]));
    if (keys & KEY_WAITER)
        table_put(table, "waiter", "Waiter", value_text(function_label(query, sum->path, true)));
    if (keys & KEY_WAKER)
        table_put(
            table, "waker", "Waker",
            table_keep(table, string_format("%s%s", function_label(query, sum->waker_path, true),
                                            sum->inferred ? " ?" : "")));
    if (keys & KEY_OBJECT)
        table_put(table, "object", "Object",
                  table_keep(table, waits_object_name(query, sum->object)));
}

// Returns whether it has marked a waker as inferred.
static bool write_tier(const struct query *query, unsigned keys, const struct wait_group *groups,
                       size_t count, size_t limit, struct out *out)
{
    struct wait_group all = {0};
    AUTO(table_fini) struct table table = {.may_narrow = true};
    for (size_t i = 0; i < MIN(count, limit); i++) {
        wait_row_add(&all.sum, &groups[i].sum);
        all.unfinished += groups[i].unfinished;
        all.uncontended += groups[i].uncontended;
    }
    uint64_t rest_ns = 0;
    for (size_t i = 0; i < count; i++) {
        if (i < limit)
            put_text(&table, query, keys, &groups[i], &all);
        else
            rest_ns += groups[i].sum.wait_ns;
    }
    table_write_text(&table, out);
    if (count > limit)
        out_format(out, "# %s more row%s %s in all; raise -n to see them.\n",
                   text_count(count - limit).text, count - limit == 1 ? " has" : "s have",
                   text_duration(rest_ns).text);
    return all.sum.inferred && keys & KEY_WAKER;
}

static char *describe_edge(const struct query *query, const struct wait_row *edge)
{
    AUTO_FREE char *thread = query_thread_label(query, edge->thread);
    AUTO_FREE char *holder = query_thread_label(query, edge->waker);
    AUTO_FREE char *lock = waits_object_name(query, edge->object);
    uint32_t taker = query->wait_paths[edge->waker_path].unhidden.id;
    return string_format("thread %s waits in %s for %s %s, held by thread %s%s%s", thread,
                         function_label(query, query->wait_paths[edge->path].unhidden.id, true),
                         wait_kind_names[edge->kind], lock, holder,
                         taker ? ", which took it in " : "",
                         taker ? function_label(query, taker, true) : "");
}

static void write_text(const struct query *query, const struct wait_table *waits,
                       const cycle_vec *cycles, size_t busy_count, size_t limit, struct out *out)
{
    VEC_EACH(cycle, cycles) {
        out_color(out, COLOR_RED);
        out_text(out, "Deadlock:\n");
        out_color(out, COLOR_OFF);
        VEC_EACH(edge, cycle) {
            AUTO_FREE char *text = describe_edge(query, edge);
            out_format(out, "  %s\n", text);
        }
        out_char(out, '\n');
    }
    if (!waits->groups.count)
        out_text(out, "There are no waits.\n");
    bool has_marks = write_tier(query, waits->keys, waits->groups.items, busy_count, limit, out);
    if (busy_count < waits->groups.count) {
        out_format(out,
                   "%sWaits for something to happen, in which a thread may only have been idle:\n",
                   busy_count ? "\n" : "");
        has_marks |= write_tier(query, waits->keys, waits->groups.items + busy_count,
                                waits->groups.count - busy_count, limit, out);
    }
    if (has_marks)
        out_text(out, "# ? Some of these wakers are inferred among several candidates.\n");
    if (waits->uncontended && waits->keys != (KEY_OBJECT | KEY_KIND))
        out_format(out, "# Locks were taken %s time%s with no wait; --by=object counts those.\n",
                   text_count(waits->uncontended).text, plural(waits->uncontended));
}

static void write_cycles(const struct query *query, const cycle_vec *cycles, struct json *json)
{
    json_open(json, "deadlocks", '[');
    VEC_EACH(cycle, cycles) {
        json_open(json, NULL, '[');
        VEC_EACH(edge, cycle) {
            json_open_compact(json, NULL, '{');
            json_number(json, "tid", query_thread(query, edge->thread)->tid);
            json_string(json, "task", query_thread(query, edge->thread)->name);
            json_string(json, "waiter",
                        function_label(query, query->wait_paths[edge->path].unhidden.id, false));
            json_string(json, "kind", wait_kind_names[edge->kind]);
            json_string(json, "object", query->trace->objects.items[edge->object].name);
            json_number(json, "holder_tid", query_thread(query, edge->waker)->tid);
            json_string(
                json, "holder",
                function_label(query, query->wait_paths[edge->waker_path].unhidden.id, false));
            json_close(json, '}');
        }
        json_close(json, ']');
    }
    json_close(json, ']');
}

static void warn_of_cycles(struct query *query, const cycle_vec *cycles)
{
    VEC_EACH(cycle, cycles) {
        AUTO(strings_fini) string_vec edges = {0};
        VEC_EACH(edge, cycle)
            VEC_PUSH(&edges, describe_edge(query, edge));
        AUTO_FREE char *text = strings_join(&edges, "; ");
        strings_add(&query->warnings, "deadlock: %s", text);
    }
}

void waits_write(struct query *query, const struct waits_options *options, struct out *out)
{
    AUTO(wait_table_fini) struct wait_table waits = {0};
    AUTO(deadlocks_fini) cycle_vec cycles = {0};
    wait_table_init(&waits, query,
                    options->keys ? options->keys : KEY_OBJECT | KEY_WAITER | KEY_WAKER);
    deadlocks_find(query, &cycles);
    size_t busy_count =
        PARTITION_POINT(i, 0, waits.groups.count, !wait_group_may_be_idle(&waits.groups.items[i]));
    if (options->format == FORMAT_TEXT) {
        write_text(query, &waits, &cycles, busy_count,
                   options->row_limit ? options->row_limit : DEFAULT_TEXT_ROWS, out);
        return;
    }

    AUTO(table_fini) struct table table = {0};
    put_data(&table, query, waits.keys, &(struct wait_group){0}); // For the headings.
    table.has_headings = true;
    table.values.count = 0;
    for (size_t i = 0; i < waits.groups.count; i++)
        if (!options->row_limit || (i < busy_count ? i : i - busy_count) < options->row_limit)
            put_data(&table, query, waits.keys, &waits.groups.items[i]);
    if (options->format == FORMAT_CSV) {
        warn_of_cycles(query, &cycles);
        table_write_csv(&table, out);
        return;
    }
    struct json json = frame_open_json(query, out);
    json_number(&json, "uncontended", waits.uncontended);
    table_write_json(&table, &json, "waits");
    write_cycles(query, &cycles, &json);
    frame_close_json(query, &json);
}
