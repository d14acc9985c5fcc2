#include "views/common/counts.h"

static const char unavailable[] = "n/a";

struct value count_value(const struct metric *metric, uint64_t count)
{
    if (count == COUNT_UNKNOWN)
        return value_none(unavailable);
    return (struct value){count, .kind = metric->unit == IN_NANOSECONDS ? VALUE_TIME
                                         : metric->unit == IN_BYTES     ? VALUE_BYTES
                                                                        : VALUE_NUMBER};
}

struct value ratio_value(const struct ratio *ratio, const uint64_t *counts)
{
    uint64_t above = 0;
    uint64_t below = 0;
    if (!ratio_parts(ratio, counts, &above, &below))
        return value_none(unavailable);
    struct value value = value_share(above, below);
    if (!ratio->is_share)
        value = (struct value){.kind = VALUE_RATIO, .number = (value.number + 50) / 100};
    return value;
}

char *counts_describe(const struct metrics *metrics, uint32_t function, const uint64_t *counts)
{
    bool was_read = metrics_cover(metrics, function);
    AUTO(strings_fini) string_vec parts = {0};
    for (size_t i = 0; i < metrics->count; i++) {
        const struct metric *metric = &metrics->items[i];
        struct value value = count_value(metric, counts[i]);
        value.kind = value.kind == VALUE_BYTES ? VALUE_NUMBER : value.kind; // Scripts read these.
        if (counts[i] && i != metrics->first_state && (was_read || metric->is_state))
            strings_add(&parts, "%s=%s", metric->name,
                        value.text ? value.text : value_display(value).text);
    }
    VEC_EACH(ratio, &metrics->ratios) {
        struct value value = ratio_value(ratio, counts);
        if (value.kind != VALUE_NONE)
            strings_add(&parts, "%s=%s", ratio->key, value_display(value).text);
    }
    return parts.count ? strings_join(&parts, ", ") : NULL;
}

void counts_add_remarks(const struct metrics *metrics, string_vec *sentences)
{
    for (const struct metric *it = metrics->items; it < metrics->items + metrics->count; it++)
        if (*it->remark)
            strings_add(sentences, "%s: %s.", it->name, it->remark);
    AUTO_FREE char *patterns = text_printable(metrics->trace->run.count_in);
    if (*patterns)
        strings_add(sentences,
                    "Counters were read only in %s; its self counts include other callees.",
                    patterns);
}

void counts_write_remarks(const struct metrics *metrics, struct out *out)
{
    AUTO(strings_fini) string_vec sentences = {0};
    counts_add_remarks(metrics, &sentences);
    VEC_EACH(sentence, &sentences)
        out_format(out, "# %s\n", *sentence);
}

void counts_write_json(const struct metrics *metrics, struct json *json)
{
    json_open(json, "counters", '[');
    for (const struct metric *it = metrics->items; it < metrics->items + metrics->count; it++) {
        if (it->corrects)
            continue;
        json_open_compact(json, NULL, '{');
        json_string(json, "name", it->name);
        json_string(json, "unit", it->unit == IN_NANOSECONDS ? "ns" : "events");
        json_string(json, "total_key", it->keys[OF_TOTAL]);
        json_string(json, "self_key", it->keys[OF_SELF]);
        json_string(json, "remark", it->remark);
        for (const struct metric *raw = it; raw < metrics->items + metrics->count; raw++) {
            if (raw->corrects == (size_t)(it - metrics->items) + 1) {
                json_string(json, "raw_total_key", raw->keys[OF_TOTAL]);
                json_string(json, "raw_self_key", raw->keys[OF_SELF]);
            }
        }
        json_close(json, '}');
    }
    json_close(json, ']');
    json_string(json, "count_in", metrics->trace->run.count_in);
}
