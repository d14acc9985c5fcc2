"""-T, --trace, --signal and ftrace.h."""

import json
import signal

from support import MACHINE, ROOT, Case

NEST = """
    #include <unistd.h>
    void c(void) {}
    void slow(void) { usleep(30000); }
    void b(void) { c(); slow(); }
    void a(void) { b(); }
    void stop(void) { c(); }
    int main(void) { a(); stop(); a(); return 3; }
"""
INCLUDE = f"-I{ROOT / 'include'}"


class Triggers(Case):
    def setUp(self):
        super().setUp()
        self.build(NEST)

    def recorded(self, *options):
        self.tool("record", "-d", "less", *options, "./app", status=3)
        return self.paths("-d", "less")

    def test_filters_are_the_same_when_recording_and_reading(self):
        self.tool("record", "./app", status=3)
        for options, expected in (
            ("-T a@depth=2", "main main;a main;a;b main;stop main;stop;c"),
            ("-D 2 -T a@depth=3", "main main;a main;a;b main;a;b;c main;a;b;slow main;stop"),
            ("-F stop -T a@depth=1", "stop stop;c"),
            ("-T b@filter,depth=1", "b"),
            ("-T a@notrace;stop@hide", "main main;c"),
            ("-T b@time=20ms", "main main;a main;a;b main;a;b;slow main;stop main;stop;c"),
            ("-t 10s -T stop@time=0ns", "main main;stop main;stop;c"),
        ):
            with self.subTest(options=options):
                self.assertEqual(set(self.paths(*options.split())), set(expected.split()))
                self.assertEqual(self.recorded(*options.split()), self.paths(*options.split()))

    def test_turning_on_keeps_the_path(self):
        self.assertEqual(self.recorded("--trace=off", "-T", "b@trace_on", "-T", "slow@traceoff"),
                         {"main;a;b": 2, "main;a;b;c": 2})
        replay = self.tool("replay", "-d", "less", "-f", "none")
        self.assertEqual(replay.stdout.splitlines()[:5], [
            "main() { /* began earlier */", "  a() { /* began earlier */", "    b() {",
            "      c();",
            "    } /* b */ /* ends later */"])
        self.assertIn("recording was off for part of the run", replay.stderr)
        self.assertLess(self.json("report", "-d", "less")["total_ns"], 30e6)

    def test_finish_is_for_good(self):
        self.assertEqual(self.recorded("-T", "stop@finish", "-T", "a@trace_on", "-D", "2"),
                         {"main": 1, "main;a": 1})

    def test_never_turned_on_is_said(self):
        self.assertIn("never turned on", self.tool("record", "--disable", "./app", status=3).stderr)

    def test_waits_and_counts_while_off_are_left_out(self):
        self.recorded("--sched", "-e", "page-faults", "-T", "b@trace_off", "-T", "stop@trace_on")
        rows = self.json("report", "-d", "less")["functions"]
        self.assertEqual(sum(row["blocked_ns"] for row in rows), 0)

    def test_entry_only_leaves_the_return_address_alone(self):
        self.build("void *where(void) { return __builtin_return_address(0); }\n"
                   "int main(void) { return (char *)where() - (char *)main > 99UL; }")
        # On AArch64 it has read the link before the hook.
        self.tool("record", "./app", status=int(MACHINE == "x86_64"))
        self.tool("record", "-T", "where@entry_only", "./app")
        self.assertEqual(self.paths(), {"main": 1, "main;where": 1})

    def test_backtrace_and_color(self):
        self.tool("record", "./app", status=3)
        self.assertEqual(
            self.out("replay", "-f", "none", "-T", "slow@filter,backtrace").splitlines()[:4],
            ["/* caller 3: main */", "/* caller 2: a */", "/* caller 1: b */", "slow();"])
        self.assertIn("\033[34mstop\033[0m()",
                      self.out("live", "--color=yes", "-T", "stop@color=blue", "sh", "-c",
                               "./app;:"))

    def test_bad_triggers(self):
        self.tool("record", "./app", status=3)
        for text, message in (("a", "write it as"), ("a@dept=1", "depth"),
                              ("a@depth", "needs a value"),
                              ("a@color=pink", "magenta"), ("a@snapshot", "record")):
            self.assertIn(message, self.refused("replay", "-T", text))
        for text, message in (("SIGKILL@finish", "no signal"), ("USR1@hide", "trace_on")):
            self.assertIn(message, self.refused("record", "--signal", text, "./app"))
        self.assertIn("counts every call", self.refused("record", "--count", "--disable", "./app"))

    def test_a_signal_to_record_does_not_reach_the_program(self):
        self.build("""
            #include <stdio.h>
            #include <signal.h>
            void handle(void) {}
            int main(void) {
                signal(SIGUSR1, SIG_DFL);
                for (setbuf(stdout, 0); putchar('.') && getchar() != EOF;) handle();
                return 5;
            }""")
        process = self.start("record", "--trace=off", "--signal", "SIGUSR1@trace_on", "./app")
        process.stdout.read(1)
        process.send_signal(signal.SIGUSR1)
        self.wait_until(lambda: "recording: on" in self.out("ctl", "status"))
        process.stdin.write("xx")
        process.stdin.close()
        self.wait_until(lambda: process.send_signal(signal.SIGUSR1) or process.poll() is not None)
        self.assertEqual((process.returncode, self.calls()["handle"]), (5, 2))

    def test_signals(self):
        self.build("""
            #include <stdio.h>
            #include <signal.h>
            #include <unistd.h>
            void handle(void) {}
            void serve(int c) { if (c == '!') raise(SIGUSR2); else handle(); }
            int main(void) {
                for (char c; read(0, &c, 1) == 1 && write(1, (serve(c), &c), 1) == 1;) {}
                return 5;
            }""")
        process = self.start("record", "--trace=off", "--signal", "SIGUSR1@trace_on",
                             "--signal", "usr2@finish", "./app")

        def exchange(text):
            process.stdin.write(text)
            process.stdin.flush()
            self.assertEqual(process.stdout.read(len(text)), text)

        def is_on():
            exchange("x")
            return "main;serve;handle" in self.paths()

        exchange("off")
        process.send_signal(signal.SIGUSR1)
        self.wait_until(is_on)
        exchange("!")
        self.assertIn("the trace is complete", process.stderr.readline())
        before = self.paths()
        self.assertTrue(self.json("report")["complete"])
        exchange("later")
        process.stdin.close()
        self.assertEqual(process.wait(), 5)
        self.assertEqual(self.paths(), before)


