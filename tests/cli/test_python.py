"""The Python package, and through it the C library."""

import importlib
import json
import os
import sys
import tracemalloc
import warnings

from support import BUILD, HOSTILE, ROOT, Case

PACKAGES = BUILD / "python3/dist-packages"
ARROW_PYTHON = ROOT / "build/arrow/bin/python3"  # tests/run installs it.
TRACE = "%faults 0 >main 10 >load (7 20 >read 25 =0:3 < 30 < 40 >load (8 45 < 50 < @2 5 >work 9 <"


class WithPackage(Case):
    def setUp(self):
        super().setUp()
        sys.path.insert(0, str(PACKAGES))
        self.addCleanup(sys.path.remove, str(PACKAGES))
        self.package = importlib.import_module("ftrace_c")

    def open(self, name="ftrace.data"):
        return self.package.open(self.dir / name)


class Tables(WithPackage):
    def test_calls(self):
        self.fake(TRACE)
        with self.open() as trace:
            calls = sorted(trace.calls(), key=lambda call: call.id)
        self.assertEqual(
            [(it.function, it.tid, it.depth, it.start_ns, it.duration_ns, it.self_ns, it.arguments,
              it.parent_id, it["faults_total"]) for it in calls],
            [("main", 101, 0, 0, 50, 25, [], None, 3), ("load", 101, 1, 10, 20, 15, [7], 1, 3),
             ("read", 101, 2, 20, 5, 5, [], 2, 3), ("load", 101, 1, 40, 5, 5, [8], 1, 0),
             ("work", 102, 0, 5, 4, 4, [], None, 0)])
        self.assertEqual(calls[1].arguments["n"], 7)

    def test_sums_are_those_of_the_commands(self):
        self.fake(TRACE)
        keys = ("function", "calls", "total_ns", "self_ns", "faults_self")
        for words in ([], ["-F", "load"], ["-N", "read", "-t", "5ns"], ["--by-arg", "load@n"]):
            self.assertEqual(
                [[row[key] for key in keys] for row in self.open().report(*words)],
                [[row["label"], *(row[key] for key in keys[1:])]
                 for row in self.json("report", *words)["functions"]], words)
        self.assertEqual({(it.caller, it.callee): it.calls for it in self.open().arcs()}, {
            (None, "main"): 1, ("main", "load"): 2, ("load", "read"): 1, (None, "work"): 1})

    def test_filters_by_name(self):
        self.fake(TRACE)
        calls = self.open().calls(filter=["load", "work"], depth=1, time_filter="5ns")
        self.assertEqual([call.function for call in calls], ["load", "load"])

    def test_what_the_trace_says_of_itself(self):
        self.fake(TRACE)
        trace = self.open()
        self.assertEqual((trace.info().calls, trace.info().duration_ns, trace.info().complete),
                         (5, 50, 1))
        self.assertEqual([(it.tid, it.calls) for it in trace.threads()], [(101, 4), (102, 1)])
        self.assertIn(("load", "app", "/fake/src/l.c"),
                      [(it.function, it.module, it.file) for it in trace.functions()])

    def test_waits(self):
        self.fake("0 >main >take 100 w0:lock:90:2:put:5 < < @2 0 >put 95 <")
        wait, = self.open().waits()
        self.assertEqual((wait.kind, wait.object, wait.waiter, wait.waker, wait.wait_ns),
                         ("mutex", "lock", "take", "put", 90))

    def test_values_have_types(self):
        calls = self.package.open(ROOT / "tests/formats/1/values.data").calls("-F", "paint|move")
        paint, move = calls
        self.assertEqual((paint.arguments, paint.result), (["wall", 1, 1.25], [2.5]))
        self.assertEqual(paint.arguments.texts[1], "BLUE")
        self.assertEqual((move.arguments, move.result), ([1, -2, 10], [11, -12]))

    def test_what_was_not_measured_is_none(self):
        self.fake("/1 ?>a:4")
        row, = self.open().report()
        self.assertEqual((row.calls, row.total_ns), (4, None))
        with self.assertRaisesRegex(self.package.Error, "no single calls"):
            self.open().calls()

    def test_a_loss_is_said(self):
        self.fake(TRACE)
        whole = (self.dir / "ftrace.data").read_bytes()
        (self.dir / "ftrace.data").write_bytes(whole[:-8])
        with self.assertWarns(self.package.TraceWarning):
            self.assertEqual(self.open().info().complete, 0)

    def test_errors_name_the_cause(self):
        self.fake(TRACE)
        (self.dir / "text").write_text("no trace, though long enough for a header" * 9)
        for name, cause in (("absent", "No such file"), ("text", "not a")):
            with self.assertRaisesRegex(self.package.Error, cause):
                self.open(name)
        with self.assertRaisesRegex(self.package.Error, "--depth"):
            self.open().calls(depth="deep")
        self.assertRaises(ValueError, self.open, "ftrace.data\0more")
        self.assertRaises(ValueError, self.open().calls, filter="load\0more")
        self.assertEqual([call.function for call in self.open().calls(filter=b"read")], ["read"])

    def test_names_are_text(self):
        self.record_hostile()
        self.assertEqual({row.function for row in self.open().report()},
                         {*HOSTILE.values(), "all", "main"})

    def test_no_descriptor_is_left(self):
        self.fake(TRACE)
        before = os.listdir("/proc/self/fd")
        with self.open() as trace:
            next(iter(trace.calls()))
            trace.report().__arrow_c_stream__()
        self.assertEqual(os.listdir("/proc/self/fd"), before)

    def test_iterating_takes_constant_memory(self):
        self.build("""
            #include <stdlib.h>
            void f(void) {}
            int main(int argc, char **argv) { for (int i = atoi(argv[1]); i--;) f(); }""")
        peaks = []
        for count in (100_000, 400_000):
            self.tool("record", "./app", count)
            tracemalloc.start()
            self.assertEqual(sum(1 for _ in self.open().calls()), count + 1)
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
        self.assertLess(peaks[1], 1.5 * peaks[0])

    def test_every_stored_trace_has_every_table_or_a_reason(self):
        for path in sorted((ROOT / "tests/formats").glob("*/*.data")):
            with self.subTest(path.name), warnings.catch_warnings():
                warnings.simplefilter("ignore", self.package.TraceWarning)
                trace = self.package.open(path)
                self.assertEqual({it.function: it.total_ns for it in trace.report()},
                                 {it["label"]: it["total_ns"]
                                  for it in self.json("report", "-d", path)["functions"]})
                if self.tool("replay", "-d", path, status=None).returncode:
                    self.assertRaises(self.package.Error, trace.calls)
                else:
                    self.assertTrue(list(trace.calls()) and list(trace.events()))


