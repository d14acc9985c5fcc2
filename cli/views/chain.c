#include "views/chain.h"

#include "base/text.h"

static const char *label_of(const struct query *query, uint32_t function)
{
    return function ? query->names[function].label : "";
}

static void write_wait(const struct query *query, const struct link *link, struct out *out)
{
    const struct wait_row *sum = &link->sum;
    const struct wait_path *path = &query->wait_paths[sum->path];
    AUTO_FREE char *object = waits_object_name(query, sum->object);
    struct short_text time = text_duration(sum->wait_ns);
    if (sum->kind == WAIT_READY)
        out_format(out, "was pre-empted for %s", time.text);
    else if (sum->kind == WAIT_OTHER)
        out_format(out, "was blocked for %s%s%s", time.text, *object ? " by " : "", object);
    else if (*object && (sum->kind < WAIT_FILE || sum->kind == WAIT_CHILD))
        out_format(out, "waited %s for %s%s%s", time.text,
                   sum->kind == WAIT_JOIN || sum->kind == WAIT_CHILD ? ""
                                                                     : wait_kind_names[sum->kind],
                   sum->kind == WAIT_JOIN || sum->kind == WAIT_CHILD ? "" : " ", object);
    else
        out_format(out, "spent %s in %s%s%s", time.text, label_of(query, path->call),
                   *object ? " of " : "", object);
    if (link->other_files)
        out_format(out, " and %s other file%s", text_count(link->other_files).text,
                   plural(link->other_files));
    if (path->unhidden.id)
        out_format(out, ", in %s", query->names[path->unhidden.id].line_label);
    if (sum->count > 1)
        out_format(out, " (%s times)", text_count(sum->count).text);
}

void chain_write_text(const struct query *query, const link_vec *chain, const char *indent,
                      struct out *out)
{
    VEC_EACH(link, chain) {
        const struct wait_row *sum = &link->sum;
        if (link > chain->items)
            out_format(out, ",\n%swhich ", indent);
        if (sum->kind != WAIT_LIFE)
            write_wait(query, link, out);
        else
            out_format(out, "%s for %s",
                       trace_has(query->trace, HAS_STATES) ? "ran" : "was in no followed call",
                       text_duration(sum->wait_ns).text);
        if (link->function)
            out_format(out, ", longest in %s", query->names[link->function].line_label);
        if (!sum->waker)
            continue;
        bool is_holding = sum->errors || sum->flags & WAIT_IS_UNFINISHED;
        AUTO_FREE char *waker =
            waits_describe_waker(query, sum->kind, sum->waker, sum->waker_path, is_holding);
        out_format(out, ",\n%s%s%s", indent, waker, sum->inferred ? " (inferred)" : "");
        if (sum->hold_ns)
            out_format(out, is_holding ? " for %s" : " after holding it for %s",
                       text_duration(sum->hold_ns).text);
    }
    out_char(out, '\n');
}

void chain_write_json(const struct query *query, const link_vec *chain, struct json *json)
{
    json_open(json, "chain", '[');
    VEC_EACH(link, chain) {
        const struct wait_row *sum = &link->sum;
        const struct wait_path *path = &query->wait_paths[sum->path];
        json_open_compact(json, NULL, '{');
        json_number(json, "tid", query_thread(query, sum->thread)->tid);
        json_string(json, "task", query_thread(query, sum->thread)->name);
        json_string(json, "kind",
                    sum->kind == WAIT_LIFE    ? "running"
                    : sum->kind == WAIT_READY ? "ready"
                                              : wait_kind_names[sum->kind]);
        json_string(json, "object", query->trace->objects.items[sum->object].name);
        json_string(json, "call", label_of(query, path->call));
        json_string(json, "function",
                    label_of(query, link->function ? link->function : path->unhidden.id));
        json_number(json, "count", sum->count);
        json_number(json, "time_ns", sum->wait_ns);
        if (sum->waker) {
            json_number(json, "waker_tid", query_thread(query, sum->waker)->tid);
            json_string(json, "waker",
                        label_of(query, query->wait_paths[sum->waker_path].unhidden.id));
            json_number(json, "hold_ns", sum->hold_ns);
            json_raw(json, "inferred", sum->inferred ? "true" : "false");
        }
        json_close(json, '}');
    }
    json_close(json, ']');
}
