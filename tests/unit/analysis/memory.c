// Each allocation of a whole reading fails in turn, those of the libraries below it too. The result
// must be the error or the right answer, with no file left open.
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>

#include "analysis/callgraph.h"
#include "analysis/causes/latency.h"
#include "analysis/flame.h"
#include "analysis/open.h"
#include "analysis/profile.h"
#include "analysis/threshold.h"
#include "base/files.h"
#include "base/text.h"
#include "fake/fake.h"
#include "query/step_cache.h"
#include "query/timeline.h"
#include "trace/merge.h"
#include "unit/unit.h"

#define WEAK __attribute__((weak))
#define UNWATCHED __attribute__((no_sanitize("address", "undefined"))) // It may run before main.

void *__libc_realloc(void *memory, size_t size);
WEAK void *__interceptor_realloc(void *memory, size_t size); // With a sanitizer.
WEAK void __lsan_ignore_object(const void *memory);

static _Atomic long countdown; // The allocation that takes it to 0 fails.
static _Atomic bool may_leak;  // What had no scope guard yet is lost.

UNWATCHED void *realloc(void *memory, size_t size)
{
    bool may_fail =
        !__interceptor_realloc || gettid() == getpid(); // ASan needs it to start a thread.
    if (may_fail && countdown > 0 && --countdown == 0) {
        errno = ENOMEM;
        return NULL;
    }
    memory = (__interceptor_realloc ? __interceptor_realloc : __libc_realloc)(memory, size);
    if (may_leak && __lsan_ignore_object)
        __lsan_ignore_object(memory);
    return memory;
}

UNWATCHED void *reallocarray(void *memory, size_t count, size_t size)
{
    void *(*volatile allocate)(void *, size_t) = realloc; // The compiler must not see through it.
    return allocate(memory, count * size);
}

UNWATCHED void *malloc(size_t size)
{
    return reallocarray(NULL, 1, size);
}

UNWATCHED void *calloc(size_t count, size_t size)
{
    void *memory = reallocarray(NULL, count, size);
    return memory ? memset(memory, 0, count * size) : NULL;
}

char *strndup(const char *text, size_t size)
{
    size = strnlen(text, size);
    char *copy = calloc(size + 1, 1);
    return copy ? memcpy(copy, text, size) : NULL;
}

char *strdup(const char *text)
{
    return strndup(text, strlen(text));
}

struct reading {
    struct short_text paths[2];
    struct query_options options;
    uint64_t digest; // Of the answers.
};

static void note(struct reading *reading, uint64_t number)
{
    reading->digest = reading->digest * 1000003 + number;
}

static void note_words(struct reading *reading, string_vec sentences)
{
    VEC_EACH(sentence, &sentences)
        note(reading, strlen(*sentence));
    strings_fini(&sentences);
}

static struct error *add_up(struct reading *reading, struct query *query)
{
    AUTO(rows_fini) struct rows rows = {0};
    rows_init(&rows, query, BY_NAME);
    AUTO(profile_fini) struct profile profile = {0};
    profile_init(&profile, query, &rows, true);
    for (size_t row = 0; row < profile.row_count; row++)
        note(reading, profile.rows[row].calls + profile.rows[row].self_ns);
    AUTO(callgraph_fini) struct callgraph graph = {0};
    callgraph_init(&graph, query);
    note(reading, graph.cycle_count + graph.calls);
    struct flame_options options = {.reverse = true, .per_thread = true};
    AUTO(flame_fini) struct flame flame = {0};
    TRY(flame_load(&flame, query, &options));
    note(reading, flame.tree.nodes.count);
    note_words(reading, query_notes(query));
    return NULL;
}

DEFINE_DROP(step_cache, step_cache_free)

static struct error *read_one(void *context)
{
    struct reading *reading = context;
    AUTO(trace_drop) struct trace *trace = NULL;
    TRY(trace_open(reading->paths[0].text, &trace));
    AUTO(query_drop) struct query *query = NULL;
    TRY(query_open(trace, &reading->options, &query));
    TRY(add_up(reading, query));
    AUTO_FREE bool *focus = NULL;
    TRY(query_find(query, "^[ab]", &focus));
    AUTO(latency_fini) struct latency latency = {0};
    latency_init(&latency, query, focus, 1, (struct weight){0});
    note(reading, latency.histogram.count);
    AUTO(timeline_drop) struct timeline *timeline = timeline_new(query, true, NULL);
    for (struct step *step; (step = timeline_next(timeline));)
        note(reading, step->time_ns);
    AUTO(step_cache_drop) struct step_cache *steps = step_cache_new(query, *query->ranges.items);
    note(reading, step_cache_at(steps, step_cache_count(steps) - 1)->time_ns);
    return NULL;
}

