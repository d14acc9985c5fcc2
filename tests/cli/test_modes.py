"""record --count, --sample and --adaptive, annotate and the crash report, on real programs."""

import os
import re
import shutil
from pathlib import Path

from support import BUILD, MACHINE, OTHER_PG, SANITIZED, SLOWDOWN, SOURCES, Case

FAST = "--sample=5000"

# From the programs' sources.
BUSY_ARCS = {("<spontaneous>", "main"): 1, ("main", "relay"): 10, ("relay", "light"): 10,
             ("main", "heavy"): 10, ("light", "spin"): 10, ("heavy", "spin"): 10}
CYCLES_ARCS = {("<spontaneous>", "main"): 1, ("main", "a"): 1, ("main", "fib"): 1,
               ("main", "other"): 1, ("a", "b"): 3, ("b", "a"): 3, ("b", "b"): 1, ("a", "c"): 4,
               ("b", "c"): 5, ("other", "b"): 1, ("other", "fib"): 1, ("fib", "fib"): 176 + 4}


class Recording(Case):
    def arcs(self, key="calls"):
        return {(arc["caller"], arc["callee"]): arc[key] for arc in self.json("gprof")["arcs"]}

    def counted_arcs(self):
        return {ends: calls for ends, calls in self.arcs().items() if calls}


class Counting(Recording):
    def test_arcs_are_those_of_a_full_trace(self):
        for source, way, expected in (("busy.c", "arcs", BUSY_ARCS), ("cycles.c", "", CYCLES_ARCS)):
            for flags in (["-O0", "-pg"], ["-O2", "-finstrument-functions"],
                          ["-O2" if way else "-O0", "-pg", OTHER_PG, "-no-pie"]):
                with self.subTest(source=source, flags=flags):
                    self.build(source, *flags)
                    sees_inlined = way and "-finstrument-functions" in flags
                    inlined = {("spin", "churn"): 100} if sees_inlined else {}
                    for mode in ([], ["--count"]):
                        self.tool("record", *mode, "./app", way)
                        self.assertEqual(self.arcs(), {**expected, **inlined})

    def test_tail_calls_in_a_stripped_program(self):
        self.build("#include <stdlib.h>\nvolatile int n;"
                   "__attribute__((noinline)) void leaf(void) { n++; }"
                   "__attribute__((noinline)) void middle(void) { n++; leaf(); }"
                   "int main(void) { for (int i = 0; i < 9; i++) middle(); exit(0); }",
                   "-O2", "-pg", "-s")
        self.tool("record", "./app")
        expected = self.arcs()  # The names are offsets, which the source does not give.
        self.assertEqual(sorted(expected.values()), [1, 9, 9])
        self.tool("record", "--count", "./app")
        self.assertEqual(self.arcs(), expected)

    def test_return_addresses_are_left_alone(self):
        self.build("void *where(void) { return __builtin_return_address(0); }"
                   "int main(void) { return (char *)where() - (char *)main > 99UL; }")
        self.tool("record", "--count", "./app")
        self.assertEqual(self.calls(), {"main": 1, "where": 1})

    def test_many_sites_threads_and_a_kill(self):
        calls = "".join(f"f{i % 50}();" for i in range(3000))
        self.build("#include <pthread.h>\n#include <signal.h>\n"
                   + "".join(f"void f{i}(void) {{}}" for i in range(50))
                   + f"void *work(void *x) {{ for (int i = 20; i--;) {{ {calls} }} return x; }}"
                   "int main(void) { pthread_t t[4]; for (int k = 0; k < 3; k++) {"
                   "for (int i = 0; i < 4; i++) pthread_create(t + i, 0, work, 0);"
                   "for (int i = 0; i < 4; i++) pthread_join(t[i], 0); } work(0); raise(9); }")
        self.tool("record", "--count", "./app", status=137)
        self.assertEqual(self.calls(), {"main": 1, "work": 13,
                                        **{f"f{i}": 13 * 20 * 60 for i in range(50)}})
        self.assertEqual(sorted(row["calls"] for row in self.json("report", "--task")["threads"]),
                         [60001] * 12 + [60002])

    def test_what_cannot_go_together(self):
        for options, words in ((["--count", "--adaptive"], "choose one"),
                               (["--sample", "-F", "main"], "when reading"),
                               (["--profile", "--waits"], "need timed calls"),
                               (["--count", "--sched"], "--sched needs times"),
                               (["--sample=999999999"], "perf_event_max_sample_rate"),
                               (["--sample-event=cpu-clok"], "did you mean"),
                               (["--sample-event=cpu-clock:pppp"], ":ppp"),
                               (["--sample-event=faults,cs"], "give one")):
            self.assertIn(words, self.refused("record", *options, "echo", "ran"))


