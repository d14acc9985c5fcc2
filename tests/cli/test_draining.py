"""The recorder's ways of draining rings all give the same trace; and the coarse clock."""

import os
import re
from pathlib import Path

from support import ROOT, Case

TANGLE = """
#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>
static __thread unsigned long long seed = 1;
static __thread jmp_buf out;
static volatile int sink;
#define RANDOM(limit) (((seed = seed * 6364136223846793005ULL + 1) >> 33) % (limit))
void plain(long depth), tail(long depth), large(long depth), deep(long depth);
static void (*const steps[])(long) = {plain, plain, plain, tail, tail, large};
static inline void inlined(long depth) { if (depth < 7) steps[RANDOM(6)](depth + 1); }
void plain(long depth) { for (int n = RANDOM(4); n; n--) inlined(depth); sink++; }
void tail(long depth) { if (!RANDOM(500)) longjmp(out, 1); inlined(depth); }
void large(long depth) { volatile char room[3000]; room[0] = 0; inlined(depth); sink += room[0]; }
__attribute__((noinline)) void deep(long depth) { if (depth) deep(depth - 1); sink++; }
void *run(void *unused) {
    for (volatile int i = 0; i < 6000; i++) if (!setjmp(out)) plain(0);
    deep(5000);
    return unused;
}
int main(int argc, char **argv) {
    pthread_t threads[4];
    for (int i = 0; i < atoi(argv[1]); i++) pthread_create(threads + i, NULL, run, NULL);
    for (int i = 0; i < atoi(argv[1]); i++) pthread_join(threads[i], NULL);
}
"""
CROWD = """
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
pthread_barrier_t barrier;
pthread_t threads[1000];
void leaf(void) {}
void *run(void *unused) {
    for (int i = 0; i < 2000; i++) { leaf(); if (i == 1000) pthread_barrier_wait(&barrier); }
    return unused;
}
int main(int argc, char **argv) {
    int count = atoi(argv[1]);
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 131072);
    pthread_barrier_init(&barrier, NULL, count);
    for (int i = 0; i < count; i++) pthread_create(threads + i, &small, run, NULL);
    for (int i = 0; i < count; i++) pthread_join(threads[i], NULL);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%ld\\n", usage.ru_nvcsw);
}
"""
# It times itself, and prints how long each of the three took in all.
PHASES = """
#include <stdio.h>
#include <time.h>
#include <unistd.h>
static volatile int sink;
__attribute__((no_instrument_function)) static long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000L + time.tv_nsec;
}
void leaf(void) { sink++; }
void many(void) { for (int i = 0; i < 2000; i++) leaf(); }
void brief(void) { for (long end = now() + 60000; now() < end;) {} }
void nap(void) { usleep(300); }
void rest(void) { usleep(300000); }
#define TIMED(call, sum) start = now(), call, sum += now() - start
int main(void) {
    long start, a = 0, b = 0, c = 0, d = 0;
    for (int i = 0; i < 2000; i++) TIMED(many(), a), TIMED(brief(), b), TIMED(nap(), c);
    TIMED(rest(), d);
    printf("%ld %ld %ld %ld\\n", a, b, c, d);
}
"""


class SameTrace(Case):
    def shape(self, *options):
        self.tool("record", *options, "./app", "1")
        return re.sub(r"(?m)^(main|} /\* main).*\n", "", self.out("replay", "-f", "none"))

    def test_the_fused_loop_does_what_the_pipeline_does(self):
        for flags, options in ((["-pg"], []), (["-pg"], ["-A", "plain|tail|deep@arg1"]),
                               (["-finstrument-functions"], [])):
            self.build(TANGLE, "-O2", *flags)
            unfused = self.shape("-D", "100000", *options)  # Any filter takes the whole pipeline.
            self.assertGreater(unfused.count("\n"), 100000)
            self.assertTrue(self.shape(*options) == unfused, (flags, options))
            self.assertTrue(self.shape("--clock=coarse", *options) == unfused, (flags, options))

    def test_filters_in_the_hooks_agree_with_those_of_reading(self):
        for flag in ("-pg", "-finstrument-functions"):
            self.build(TANGLE, "-O2", flag)
            self.tool("record", "-d", "whole", "./app", "1")
            for options in (["-N", "tail"], ["-D", "4"], ["-H", "plain"],
                            ["-F", "large", "-D", "2"], ["-H", "tail", "-N", "large"],
                            ["-H", "tail", "-D", "5"]):
                self.tool("record", *options, "./app", "1")
                self.assertEqual(self.calls(), self.calls("-d", "whole", *options), (flag, options))

    def test_workers_drain_busy_threads(self):
        if len(os.sched_getaffinity(0)) < 2:
            self.skipTest("there is one CPU, and so one worker")
        self.build(TANGLE, "-O2", "-pg")
        for options in ([], ["--summary"], ["-H", "large"], ["-A", "plain@arg1"]):
            self.assertNotIn("workers", self.tool("record", "-v", "--jobs=1", "-d", "one", *options,
                                                  "./app", "4").stderr)
            result = self.tool("record", "-v", "--jobs=2", *options, "./app", "4")
            self.assertIn("2 workers drain", result.stderr)
            self.assertEqual(self.paths("-D", "9"), self.paths("-D", "9", "-d", "one"))
            self.assertEqual(self.calls(), self.calls("-d", "one"))

    def test_waking_is_linear_in_live_threads(self):
        self.build(CROWD)
        switches = int(self.out("record", "./app", "1000"))
        self.assertEqual(self.calls()["leaf"], 2000000)
        self.assertLess(switches, 1000 * 40)