static struct error *read_both(void *context)
{
    struct reading *reading = context;
    AUTO(trace_drop) struct trace *trace = NULL;
    char *paths[] = {reading->paths[0].text, reading->paths[1].text};
    TRY(traces_open(&(string_vec){paths, 2, 2}, &trace));
    AUTO(query_drop) struct query *query = NULL;
    TRY(query_open(trace, &reading->options, &query));
    return add_up(reading, query);
}

static struct error *compare(void *context)
{
    struct reading *reading = context;
    AUTO(comparison_fini) struct comparison comparison = {0};
    TRY(comparison_load(&comparison, reading->paths[0].text, reading->paths[1].text,
                        &reading->options));
    if (comparison.sides[SIDE_NEW].query)
        TRY(comparison_add_paths(&comparison, true));
    AUTO(vec_fini) regression_vec regressions = {0};
    TRY(threshold_check(&comparison, &(string_vec){(char *[]){"calls>1%@a|b"}, 1, 1},
                        &reading->options.filter, &regressions));
    note(reading, 100 * comparison.matches.count + regressions.count);
    note_words(reading, comparison_notes(&comparison, false));
    return NULL;
}

// Each file is a saved report or a script.
static void fail_in_turn(struct error *(*read)(void *), const char *first, const char *second,
                         struct query_options options)
{
    struct reading reading = {.options = options};
    int fds[2];
    for (int i = 0; i < 2; i++) {
        const char *text = i ? second : first;
        fds[i] = memfd_create("input", MFD_CLOEXEC);
        if (*text == '{')
            write_all(fds[i], text, strlen(text));
        else
            fake_write(fds[i], text);
        snprintf(reading.paths[i].text, sizeof reading.paths[i].text, "/proc/self/fd/%d", fds[i]);
    }
    assert_null(memory_guard(read, &reading));
    uint64_t digest = reading.digest;
    long failures = 0;
    for (long nth = 1, left = 0; left <= 0; nth++) {
        reading.digest = 0;
        may_leak = true;
        countdown = nth;
        struct error *error = memory_guard(read, &reading);
        left = countdown;
        countdown = 0;
        may_leak = false;
        failures += error != NULL;
        if (error)
            assert_string_equal(error->message, "out of memory");
        else
            assert_int_equal(reading.digest, digest);
        for (int fd = fds[1] + 1; fd < fds[1] + 4; fd++)
            assert_int_equal(fcntl(fd, F_GETFD), -1);
        error_free(error);
    }
    assert_true(failures > 100);
    close(fds[0]);
    close(fds[1]);
}

// Two threads, with chunks enough for two workers.
static const char script[] =
    "%cycles % 0 >main 1 >a (1 =0:5 2 >b (2 | 3 >a (3 _2 6 < 7 < 8 < | 9 >a (1 30 < 31 >a (1 52 < "
    "?a>c:9 60 < @2 5 >b (4 6 >_ZN2ns1fEv | 9 < 12 < | 13 >b (4 14 <";

#define ONE(text)                                                                                  \
    {                                                                                              \
        (char *[]){text}, 1, 1                                                                     \
    }

TEST(in_one_trace)
{
    fail_in_turn(read_one, script, "", (struct query_options){0});
}

TEST(with_filters_and_values)
{
    struct query_options options = {
        .filter = {.hide = ONE("^ns"),
                   .goals = ONE("^(a|b|c)$"),
                   .triggers = ONE("a@backtrace,depth=9"),
                   .conditions = ONE("a@n<3"),
                   .exclude = ONE("mian")},
        .range = {{MOMENT_ELAPSED, 2}},
        .by_arg = ONE("a@n"),
    };
    fail_in_turn(read_one, script, "", options);
}

TEST(in_several_traces)
{
    fail_in_turn(read_both, script, script, (struct query_options){0});
}

TEST(in_a_comparison)
{
    fail_in_turn(compare, script, script, (struct query_options){0});
    fail_in_turn(
        compare, script,
        "{\"functions\": [{\"function\": \"a\", \"calls\": 9, \"total_ns\": 1, "
        "\"self_ns\": 1}], \"notes\": [\"a note that outgrows the parser's first buffer\"]}",
        (struct query_options){0});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(in_one_trace),
        cmocka_unit_test(with_filters_and_values),
        cmocka_unit_test(in_several_traces),
        cmocka_unit_test(in_a_comparison),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