class Api(Case):
    SPANS = """\
spans() {
  round 0() {
    work();
    depth(0);
  } /* round 0 */
  round 1() {
    work();
    depth(-1);
  } /* round 1 */
  half\\x0a\\x1bway();
  load(0.25);
  forgetful() {
    never ended() {
      work();
    } /* never ended */END
  } /* forgetful */
  ended inside() {
    closer() {
      work();
    } /* closer */ /* ends later */
  } /* ended inside */
  closer() { /* began earlier */
    work();
  } /* closer */
} /* spans */
"""

    def test_spans_marks_and_values(self):
        for cc, *flags in (["gcc", "-pg", "-std=c99"], ["clang", "-pg", "-no-pie", "-fno-pic"],
                           ["g++", "-finstrument-functions"]):
            with self.subTest(cc=cc):
                self.build("told.c", INCLUDE, "-Wall", "-Wextra", "-Wpedantic", "-Werror", *flags,
                           cc=cc)
                self.assertEqual(self.run_command("./app").stdout, "done\n")
                self.tool("record", "./app")
                self.assertEqual(self.out("replay", "-f", "none", "-F", "spans"),
                                 self.SPANS.replace(
                    "END", "" if "-pg" in flags else " /* left without returning */"))
        events = json.loads(self.out("dump", "--format=chrome"))["traceEvents"]
        self.assertEqual([(it["name"], it["args"]["count"]) for it in events if it["ph"] == "C"],
                         [("depth", 0), ("depth", -1), ("load", 0.25)])

    def test_a_span_is_filtered_like_a_function(self):
        self.build("told.c", INCLUDE, "-pg")
        self.tool("record", "-F", "round 1", "./app")
        self.assertEqual(self.paths(), {"round 1": 1, "round 1;work": 1, "round 1;depth": 1})

    def test_spans_need_no_hooks(self):
        self.build("told.c", INCLUDE, "-O2")
        self.tool("record", "./app")
        self.assertEqual(self.paths()["round 1;depth"], 1)
        self.build("told.c", INCLUDE, "-O2", "-DFTRACE_DISABLE")
        self.assertIn("no calls were recorded", self.tool("record", "./app").stderr)

    def test_a_span_that_began_while_off_keeps_its_callers(self):
        source = """#include <ftrace-c/ftrace.h>
            void leaf(void) {}
            void serve(int on) { FTRACE_SPAN("request"); if (on) ftrace_start(); leaf(); }
            void dive(int n) { if (n) dive(n - 1); else serve(1); }
            int main(void) { serve(0); dive(DEPTH); leaf(); }"""
        for hooks, depth in (("-pg", 0), ("-pg", 20), ("-finstrument-functions", 0)):
            self.build(source, INCLUDE, hooks, f"-DDEPTH={depth}")
            self.tool("record", "--trace=off", "./app")
            self.assertEqual(self.paths(), {
                "main;" + "dive;" * (depth + 1) + "serve;request;leaf": 1, "main;leaf": 1})

    def test_start_and_stop_reach_all_threads(self):
        self.build("told.c", INCLUDE, "-pg")
        for options, outer in (([], {"main": 1, "main;pauses": 1}), (["--trace=off"], {})):
            self.tool("record", *options, "./app", "pauses")
            self.assertEqual(self.paths(), {**outer, "main;pauses;in_thread": 1, "worker": 1,
                                            "worker;work": 20000})
        self.assertIn("did nothing", self.tool("record", "--count", "./app", "pauses").stderr)
