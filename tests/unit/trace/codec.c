// What the encoder writes, the decoder gives back.
#include <sys/mman.h>

#include "trace/decoder.h"
#include "trace/encoder.h"
#include "unit/unit.h"

enum { FUNCTION_COUNT = 70000 }; // More than an op can hold.

// `climb` is the percentage of events that open a call.
static event_vec random_events(uint64_t seed, size_t count, unsigned climb)
{
    static const uint64_t gaps_ns[] = {0, 1, 254, 255, 256, 70000, 1ULL << 40};
    event_vec events = {0};
    struct event event = {.time_ns = 5000, .run_ns = 5000};
    for (size_t depth = 0; events.count < count || depth;) {
        bool rare = random_below(&seed, 20) == 0;
        uint64_t gap_ns =
            rare ? gaps_ns[random_below(&seed, COUNT_OF(gaps_ns))] : random_below(&seed, 100);
        event.run_ns += gap_ns;
        event.time_ns += gap_ns + (random_below(&seed, 50) ? 0 : random_below(&seed, 1000));
        bool opens = events.count < count && (!depth || random_below(&seed, 100) < climb);
        bool odd = random_below(&seed, 30) == 0;
        event.kind = opens ? EVENT_ENTER : EVENT_RETURN;
        if (odd)
            event.kind = opens ? EVENT_RESUME : rare ? EVENT_UNFINISHED : EVENT_UNWIND;
        event.stack_id = odd && event.kind != EVENT_UNFINISHED ? random_below(&seed, 1 << 24) : 0;
        event.function = opens ? 1 + random_below(&seed, rare ? FUNCTION_COUNT : 40) : 0;
        depth += opens ? 1 : -1;
        VEC_PUSH(&events, event);
    }
    return events;
}

static struct trace *encode(const event_vec *events, uint64_t seed)
{
    struct writer writer;
    writer_init(&writer, memfd_create("codec", 0), NULL);
    for (uint32_t id = 1; id <= FUNCTION_COUNT; id++)
        writer_record(&writer, RECORD_FUNCTION, id, &(struct function_record){0});
    struct encoder encoder;
    encoder_init(&encoder, &writer, 1, NULL);
    for (size_t at = 0, count; at < events->count; at += count) {
        count = 1 + random_below(&seed, 3000);
        count = MIN(count, events->count - at);
        encoder_add(&encoder, events->items + at, count);
        if (random_below(&seed, 30) == 0)
            encoder_flush(&encoder);
    }
    encoder_flush(&encoder);
    encoder_fini(&encoder);
    writer_fini(&writer);
    struct trace *trace = NULL;
    assert_null(trace_open_fd(writer.fd, "codec", &trace));
    return trace;
}

static event_vec decode(struct trace *trace, uint32_t first, uint32_t end)
{
    AUTO(unpacker_fini) struct unpacker unpacker = {0};
    AUTO(decoder_fini) struct decoder decoder;
    decoder_init(&decoder, trace, (struct chunk_range){1, first, .end = end}, &unpacker);
    event_vec all = {0};
    AUTO(vec_fini) event_vec some = {0};
    while (decoder_read(&decoder, &some))
        VEC_EACH(event, &some)
            VEC_PUSH(&all, *event);
    return all;
}

TEST(events_come_back_unchanged)
{
    for (uint64_t seed = 1; seed <= 6; seed++) {
        AUTO(vec_fini) event_vec events = random_events(seed, 200000, 48 + seed);
        AUTO(trace_drop) struct trace *trace = encode(&events, seed);
        AUTO(vec_fini) event_vec back = decode(trace, 0, trace->threads.items[1].chunks.count);
        assert_int_equal(back.count, events.count);
        uint64_t calls = 0;
        for (size_t i = 0; i < MIN(events.count, back.count); i++) {
            struct event expected = events.items[i];
            expected.run_ns -= events.items[0].run_ns;
            assert_memory_equal(&back.items[i], &expected, sizeof expected);
            calls += expected.kind == EVENT_ENTER;
        }
        assert_int_equal(trace->call_count, calls);
    }
}

// Stacks this deep are stored as changes, so each chunk has to look back at earlier ones.
TEST(any_chunk_knows_the_calls_that_it_starts_in)
{
    AUTO(vec_fini) event_vec events = random_events(7, 400000, 55);
    AUTO(trace_drop) struct trace *trace = encode(&events, 7);
    AUTO(vec_fini) id_vec open = {0};
    VEC_RESERVE(&open, events.count);
    size_t chunk_count = trace->threads.items[1].chunks.count;
    assert_true(chunk_count > 6);
    for (uint32_t chunk = 0; chunk < chunk_count; chunk++) {
        AUTO(vec_fini) event_vec part = decode(trace, chunk, chunk + 1);
        size_t carried = 0;
        size_t depth = open.count;
        VEC_EACH(event, &part) {
            if (event->kind == EVENT_CARRY)
                assert_int_equal(event->function, open.items[carried]);
            else if (event_opens(event->kind))
                VEC_PUSH(&open, event->function);
            else if (event->kind != EVENT_CUT)
                open.count--;
            carried += event->kind == EVENT_CARRY;
        }
        assert_int_equal(carried, depth);
    }
    assert_int_equal(open.count, 0);
}

TEST(a_cursor_stops_at_its_end)
{
    AUTO(vec_fini) byte_vec bytes = {0};
    put_varint(&bytes, UINT64_MAX);
    put_string(&bytes, "name");
    put_varint(&bytes, 1000); // The size of a block that is not there.
    struct cursor cursor = cursor_over(&bytes);
    assert_true(cursor_varint(&cursor) == UINT64_MAX);
    assert_made(cursor_string(&cursor), "name");
    assert_false(cursor.failed);
    assert_made(cursor_string(&cursor), "");
    assert_true(cursor.failed);
}

TEST(a_record_from_an_older_writer_has_empty_new_fields)
{
    AUTO(vec_fini) byte_vec bytes = {0};
    put_string(&bytes, "/bin/app");
    struct cursor fields = cursor_over(&bytes);
    struct module_record module = {0};
    record_get(&fields, RECORD_MODULE, &module);
    assert_false(fields.failed);
    assert_made(module.path, "/bin/app");
    assert_made(module.build_id, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(events_come_back_unchanged),
        cmocka_unit_test(any_chunk_knows_the_calls_that_it_starts_in),
        cmocka_unit_test(a_cursor_stops_at_its_end),
        cmocka_unit_test(a_record_from_an_older_writer_has_empty_new_fields),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
