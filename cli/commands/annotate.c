#include "views/annotate.h"
#include "commands/options/reading.h"

#include "views/common/frame.h"
#include "views/common/source.h"

enum { FUNCTION_LIMIT = 20 };

struct options {
    struct reading_options reading;
    char *binary;

    int format;
};

static const struct option_group annotate_option_group =
    OPTION_GROUP("Annotate", {"binary", 0, parse_string, offsetof(struct options, binary), "FILE",
                              "Read the code from FILE, in place of the path that the trace has"});

typedef VEC(struct listing) listing_vec;

static void listings_fini(listing_vec *listings)
{
    VEC_EACH(listing, listings)
        listing_fini(listing);
    vec_fini(listings);
}

static struct error *list_all(struct query *query, const char *pattern, const char *path,
                              listing_vec *listings)
{
    AUTO_FREE bool *chosen = NULL;
    TRY(query_find(query, pattern, &chosen));
    for (size_t id = 0; id < query->functions.count; id++) {
        if (!chosen[id])
            continue;
        if (listings->count == FUNCTION_LIMIT)
            return error_new("'%s' matches over %d functions; name one", pattern, FUNCTION_LIMIT);
        AUTO(binary_drop) struct binary *binary = NULL;
        TRY(listing_open_binary(query, id, path, &binary));
        VEC_RESIZE(listings, listings->count + 1);
        listing_init(&VEC_LAST(listings), query, id, binary);
    }
    return NULL;
}

static struct error *run(const void *opaque, struct invocation *invocation)
{
    const struct options *options = opaque;
    AUTO(reading_drop) struct query *query = NULL;
    TRY(reading_open(&options->reading, &query));
    if (!trace_has(query->trace, HAS_ONE_RUN))
        return error_new("annotate takes one trace");
    TRY(trace_require(query->trace, HAS_CALL_SITES));

    AUTO(listings_fini) listing_vec listings = {0};
    TRY(list_all(query, invocation->operands[0], options->binary, &listings));

    struct out *out = terminal_open(&options->reading.terminal);
    if (options->format == FORMAT_JSON) {
        struct json json = frame_open_json(query, out);
        json_open(&json, "functions", '[');
        VEC_EACH(listing, &listings)
            annotate_write_json(query, listing, &json);
        json_close(&json, ']');
        frame_close_json(query, &json);
    }
    for (size_t i = 0; options->format == FORMAT_TEXT && i < listings.count; i++) {
        out_text(out, i ? "\n" : "");
        annotate_write_text(query, &listings.items[i], out);
    }
    return reading_finish(query, out);
}

const struct command annotate_command = {
    .name = "annotate",
    .operands = "FUNCTION",
    .summary = "Show a function's lines and instructions, with samples and counts",
    .least_operands = 1,
    .most_operands = 1,
    COMMAND_OPTIONS({&annotate_option_group, 0}, {&source_option_group, 0},
                    USE(format_option_group, format), USE(files_option_group, reading.paths),
                    USE(symbols_option_group, reading.query),
                    USE(terminal_option_group, reading.terminal)),
    .run = run,
};
