#include "views/counts.h"

static const char unavailable[] = "n/a";

struct value count_value(const struct measure *measure, uint64_t count)
{
    if (count == COUNT_UNKNOWN)
        return value_none(unavailable);
    return measure->is_time ? value_time(count) : value_number(count);
}

struct value ratio_value(const struct ratio *ratio, const uint64_t *counts)
{
    uint64_t above = counts[ratio->above];
    uint64_t below = counts[ratio->below];
    if (above == COUNT_UNKNOWN || below == COUNT_UNKNOWN || !below)
        return value_none(unavailable);
    struct value value = value_share(above, below);
    if (!ratio->is_share)
        value = (struct value){.kind = VALUE_RATIO, .number = (value.number + 50) / 100};
    return value;
}

void counts_write_remarks(const struct measures *measures, struct out *out)
{
    for (size_t i = 0; i < measures->count; i++)
        if (*measures->items[i].remark)
            out_format(out, "# %s: %s.\n", measures->items[i].name, measures->items[i].remark);
    AUTO(free_pointer) char *patterns = text_printable(measures->trace->run.count_in);
    if (*patterns)
        out_format(out, "# Counters were read only in %s; its self counts include other callees.\n",
                   patterns);
}

void counts_write_json(const struct measures *measures, struct json *json)
{
    json_open(json, "counters", '[');
    for (const struct measure *it = measures->items; it < measures->items + measures->count; it++) {
        json_open_compact(json, NULL, '{');
        json_string(json, "name", it->name);
        json_string(json, "unit", it->is_time ? "ns" : "events");
        json_string(json, "total_key", it->keys[OF_TOTAL]);
        json_string(json, "self_key", it->keys[OF_SELF]);
        json_string(json, "remark", it->remark);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_string(json, "count_in", measures->trace->run.count_in);
}
