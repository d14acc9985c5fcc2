#include "trace/records.h"

#include <string.h>

struct field {
    enum { FIELD_NONE, FIELD_NUMBER, FIELD_STRING, FIELD_LIST } kind;
    size_t offset;
};

// clang-format off
#define NUMBER(type, name) {FIELD_NUMBER, offsetof(struct type##_record, name)}
#define STRING(type, name) {FIELD_STRING, offsetof(struct type##_record, name)}
#define LIST(type, name) {FIELD_LIST, offsetof(struct type##_record, name)}
// clang-format on

// The order of the fields in the file. New ones go at the end.
static const struct field layouts[][19] = {
    [RECORD_RUN] = {STRING(run, command), STRING(run, directory), STRING(run, host),
                    STRING(run, kernel), STRING(run, clock), STRING(run, filters),
                    NUMBER(run, start_ns), NUMBER(run, start_unix_s), NUMBER(run, call_cost_ps),
                    STRING(run, count_in), NUMBER(run, mode), STRING(run, control),
                    NUMBER(run, tick_ns), NUMBER(run, follows_waits)},
    [RECORD_MODULE] = {STRING(module, path), STRING(module, build_id)},
    [RECORD_FUNCTION] = {NUMBER(function, module), NUMBER(function, address),
                         NUMBER(function, size_bytes), STRING(function, symbol),
                         STRING(function, file), NUMBER(function, line), NUMBER(function, counted),
                         NUMBER(function, kind), LIST(function, aliases),
                         NUMBER(function, wants_arguments), NUMBER(function, untimed),
                         NUMBER(function, is_followed), STRING(function, source_name),
                         NUMBER(function, namespaces), NUMBER(function, original),
                         STRING(function, site_file), NUMBER(function, site_line),
                         STRING(function, site_text)},
    [RECORD_PROCESS] = {NUMBER(process, pid), NUMBER(process, parent), STRING(process, command),
                        NUMBER(process, parent_pid)},
    [RECORD_THREAD] = {NUMBER(thread, process), NUMBER(thread, tid), STRING(thread, name)},
    [RECORD_NOTE] = {STRING(note, text), NUMBER(note, lost_calls), NUMBER(note, is_gap)},
    [RECORD_CHECKPOINT] = {NUMBER(end, time_ns)},
    [RECORD_END] = {NUMBER(end, time_ns), NUMBER(end, wait_status), NUMBER(end, paused_ns),
                    NUMBER(end, pid), NUMBER(end, is_snapshot), NUMBER(end, whole_from_ns),
                    NUMBER(end, dropped_calls), NUMBER(end, all_paused_ns),
                    NUMBER(end, lacks_status)},
    [RECORD_COUNTER] = {STRING(counter, name), STRING(counter, role), STRING(counter, remark),
                        NUMBER(counter, kind), NUMBER(counter, corrects), NUMBER(counter, scale)},
    [RECORD_CALLS] = {NUMBER(calls, thread), NUMBER(calls, caller), NUMBER(calls, callee),
                      NUMBER(calls, calls), NUMBER(calls, holder), NUMBER(calls, offset)},
    [RECORD_HITS] = {NUMBER(hits, function), NUMBER(hits, offset), NUMBER(hits, samples)},
    [RECORD_SAMPLING] = {STRING(sampling, event), NUMBER(sampling, rate_hz),
                         NUMBER(sampling, is_time), NUMBER(sampling, sees_kernel),
                         NUMBER(sampling, samples), NUMBER(sampling, tracer_samples),
                         NUMBER(sampling, cut_samples)},
    [RECORD_PARAMETER] = {NUMBER(parameter, function), NUMBER(parameter, is_result),
                          NUMBER(parameter, form), STRING(parameter, name),
                          STRING(parameter, alias), STRING(parameter, before),
                          STRING(parameter, after), STRING(parameter, words)},
    [RECORD_UNPATCHED] = {STRING(unpatched, symbol), STRING(unpatched, module),
                          STRING(unpatched, reason)},
    [RECORD_SUMMED] = {NUMBER(summed, thread), NUMBER(summed, calls)},
    [RECORD_HISTOGRAM] = {NUMBER(histogram, function), STRING(histogram, total),
                          STRING(histogram, self)},
    [RECORD_LEAK] = {NUMBER(leak, thread), NUMBER(leak, time_ns), NUMBER(leak, size_bytes),
                     NUMBER(leak, path)},
    [RECORD_PATH_COUNTER] = {STRING(counter, name), STRING(counter, role), STRING(counter, remark),
                             NUMBER(counter, kind)},
    [RECORD_HEAP] = {NUMBER(heap, thread), NUMBER(heap, path), NUMBER(heap, peak_bytes),
                     NUMBER(heap, live_bytes), NUMBER(heap, leaked_bytes)},
    [RECORD_OFF_CPU] = {NUMBER(off_cpu, after_ns), NUMBER(off_cpu, waited_ns[0]),
                        NUMBER(off_cpu, waited_ns[1]), NUMBER(off_cpu, time_ns),
                        NUMBER(off_cpu, state)},
    [RECORD_PATH] = {NUMBER(path, parent), NUMBER(path, function)},
    [RECORD_OBJECT] = {STRING(object, name), NUMBER(object, kind), NUMBER(object, uncontended)},
};

