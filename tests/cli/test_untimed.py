"""Calls whose return cannot be hooked are counted, and show no time."""

import json
import sqlite3
from contextlib import closing

from support import Case

SCRIPT = "$1 0 >main 100 >open#untimed < 400 >work 450 >open#untimed < 700 < 1000 <"
NAP_NS = 50_000_000


class Invented(Case):
    def setUp(self):
        super().setUp()
        self.fake(SCRIPT)

    def times(self, rows, name, key="label"):
        """Every time and share of time in the rows of one function."""
        return {value for row in rows if row[key] == name for column, value in row.items()
                if column.endswith(("_ns", "_percent")) and "calls" not in column}

    def test_report(self):
        rows = self.json("report", "-f", "all")["functions"]
        self.assertEqual(self.times(rows, "open"), {None})
        self.assertNotIn(None, self.times(rows, "work"))
        self.assertEqual(self.out("report", "--format=csv").splitlines()[1:],
                         ["main,app,1,1000,700,main", "work,app,1,300,300,work",
                          "open,app,2,,,open"])
        self.assertRegex(self.shown("report"), r"(?s)\n +- +- +2  open ~\n.*marked ~, were counted")
        self.assertEqual(self.times(self.json("report", "--by=trace")["traces"], "open",
                                    "function"), {None})

    def test_a_module_has_a_time_if_any_of_its_calls_has(self):
        self.fake("0 >main 10 >a#untimed < >b#untimed@lib < 30 <")
        rows = self.json("report", "--by=module")["modules"]
        self.assertEqual({row["module"]: row["total_ns"] for row in rows}, {"app": 30, "lib": None})

    def test_graph(self):
        def totals(*args, key="nodes"):
            return sorted(((row["label"], row["total_ns"])
                           for row in self.json("graph", *args)[key]), key=str)

        self.assertEqual(totals(), [("main", 1000), ("open", None), ("open", None), ("work", 300)])
        self.assertEqual({ns for _, ns in totals("--callers", "open")}, {None})
        self.assertEqual({ns for _, ns in totals("open", key="paths")}, {None})
        self.assertEqual(totals("work", key="paths"), [("main", 300), ("work", 300)])
        self.assertEqual(totals("--callers", "work"), [("main", 300), ("work", 300)])

    def test_gprof(self):
        result = self.json("gprof")
        self.assertEqual(self.times(result["functions"], "open"), {None})
        self.assertEqual(self.times(result["arcs"], "open", "callee"), {None})
        self.assertEqual(self.times(result["arcs"], "work", "callee"), {300})
        text = self.out("gprof", "-b")
        self.assertRegex(text, r"\n +0\.000001000 +2 +open ~\n")
        self.assertRegex(text, r"\n +1/2 +main \[1\]\n")
        self.assertRegex(text, r"\n\[3\] +2 +open \[3\]\n")
        self.assertNotIn("Each call is counted and timed", text)

    def test_replay(self):
        for options in ([], ["--no-merge"], ["--srcline"]):
            lines = self.out("replay", *options).splitlines()
            self.assertEqual({line.split("[")[0].strip() for line in lines if "open" in line}, {""})
            self.assertIn("0.300 us", lines[-2])

    def test_top_and_slowest(self):
        self.assertRegex(self.out("top", "-d", "ftrace.data"), r"\n +- +- +[\d,]+  open ~\n")
        result = self.tool("slowest", "open")
        self.assertEqual(result.stdout, "open: 0 calls\n")
        self.assertIn("cannot be timed", result.stderr)

    def test_exports(self):
        rows = map(json.loads, self.out("dump", "--format=jsonl").splitlines())
        self.assertEqual([(row["total_ns"], row["self_ns"]) for row in rows],
                         [(None, None), (None, None), (300, 300), (1000, 700)])
        self.tool("dump", "--format=sqlite", "-o", "calls.db")
        with closing(sqlite3.connect(self.dir / "calls.db")) as database:
            for table, times in (("functions", [None, 300, 1000]),
                                 ("calls", [None, None, 300, 1000])):
                rows = database.execute(f"SELECT total_ns FROM {table} ORDER BY 1")
                self.assertEqual([ns for ns, in rows], times)
        self.assertNotIn("total 0 ns", self.out("dump", "--graphviz"))
        page = self.out("html", "-o", "-")
        data = json.loads(page.split('type="application/json">')[1].split("</script>")[0])
        self.assertEqual([row["values"] for row in data["functions"] if row.get("untimed")],
                         [[2, None, None]])

    def test_diff_and_gate(self):
        (self.dir / "saved").write_text(self.out("report", "--format=json"))
        self.fake(SCRIPT.replace("1000 <", ">open#untimed < 2000 <"), "new")
        for old in ("ftrace.data", "saved"):
            rows = self.json("diff", old, "new")["functions"]
            self.assertEqual([(row["old_total_ns"], row["new_self_ns"], row["total_change_ns"])
                              for row in rows if row["function"] == "open"], [(None, None, None)])
            self.assertIn("not timed", self.refused("diff", old, "new", "--fail-on=total>5%@open"))
            self.tool("diff", old, "new", "--fail-on=calls>0@open", status=1)
            self.tool("diff", old, "new", "--fail-on=total>50%", status=1)
            self.tool("diff", old, "new", "--fail-on=total>150%")
        rows = self.json("diff", "--graph", "ftrace.data", "new")["nodes"]
        self.assertEqual({row["new_total_ns"] for row in rows if row["function"] == "open"}, {None})

    def test_merged_traces_keep_timed_and_untimed_calls_apart(self):
        self.fake(SCRIPT, "same")
        self.fake("0 >main >open 70 < <", "timed")
        rows = self.json("report", "timed", "ftrace.data", "same")["functions"]
        self.assertEqual([(row["calls"], row["total_ns"]) for row in rows
                          if row["function"] == "open"], [(1, 70), (4, None)])


class Recorded(Case):
    def rows(self):
        return {row["label"]: row for row in self.json("report")["functions"]}

    def test_a_slow_dlopen_is_its_callers_time(self):
        self.build("#include <unistd.h>\n__attribute__((constructor)) static void nap(void) "
                   f"{{ usleep({NAP_NS // 1000}); }}", "-shared", "-fPIC", output="libnap.so")
        self.build('#include <dlfcn.h>\nint main(void) { return !dlopen("./libnap.so", 2); }')
        for options in (["--summary"], []):
            self.tool("record", "--libcall", *options, "./app")
            rows = self.rows()
            self.assertEqual((rows["dlopen"]["calls"], rows["dlopen"]["total_ns"]), (1, None))
            self.assertGreaterEqual(rows["main"]["total_ns"], NAP_NS)
        events = json.loads(self.out("dump", "--chrome"))["traceEvents"]
        self.assertEqual([event["dur"] for event in events if event["name"] == "dlopen"], [0])

    def test_the_trigger_leaves_time_and_waits_with_the_caller(self):
        source = (f"#include <unistd.h>\nvoid nap(void) {{ usleep({NAP_NS // 1000}); }}\n"
                  "int main(void) { nap(); return 0; }")
        for flag in ("-pg", "-finstrument-functions"):
            self.build(source, flag)
            self.tool("record", "--sched", "-T", "nap@entry_only", "./app")
            rows = self.rows()
            self.assertEqual([rows["nap"][key] for key in ("calls", "self_ns", "blocked_ns")],
                             [1, None, None])
            self.assertGreaterEqual(rows["main"]["self_ns"], NAP_NS)
            self.assertEqual(rows["main"]["self_ns"], rows["main"]["total_ns"])
