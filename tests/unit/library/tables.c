// The public interface of the reader, as a C program uses it.
#include <ftrace-c/reader.h>
#include <stdio.h>
#include <sys/mman.h>

#include "fake/fake.h"
#include "library/arrow_abi.h"
#include "unit/unit.h"

static const char script[] = "%faults % 0 >main 10 >load (7 20 _5 30 =0:3 < w0:lock:9 50 <";

static struct ftrace_trace *open_trace(void)
{
    int fd = memfd_create("trace", MFD_CLOEXEC);
    fake_write(fd, script);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    struct ftrace_trace *trace = NULL;
    assert_null(ftrace_trace_open(path, &trace));
    close(fd);
    return trace;
}

static struct ftrace_table *open_table(const char *name, const char *const *filters)
{
    struct ftrace_trace *trace = open_trace();
    struct ftrace_table *table = NULL;
    assert_null(ftrace_table_open(trace, name, filters, &table));
    ftrace_trace_close(trace);
    return table;
}

TEST(calls_come_in_batches)
{
    struct ftrace_table *table = open_table("calls", (const char *[]){"-F", "load", NULL});
    size_t count = 0;
    assert_null(ftrace_table_read(table, &count));
    assert_int_equal(count, 1);
    assert_string_equal(ftrace_table_text(table, ftrace_table_find(table, "function"), 0), "load");
    assert_int_equal(*ftrace_table_cells(table, ftrace_table_find(table, "duration_ns")), 20);
    assert_int_equal(*ftrace_table_cells(table, ftrace_table_find(table, "faults_self")), 3);
    const struct ftrace_value *value =
        ftrace_table_values(table, ftrace_table_find(table, "arguments"), 0, &count);
    assert_int_equal(count, 1);
    assert_string_equal(value->name, "n");
    assert_int_equal(value->integer, 7);

    assert_null(ftrace_table_read(table, &count));
    assert_int_equal(count, 0);
    ftrace_table_close(table);
}

TEST(what_does_not_exist_is_null)
{
    struct ftrace_table *table = open_table("report", NULL);
    size_t count = 0;
    assert_null(ftrace_table_read(table, &count));
    assert_int_equal(ftrace_table_find(table, "absent"), FTRACE_NO_COLUMN);
    assert_null(ftrace_table_name(table, FTRACE_NO_COLUMN));
    assert_null(ftrace_table_cells(table, FTRACE_NO_COLUMN));
    assert_null(ftrace_table_text(table, FTRACE_NO_COLUMN, 0));
    assert_null(ftrace_table_text(table, ftrace_table_find(table, "function"), count));
    assert_null(ftrace_table_text(table, ftrace_table_find(table, "calls"), 0));
    assert_null(ftrace_table_values(table, 0, 0, &count));
    ftrace_table_close(table);
}

static void assert_fails(const char *name, const char *word, const char *part)
{
    struct ftrace_trace *trace = open_trace();
    struct ftrace_table *table = NULL;
    struct ftrace_error *error =
        ftrace_table_open(trace, name, (const char *[]){word, NULL}, &table);
    assert_non_null(error ? strstr(ftrace_error_message(error), part) : NULL);
    assert_null(table);
    ftrace_error_free(error);
    ftrace_trace_close(trace);
}

TEST(errors_are_values)
{
    assert_fails("cals", NULL, "calls");
    assert_fails("calls", "--dept=1", "'--dept' is not a filter");
    assert_fails("calls", "load", "not a filter");
    assert_fails("calls", "--help", "not a filter");
}

// A consumer may keep a batch for longer than its stream.
TEST(every_table_is_an_arrow_stream)
{
    static const char *const names[] = {"info",   "functions", "threads", "calls",
                                        "events", "report",    "arcs",    "waits"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct ArrowArrayStream stream;
        ftrace_table_export(open_table(names[i], NULL), &stream);
        struct ArrowSchema schema;
        struct ArrowArray batch;
        struct ArrowArray end;
        assert_int_equal(stream.get_schema(&stream, &schema), 0);
        assert_int_equal(stream.get_next(&stream, &batch), 0);
        assert_int_equal(stream.get_next(&stream, &end), 0);
        stream.release(&stream);

        assert_null(end.release);
        assert_true(batch.length > 0);
        assert_int_equal(batch.n_children, schema.n_children);
        batch.release(&batch);
        schema.release(&schema);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(calls_come_in_batches),
        cmocka_unit_test(what_does_not_exist_is_null),
        cmocka_unit_test(errors_are_values),
        cmocka_unit_test(every_table_is_an_arrow_stream),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