// A list is a string with a higher limit: a linker may fold thousands of functions into one.
static void put_list(byte_vec *bytes, const char *text)
{
    put_block(bytes, text, text ? strnlen(text, LIMIT_STREAM_BYTES) : 0);
}

static char *cursor_list(struct cursor *cursor)
{
    struct cursor block = cursor_block(cursor);
    return cursor_left(&block) ? string_slice((const char *)block.at, cursor_left(&block))
                               : string_copy("");
}

void record_put(byte_vec *bytes, enum record_type type, uint64_t id, const void *record)
{
    AUTO(vec_fini) byte_vec fields = {0};
    put_varint(&fields, id);
    for (const struct field *field = layouts[type]; field->kind; field++) {
        const void *value = (const char *)record + field->offset;
        if (field->kind == FIELD_NUMBER)
            put_varint(&fields, *(const uint64_t *)value);
        else
            (field->kind == FIELD_LIST ? put_list : put_string)(&fields, *(char *const *)value);
    }
    put_varint(bytes, type);
    put_block(bytes, fields.items, fields.count);
}

void record_get(struct cursor *fields, enum record_type type, void *record)
{
    record_fini(type, record);
    for (const struct field *field = layouts[type]; field->kind; field++) {
        void *value = (char *)record + field->offset;
        bool present = cursor_left(fields) > 0;
        if (field->kind == FIELD_NUMBER)
            *(uint64_t *)value = present ? cursor_varint(fields) : 0;
        else if (present)
            *(char **)value = (field->kind == FIELD_LIST ? cursor_list : cursor_string)(fields);
        else
            *(char **)value = string_copy("");
    }
}

// The shared strings leave it first, as a copy may fail.
void record_unshare(enum record_type type, void *record)
{
    const struct field *fields = layouts[type];
    const char *texts[COUNT_OF(*layouts)] = {0};
    for (size_t i = 0; fields[i].kind; i++)
        if (fields[i].kind >= FIELD_STRING)
            texts[i] = TAKE(*(char **)((char *)record + fields[i].offset));
    for (size_t i = 0; fields[i].kind; i++)
        if (fields[i].kind >= FIELD_STRING)
            *(char **)((char *)record + fields[i].offset) = string_copy(texts[i] ? texts[i] : "");
}

void record_fini(enum record_type type, void *record)
{
    for (const struct field *field = layouts[type]; field->kind; field++)
        if (field->kind >= FIELD_STRING)
            free(TAKE(*(char **)((char *)record + field->offset)));
}