class Arrow(Case):
    def evaluate(self, expression):
        if not ARROW_PYTHON.exists():
            self.skipTest("pyarrow is not installed; tests/run does that with micromamba")
        self.fake(TRACE)
        program = ("import json, duckdb, ftrace_c, pyarrow; trace = ftrace_c.open(); "
                   f"calls = trace.calls(); print(json.dumps({expression}))")
        return json.loads(self.run_command(ARROW_PYTHON, "-B", "-c", program,
                                           env={"PYTHONPATH": str(PACKAGES)}).stdout)

    def test_pyarrow(self):
        problems, rows = self.evaluate("[(table := pyarrow.table(calls)).validate(full=True), "
                                       "table.sort_by('id').to_pylist()]")
        self.assertIsNone(problems)
        self.assertEqual([(it["function"], it["duration_ns"], it["parent_id"]) for it in rows],
                         [("main", 50, None), ("load", 20, 1), ("read", 5, 2), ("load", 5, 1),
                          ("work", 4, None)])
        self.assertEqual(rows[1]["arguments"],
                         [{"name": "n", "integer": 7, "real": None, "text": None}])

    def test_sums(self):
        self.assertEqual(self.evaluate("pyarrow.table(trace.report()).to_pydict()['calls']"),
                         [1, 2, 1, 1])

    def test_duckdb(self):
        self.assertEqual(self.evaluate(
            "duckdb.sql('select function, sum(self_ns)::int from calls group by 1 order by 1')"
            ".fetchall()"), [["load", 20], ["main", 25], ["read", 5], ["work", 4]])
