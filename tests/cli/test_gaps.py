"""What a trace lacks or distorts: in JSON, in the gate, and on standard error."""

import json
import os
import signal

from support import Case

CALLS = "0 >main 10 >parse 30 < 100 <"
CLEARED = ("'./p' was not traced: an exec cleared the environment; pass on LD_PRELOAD and "
           "FTRACE_C_SESSION, or record it directly")
STRIPPED = ("'libz.so' is stripped, so functions show as libz.so+0xOFFSET; keep its symbols, or "
            "install its debug file")


def note(text, sign=""):
    return f' "{sign}{text.replace(" ", "_")} '


class Gate(Case):
    def save(self, name, **changes):
        """Saves a trace's report. A change to None removes a member."""
        report = {**self.json("report", "-d", name), **changes}
        gone = [key for key, value in changes.items() if value is None]
        (self.dir / "saved").write_text(
            json.dumps({key: value for key, value in report.items() if key not in gone}))

    def judge(self, old, new, rule):
        return self.tool("diff", old, new, "--fail-on", rule, status=None).returncode

    def test_a_gap_makes_a_trace_incomplete(self):
        self.fake(CALLS, "whole")
        for words, complete in ((note(STRIPPED), True), (note(STRIPPED, "?"), True),
                                (note(CLEARED), True), (note(CLEARED, "?"), False),
                                (note("a process is missing", "!") + note(STRIPPED), False)):
            with self.subTest(words):
                self.fake(CALLS + words, "t")
                for view in (["report"], ["graph"], ["gprof"], ["slowest", "parse"], ["info"],
                             ["report", "-d", "whole"]):
                    self.assertIs(self.json(*view, "-d", "t")["complete"], complete, view)
                self.assertIs(self.json("diff", "whole", "t")["new"]["complete"], complete)
                self.save("t")
                for sides in (("whole", "t"), ("t", "whole"), ("saved", "whole")):
                    self.assertEqual(self.judge(*sides, "calls>10%"), 0 if complete else 2)

    def test_the_refusal_names_the_gap(self):
        self.fake(CALLS + note("a process is missing", "!") + note(STRIPPED), "t")
        self.assertIn("'t', which is incomplete; a process is missing",
                      self.refused("diff", "t", "t", "--fail-on", "calls>1"))

    def test_a_report_that_the_first_release_saved(self):
        self.fake(CALLS, "t")
        for text, status in ((CLEARED, 2), (STRIPPED, 0)):
            self.save("t", paused_ns=None, notes=[text])
            self.assertEqual(self.judge("saved", "t", "calls>1"), status)

    def test_times_must_be_taken_alike(self):
        self.fake("$40 " + CALLS, "full")
        for words, status in (("$40 /16", 0), ("$40 %faults", 0), ("%cycles", 2), ("$40 /4", 2),
                              ("/3 ?>main:1 ?main>parse:1", 2)):
            with self.subTest(words):
                self.fake(f"{words} {CALLS}", "t")
                self.save("t")
                for other in ("t", "saved"):
                    self.assertEqual(self.judge(other, "full", "total>10%@main"), status)
                    self.assertEqual(self.judge(other, "t", "total>10%@main"), 0)
                    self.assertEqual(self.judge(other, "full", "calls>10%"), 0)

    def test_calls_that_were_only_counted_have_no_time_to_judge(self):
        self.fake(f"/4 {CALLS} ?main>parse:9", "t")
        self.save("t")
        for rule, status in (("calls>1%", 0), ("total>1%@main", 0), ("total>1%@parse", 2),
                             ("total>1%", 2), ("self>1%@main", 2)):
            for side in ("t", "saved"):
                self.assertEqual(self.judge(side, side, rule), status, rule)

    def test_self_times_need_the_same_filters(self):
        self.fake(CALLS, "t")
        self.save("t")
        gate = ["diff", "saved", "t", "-N", "parse", "--fail-on"]
        self.assertIn("filtered differently", self.refused(*gate, "self>1%@main"))
        self.tool(*gate, "total>1%@main")


class Warnings(Case):
    def test_one_line_and_the_rest_in_info(self):
        self.fake(CALLS + note(STRIPPED) + note(CLEARED, "!") + note("a third"))
        for command in (["report"], ["replay"], ["replay", "--follow"], ["graph"], ["gprof"],
                        ["slowest", "parse"], ["dump", "--chrome"], ["flame", "-o", "x"],
                        ["html", "-o", "x", "--no-source"]):
            lines = [it for it in self.tool(*command).stderr.splitlines() if "warning" in it]
            self.assertEqual(lines, ["ftrace-c: warning: './p' was not traced: an exec cleared the "
                                     "environment (and 2 more); see 'ftrace-c info'"], command)
        self.assertEqual(self.tool("diff", "ftrace.data", "ftrace.data").stderr.count("\n"), 2)
        self.assertIn(STRIPPED, self.out("info"))
        self.assertEqual(len(self.json("report")["notes"]), 3)

    def test_a_short_note_is_whole_and_a_long_one_is_cut(self):
        self.fake(CALLS + note("it is short; do this"))
        self.assertEqual(self.tool("report").stderr, "ftrace-c: warning: it is short; do this\n")
        self.fake(CALLS + note("long " * 99))
        self.assertLess(len(self.tool("report").stderr), 130)


class Pauses(Case):
    WAITER = "0 >join 60000000 <"
    WORKER = " @2 100 >work 200 ~50000000 >leaf < 59000000 <"

    def test_a_waiting_thread_gets_a_note(self):
        self.fake(self.WAITER + self.WORKER)
        for command in (["report"], ["graph"], ["replay"], ["replay", "--follow"]):
            self.assertIn("paused threads for 50.000 ms", self.tool(*command).stderr)
        for view in ("report", "info"):
            self.assertEqual(self.json(view)["paused_ns"], 50000000)
        self.assertIs(self.json("report")["complete"], True)
        for function, paused_ns in (("join", 50000000), ("work", 0)):
            call, = self.json("slowest", function)["slowest"]
            self.assertEqual(call["others_paused_ns"], paused_ns)
            self.assertEqual("held other threads" in self.out("slowest", function), paused_ns > 0)

    def test_no_note_where_it_cannot_matter(self):
        for script in (self.WORKER, self.WAITER + self.WORKER.replace("~50000000", "~500"),
                       "0 >join 9000000000 <" + self.WORKER):
            self.fake(script)
            self.assertEqual(self.tool("report").stderr, "")

    def test_a_thread_that_starts_while_the_recorder_is_stopped(self):
        self.build("#include <pthread.h>\n#include <unistd.h>\n"
                   "void *work(void *it) { return it; }\n"
                   "int main(void) { pthread_t thread; char go;\n"
                   '  write(1, "\\n", 1); read(0, &go, 1); pthread_create(&thread, 0, work, 0);\n'
                   '  usleep(500000); write(1, "\\n", 1); pthread_join(thread, 0); }')
        for options in ([], ["--summary"]):
            recorder = self.start("record", *options, "./app")
            recorder.stdout.readline()
            recorder.send_signal(signal.SIGSTOP)
            os.waitpid(recorder.pid, os.WUNTRACED)
            print(file=recorder.stdin, flush=True)
            recorder.stdout.readline()
            recorder.send_signal(signal.SIGCONT)
            self.assertEqual(recorder.wait(), 0)
            report = self.json("report")
            self.assertGreater(report["paused_ns"], 100000000, options)
            self.assertIn("paused threads for", "".join(report["notes"]))