class Sampling(Recording):
    def stacks(self, way, *flags):
        self.build("busy.c", "-g", "-O2", *flags)
        self.notes = self.tool("record", FAST, "./app", way).stderr
        return self.paths("-N", "[kernel]", weight="self")

    def assert_mostly(self, pattern, stacks, of="spin"):
        """Every sample in `of` has a stack like this."""
        found = [path for path in stacks if of in path]
        self.assertTrue(found, stacks)
        for path in found:
            self.assertRegex(path, pattern)

    def test_stacks_with_and_without_frame_pointers(self):
        for flags in (["-fomit-frame-pointer"], ["-fno-omit-frame-pointer", "-no-pie"], ["-pg"],
                      ["-static"]):
            with self.subTest(flags=flags):
                self.assert_mostly(r"^main;(relay;light|heavy);spin$",
                                   self.stacks("arcs", *flags))
                self.assertNotIn("not instrumented", self.notes)
                self.assert_mostly(r"^main;.*qsort.*;compare;spin", self.stacks("callback", *flags))

    def test_through_a_signal_and_the_vdso(self):
        self.assert_mostly(r"^main;.*raise.*;handler;spin", self.stacks("signal"))
        self.assert_mostly(r"^main;\w*clock_gettime", self.stacks("clock"),
                           of={"x86_64": "__vdso_", "aarch64": "__kernel_"}[MACHINE])
        self.assertIn("[vdso]", [row["module"] for row in self.json("report")["functions"]])

    def test_from_inside_a_plt(self):
        """GNU ld describes its PLT with a DWARF expression, and lld not at all."""
        self.build("void far(void) {}", "-O2", "-shared", "-fPIC", output="far.so")
        for linker in ("bfd", "lld"):
            with self.subTest(linker=linker):
                self.need(f"ld.{linker}")
                self.build("void far(void);\n__attribute__((noipa)) void loop(void) {"
                           " for (int i = 0; i < 100000000; i++) far(); }\n"
                           "int main(void) { loop(); return 0; }",
                           "-O2", f"-fuse-ld={linker}", "./far.so")
                self.tool("record", FAST, "./app")
                stacks = self.paths(weight="self")
                inside = sum(ns for path, ns in stacks.items() if path.startswith("main;loop"))
                self.assertGreater(inside, 0.95 * sum(stacks.values()), stacks)
                self.assertNotRegex(str(stacks), "loop;_(init|fini)")

    def test_threads_and_children(self):
        stacks = self.stacks("family")
        self.assert_mostly(r"(^|;)worker;spin|^main;.*compare;spin", stacks)
        self.assert_mostly(r"(^|;)worker;spin", stacks, of="worker;spin")
        self.assert_mostly(r"^main;.*qsort.*;compare", stacks, of="compare")
        self.assertIn("compare;spin", str(stacks))
        self.assertEqual(len({row["pid"] for row in self.json("report", "--task")["threads"]}), 2)

    def test_a_stack_too_deep_to_copy(self):
        self.assert_mostly("^main;(descend;){61}spin", self.stacks("deep", "-O0"))
        self.assert_mostly(r"^\[unknown callers\];descend;",
                           self.stacks("deep", "-fomit-frame-pointer"))
        self.assertIn("lack their outer calls", self.shown("report"))

    def test_counts_beside_times_that_come_from_stacks(self):
        self.build("busy.c", "-g", "-O2", "-pg")
        self.assertRegex(self.tool("record", "--profile", FAST, "./app", "arcs").stderr,
                         r"51 calls, [\d,]+ samples, 1 thread")
        self.assertEqual(self.counted_arcs(), BUSY_ARCS)

    def test_samples_during_an_exec_are_not_in_unknown_code(self):
        self.tool("record", FAST, "sh", "-c", "for i in $(seq 300); do /bin/true; done")
        self.assertNotIn("[unknown callers];[unknown];[kernel]", str(self.paths(weight="self")))

    def test_an_arcs_time_is_sampled_and_not_shared_out_by_count(self):
        # The work is set in CPU time, because a loop's speed can halve on a shared core.
        self.build("""#include <time.h>
            volatile int sink;
            void spin(int ms) {
                for (clock_t end = clock() + ms * (CLOCKS_PER_SEC / 1000); clock() < end;)
                    for (int i = 0; i < 20000 / SLOWDOWN; i++) sink++;
            }
            void light(void) { spin(2); }
            void heavy(void) { spin(18); }
            int main(void) { for (int i = 0; i < 40; i++) light(), heavy(); }""",
                   "-g", "-pg", f"-DSLOWDOWN={SLOWDOWN}")
        self.tool("record", "--profile", FAST, "./app")
        times = self.arcs("total_ns")
        light_ns, heavy_ns = times["light", "spin"], times["heavy", "spin"]
        # A light call is 10 periods long, so it is out by under a tenth, and in either direction.
        self.assertAlmostEqual(heavy_ns / light_ns, 9, delta=0.9)
        # Without privileges, the time that clock() spends in the kernel is not sampled.
        self.assertAlmostEqual(light_ns + heavy_ns, 800e6, delta=120e6)

    def test_the_tracer_is_taken_out(self):
        for flags, options in ((["-pg"], []), ([], ["-P", "."])):
            self.run_command("gcc", "-O2", *flags, SOURCES / "../../bench/calls.c", "-o", "app")
            self.tool("record", FAST, *options, "./app", "50000000")
            sampling = self.json("report")["sampling"]  # A hook is longer than these functions.
            self.assertGreater(sampling["tracer_samples"], sampling["samples"] / 4)
            self.assertNotIn("libftrace-c.so", self.out("info"))
            self.assertRegex(self.shown("report"), r"[\d.]+% of the samples were in the tracer")

    def test_code_in_no_known_function(self):
        self.stacks("arcs", "-s", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables", "-g0")
        self.assertEqual(self.json("report", "-s", "self")["functions"][0]["label"], "[app]")

    def test_another_event(self):
        self.build("busy.c", "-g", "-O2")
        self.tool("record", "--sample-event=page-faults:u", "./app", "touch")
        top = self.json("report", "-s", "page-faults:u")["functions"][0]
        self.assertEqual((top["label"], top["self_ns"]), ("touch", None))
        self.assertIn("Width is page-faults:u", self.out("flame", "-o", "-"))
        for view in (["gprof"], ["dump", "--graphviz"]):
            self.assertIn("is left out here", self.out(*view))

    def test_without_privileges(self):
        if os.geteuid() or SANITIZED:
            self.skipTest("only root can become another user, and the sanitisers object to it")
        if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
            self.skipTest("perf_event_paranoid forbids all sampling")
        for name in ("ftrace-c", "libftrace-c.so"):
            shutil.copy(BUILD / name, self.dir)
        self.dir.chmod(0o777)
        self.build("busy.c", "-O2", "-pg")
        self.run_command("./ftrace-c", "record", "--profile", "./app", "arcs", user=65534)
        self.assert_mostly("^main;.*spin", self.paths(weight="self"))
        self.assertEqual(self.calls()["spin"], 20)


class Annotating(Case):
    def setUp(self):
        super().setUp()
        self.build("busy.c", "-g", "-O2", "-pg")
        self.tool("record", "--profile", FAST, "./app", "arcs")

    def test_lines_instructions_and_inlined_code(self):
        spin, = self.json("annotate", "spin")["functions"]
        hot = (SOURCES / "busy.c").read_text().splitlines().index(
            "    for (int i = 0; i < 2000000; i++) // The hot line.") + 1
        self.assertIn(spin["lines"][0]["line"], (hot, hot + 1))
        self.assertEqual(spin["lines"][0]["inlined"], "churn")
        self.assertEqual(sum(it["samples"] for it in spin["instructions"]), spin["samples"])
        code = self.run_command("objdump", "--disassemble=spin", "--no-show-raw-insn", "app").stdout
        self.assertEqual([it["address"] for it in spin["instructions"]],
                         [int(address, 16) for address in re.findall(r"^ +(\w+):\t", code, re.M)])
        self.assertRegex(self.out("annotate", "spin"), r"sink \+= i; +\[inlined: churn\]")

    def test_call_sites(self):
        sites = self.json("annotate", "main")["functions"][0]["instructions"]
        self.assertEqual([it["calls"] for it in sites if it["calls"]],
                         [{"relay": 10}, {"heavy": 10}])
        self.assertLessEqual({"qsort", "mcount", "descend"},
                             {it["target"].lstrip("_") for it in sites})
        self.assertIn("<heavy>  # 10 calls of heavy", self.out("annotate", "main"))

    def test_another_build_is_refused(self):
        (self.dir / "app").rename(self.dir / "old")
        self.assertIn("--binary", self.refused("annotate", "spin"))
        self.build("busy.c", "-g", "-O1", "-pg")
        self.assertIn("build id", self.refused("annotate", "spin"))
        self.assertIn("churn", self.out("annotate", "spin", "--binary", "old"))
        self.tool("record", "./app")
        self.assertIn("--profile", self.refused("annotate", "main"))


class Adapting(Recording):
    SOURCE = """#include <unistd.h>
        #define KEEP __attribute__((noipa))
        volatile int sink;
        KEEP void tiny(void) { sink++; }
        KEEP void relay(void) { tiny(); }
        KEEP void rare(void) { usleep(1); sink++; }
        KEEP void moody(int i) { if (i % 500 == 0) usleep(200 * SLOWDOWN); sink++; }
        int main(void) {
            for (int i = 0; i < 300000; i++) { tiny(); relay(); moody(i); }
            rare();
        }"""

    def test_brief_functions_are_counted_and_others_timed(self):
        for flags in ("-pg", "-finstrument-functions"):
            with self.subTest(flags=flags):
                self.build(self.SOURCE, "-O2", flags, f"-DSLOWDOWN={SLOWDOWN}")
                self.tool("record", f"--adaptive={400 * SLOWDOWN}ns", "./app")
                self.assertEqual(self.arcs(), {
                    ("<spontaneous>", "main"): 1, ("main", "tiny"): 300000,
                    ("main", "relay"): 300000, ("relay", "tiny"): 300000,
                    ("main", "moody"): 300000, ("main", "rare"): 1})
                report = self.json("report")
                self.assertEqual({row["label"] for row in report["functions"]
                                  if row["untimed_calls"]}, {"tiny", "relay"})
                self.assertEqual(sum(row["self_ns"] for row in report["functions"]),
                                 report["total_ns"])
                self.assertIn("tiny ~", self.out("report"))
                self.assertIn("only counted", self.tool("replay", "-t", "1ms").stderr)

    def test_threads_that_start_late_and_callbacks(self):
        self.build("""#include <pthread.h>
            #include <stdio.h>
            #include <stdlib.h>
            int numbers[20000], orders;
            int order(const void *a, const void *b) { return orders++, 0; }
            void *sort(void *unused) { qsort(numbers, 20000, sizeof(int), order); return unused; }
            int main(void) {
                for (pthread_t thread, i = 0; i < 8; i++)
                    pthread_create(&thread, 0, sort, 0), pthread_join(thread, 0);
                printf("%d", orders);
            }""")
        expected = {("<spontaneous>", "main"): 1, ("<spontaneous>", "sort"): 8,
                    ("sort", "order"): int(self.run_command("./app").stdout)}
        self.assertNotIn("warning", self.tool("record", "--adaptive=2us", "./app").stderr)
        self.assertEqual(self.arcs(), expected)


class Crashing(Case):
    SOURCE = """#include <pthread.h>
        #include <unistd.h>
        volatile int ready;
        void step(void) {}
        void gone(void) { pthread_exit(0); }
        void idle(void) { ready = 1; pause(); }
        void *side(void *x) { x ? gone() : idle(); return x; }
        void fall(int n) { if (n) fall(n - 1); step(); *(volatile int *)0 = 1; }
        int main(void) { pthread_t t; pthread_create(&t, 0, side, &t); pthread_join(t, 0);
            pthread_create(&t, 0, side, 0); while (!ready) {} fall(99999); }"""

    def test_open_and_finished_calls_of_each_thread(self):
        self.build(self.SOURCE)
        said = self.tool("record", "./app", status=139).stderr
        self.assertRegex(said, r"SIGSEGV[^$]*fall \(100,000 deep\)  /\S+/app.c:8\n +main  \S+:9\n"
                               r"  Finished, latest first:\n +[\d.]+ .s  step  \S+app.c:4\n")
        self.assertIn(said[:said.rindex("ftrace-c: ")], self.out("info"))
        crash = self.json("info")["crash"]
        self.assertEqual([[call["function"] for call in thread["open"]]
                          for thread in crash["threads"]], [["fall", "main"], ["idle", "side"]])

    def test_modes_without_single_calls_name_the_signal(self):
        self.build(self.SOURCE)
        for mode in ("--count", "--summary"):
            self.assertIn("SIGSEGV. To see where, record with --ring",
                          self.tool("record", mode, "./app", status=139).stderr)

    def test_nothing_is_said_of_an_exit(self):
        self.build("#include <stdlib.h>\nint main(void) { exit(139); }")
        self.assertNotIn("Killed", self.tool("record", "./app", status=139).stderr)
        self.assertIsNone(self.json("info")["crash"])
