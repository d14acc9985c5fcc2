// pprof's profile.proto, gzipped: a sample for each call path. A function is also its own location.
#include <zlib.h>

#include "analysis/paths.h"
#include "views/common/modes.h"
#include "views/export/export.h"
#include "views/export/protobuf.h"

// Field numbers from profile.proto, a message a line.
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE,
    PROFILE_MAPPING,
    PROFILE_LOCATION,
    PROFILE_FUNCTION,
    PROFILE_STRING,
    PROFILE_TIME = 9,
    PROFILE_DURATION,
    PROFILE_COMMENT = 13,
    PROFILE_DEFAULT_TYPE
};
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES };
enum { MAPPING_ID = 1, MAPPING_FILE = 5, MAPPING_BUILD_ID, MAPPING_HAS_FUNCTIONS };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_LINE = 4 };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_SYMBOL, FUNCTION_FILE, FUNCTION_LINE };

// Every sample repeats its whole path, so the size grows with the square of a recursion's depth.
#define FRAME_LIMIT 1000000000ULL

struct pprof {
    const struct query *query;
    struct out *out;
    z_stream stream;
    byte_vec bytes; // Not yet compressed.
    struct intern strings;
};

static void compress_bytes(struct pprof *pprof, int flush)
{
    if (flush == Z_NO_FLUSH && pprof->bytes.count < OUT_BUFFER_BYTES)
        return;
    z_stream *stream = &pprof->stream;
    stream->next_in = pprof->bytes.items;
    stream->avail_in = pprof->bytes.count;
    do {
        stream->next_out = (uint8_t *)out_claim(pprof->out, OUT_BUFFER_BYTES);
        stream->avail_out = OUT_BUFFER_BYTES;
        deflate(stream, flush);
        pprof->out->used -= stream->avail_out;
    } while (!stream->avail_out);
    pprof->bytes.count = 0;
}

static void put_text(struct pprof *pprof, unsigned field, const char *text)
{
    AUTO_FREE char *printable = text_printable(text);
    proto_number(&pprof->bytes, field, intern_add(&pprof->strings, printable));
}

static void put_sample_type(struct pprof *pprof, const char *name, const char *unit)
{
    size_t start = proto_open(&pprof->bytes, PROFILE_SAMPLE_TYPE);
    put_text(pprof, TYPE_NAME, name);
    put_text(pprof, TYPE_UNIT, unit);
    proto_close(&pprof->bytes, start);
}

// Ids may not be 0. The one after the functions' is for folded paths.
static uint64_t id_of(const struct pprof *pprof, uint32_t row)
{
    return 1 + (row == TREE_FOLDED_ROW ? pprof->query->functions.count : row);
}

static void put_sample(struct pprof *pprof, const struct tree *tree, uint32_t node)
{
    byte_vec *bytes = &pprof->bytes;
    const struct node *nodes = tree->nodes.items;
    size_t sample = proto_open(bytes, PROFILE_SAMPLE);
    size_t list = proto_open(bytes, SAMPLE_LOCATIONS);
    for (uint32_t at = node; at != TREE_ROOT; at = nodes[at].parent)
        put_varint(bytes, id_of(pprof, nodes[at].row));
    proto_close(bytes, list);
    list = proto_open(bytes, SAMPLE_VALUES);
    put_varint(bytes, nodes[node].calls);
    if (trace_has(pprof->query->trace, HAS_TIMES))
        put_varint(bytes, nodes[node].self_ns);
    for (const uint64_t *count = tree_counts(tree, node); count < tree_counts(tree, node + 1);
         count++)
        put_varint(bytes, *count == COUNT_UNKNOWN ? 0 : *count);
    proto_close(bytes, list);
    proto_close(bytes, sample);
}

static void put_function(struct pprof *pprof, uint32_t row)
{
    byte_vec *bytes = &pprof->bytes;
    uint32_t function = row == TREE_FOLDED_ROW ? 0 : row;
    const struct name *name = &pprof->query->names[function];
    const struct function_record *record = &pprof->query->functions.items[function];
    size_t start = proto_open(bytes, PROFILE_FUNCTION);
    proto_number(bytes, FUNCTION_ID, id_of(pprof, row));
    put_text(pprof, FUNCTION_NAME, row == TREE_FOLDED_ROW ? TREE_FOLDED_NAME : name->label);
    if (strcmp(name->label, name->symbol) != 0) // pprof would trim a name that equals its symbol.
        put_text(pprof, FUNCTION_SYMBOL, name->symbol);
    put_text(pprof, FUNCTION_FILE, name->file);
    proto_number(bytes, FUNCTION_LINE, record->line);
    proto_close(bytes, start);

    start = proto_open(bytes, PROFILE_LOCATION);
    proto_number(bytes, LOCATION_ID, id_of(pprof, row));
    proto_number(bytes, LOCATION_MAPPING, record->module);
    size_t line = proto_open(bytes, LOCATION_LINE);
    proto_number(bytes, LINE_FUNCTION, id_of(pprof, row));
    proto_number(bytes, LINE_NUMBER, record->line);
    proto_close(bytes, line);
    proto_close(bytes, start);
}