class CoarseClock(Case):
    def test_sums_are_unbiased_and_a_long_call_is_right(self):
        self.build(PHASES, "-O0", "-pg")
        result = self.tool("record", "--clock=coarse:200us", "./app")
        truths = dict(zip(("many", "brief", "nap", "rest"), map(int, result.stdout.split())))
        report = self.json("report")
        rows = {row["label"]: row for row in report["functions"]}
        self.assertEqual((report["tick_ns"], rows["leaf"]["calls"]), (200000, 4000000))
        self.assertLess((self.dir / "ftrace.data").stat().st_size, 0.1 * 4000000)
        for name in ("brief", "nap"):  # The true time at a tick would give brief() a sixth.
            self.assert_between(0.6 * truths[name], rows[name]["total_ns"], 1.6 * truths[name])
        self.assert_between(0.95 * 3e8, rows["rest"]["total_ns"], 1.05 * truths["rest"])

    def test_waits_rings_and_summaries(self):
        self.need_event("page-faults")
        self.build(PHASES, "-O0", "-pg")
        self.tool("record", "--clock=coarse", "--sched", "--summary", "./app")
        rows = {row["label"]: row for row in self.json("report")["functions"]}
        self.assert_between(0.9 * 3e8, rows["rest"]["blocked_ns"], rows["rest"]["total_ns"])
        self.assertLess(rows["brief"]["blocked_ns"], rows["nap"]["blocked_ns"] / 10)
        self.tool("record", "--clock=coarse", "--ring=1MB", "-t", "100ms", "./app")
        self.assertLessEqual({"main", "rest"}, set(self.calls()))

    def test_an_idle_program_costs_no_ticks(self):
        self.build("stepper.c", f"-I{ROOT}/include", "-pg")
        recorder = self.start("record", "--clock=coarse", "./app")
        recorder.stdin.write("m")
        recorder.stdin.flush()
        self.assertEqual(recorder.stdout.read(1), "m")

        def wakes():
            tasks = f"/proc/{recorder.pid}/task"
            return sum(int(re.search(r"\nvoluntary_ctxt_switches:\s*(\d+)",
                                     Path(f"{tasks}/{task}/status").read_text())[1])
                       for task in os.listdir(tasks) if int(task) != recorder.pid)

        def is_resting():
            before = wakes()
            self.run_command("sleep", "0.2")
            return wakes() == before
        self.wait_until(is_resting)

    def test_what_it_does_not_go_with(self):
        for options, message in ((["--count"], "reads no clock"), (["--adaptive"], "brief calls"),
                                 (["--clock=coarse:1us"], "from 20us"),
                                 (["--clock=mono:1ms"], "only coarse")):
            self.assertIn(message, self.refused("record", "--clock=coarse", *options, "true"))
        self.assertIn("met by chance", self.tool("record", "--clock=coarse", "-t", "1ms",
                                                 "true").stderr)


class Estimate(Case):
    def test_there_is_none_where_many_calls_read_strings(self):
        self.build("void key(const char *text) {} void bare(void) {} int main(int n, char **v) {"
                   'for (int i = 0; i < 1000; i++) i && n > 1 ? bare() : key("a"); }')
        self.tool("record", "-a", "./app")
        self.assertFalse(self.json("report").get("call_cost_ns"))
        self.tool("record", "-A", "key", "./app", "few")
        self.assertGreater(self.json("report")["call_cost_ns"], 0)