static void put_mapping(struct pprof *pprof, uint64_t id)
{
    const struct module_record *module = &pprof->query->trace->modules.items[id];
    size_t start = proto_open(&pprof->bytes, PROFILE_MAPPING);
    proto_number(&pprof->bytes, MAPPING_ID, id);
    put_text(pprof, MAPPING_FILE, module->path);
    put_text(pprof, MAPPING_BUILD_ID, module->build_id);
    proto_number(&pprof->bytes, MAPPING_HAS_FUNCTIONS, true);
    proto_close(&pprof->bytes, start);
}

// pprof takes the first for the program.
static void put_mappings(struct pprof *pprof)
{
    const struct trace *trace = pprof->query->trace;
    uint64_t first = 0;
    VEC_EACH(function, &pprof->query->functions)
        if (!first && function->module && strcmp(function->symbol, "main") == 0)
            first = function->module;
    if (first)
        put_mapping(pprof, first);
    for (size_t id = 1; id < trace->modules.count; id++)
        if (id != first)
            put_mapping(pprof, id);
}

static void put_profile(struct pprof *pprof, const struct tree *tree)
{
    static const char *const units[] = {
        [IN_EVENTS] = "count", [IN_NANOSECONDS] = "nanoseconds", [IN_BYTES] = "bytes"};
    const struct query *query = pprof->query;
    const struct trace *trace = query->trace;
    uint64_t from_ns = MAX(query->from_ns, trace->first_ns);
    intern_add(&pprof->strings, "");
    put_sample_type(pprof, "calls", "count");
    const char *time_name = trace_has(trace, HAS_SAMPLES) ? "cpu" : "wall";
    if (trace_has(trace, HAS_TIMES)) {
        put_sample_type(pprof, time_name, "nanoseconds");
        put_text(pprof, PROFILE_DEFAULT_TYPE, time_name);
    }
    for (size_t i = 0; i < query->metrics.count; i++)
        put_sample_type(pprof, query->metrics.items[i].name, units[query->metrics.items[i].unit]);
    proto_number(&pprof->bytes, PROFILE_TIME, trace->run.start_unix_s * 1000000000);
    proto_number(&pprof->bytes, PROFILE_DURATION,
                 MAX(MIN(query->to_ns, trace->last_ns), from_ns) - from_ns);
    for (size_t node = 1; node < tree->nodes.count && !pprof->out->failure; node++) {
        put_sample(pprof, tree, node);
        compress_bytes(pprof, Z_NO_FLUSH);
    }
    put_mappings(pprof);
    for (size_t id = 0; id < pprof->query->functions.count; id++)
        put_function(pprof, id);
    put_function(pprof, TREE_FOLDED_ROW);
    AUTO(strings_fini) string_vec notes = query_notes(query);
    modes_add_remarks(trace, &notes);
    VEC_EACH(note, &notes)
        put_text(pprof, PROFILE_COMMENT, *note);
    VEC_EACH(text, &pprof->strings.strings)
        proto_string(&pprof->bytes, PROFILE_STRING, *text);
    compress_bytes(pprof, Z_FINISH);
}

static struct error *check_size(const struct tree *tree)
{
    AUTO_FREE uint32_t *depths = NEW_ARRAY(uint32_t, tree->nodes.count);
    uint64_t frames = 0;
    for (size_t i = 1; i < tree->nodes.count; i++)
        frames += depths[i] = depths[tree->nodes.items[i].parent] + 1;
    if (frames <= FRAME_LIMIT)
        return NULL;
    return error_new(
        "the call paths have %s frames in all, and the limit is %s; limit their depth with -D",
        text_count(frames).text, text_count(FRAME_LIMIT).text);
}

struct error *pprof_export(struct query *query, UNUSED const struct export_options *options,
                           struct out *out)
{
    enum { WINDOW_BITS = 15, WITH_GZIP_HEADER = 16, MEMORY_LEVEL = 8 };
    AUTO(tree_fini) struct tree tree = {0};
    paths_collect(query, (struct path_options){0}, &tree, NULL);
    TRY(check_size(&tree));
    query_warn_of_unknown_counts(query, tree.counts.items, tree.counts.count);

    struct pprof pprof = {query, .out = out};
    if (deflateInit2(&pprof.stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED,
                     WINDOW_BITS + WITH_GZIP_HEADER, MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        return error_new("cannot start zlib; is memory short?");
    put_profile(&pprof, &tree);
    deflateEnd(&pprof.stream);
    vec_fini(&pprof.bytes);
    intern_fini(&pprof.strings);
    return NULL;
}
