"""Views of a trace whose clock was coarse: sums are estimates, and short calls have no time."""

import json
import math
import re
import sqlite3
from contextlib import closing

from support import Case

TICK_NS = 1000
# No tick falls in `tiny` or `dot`, one in the second `brief`, and nine in `slow`.
SCRIPT = (f":{TICK_NS} 0 >main >brief >tiny < >tiny >dot < < < >brief 1000 < >slow >tiny < "
          "10000 >tiny < < >dot < <")
NESTING = [("main", 0), ("brief", 1), ("tiny", 2), ("tiny", 2), ("dot", 3), ("brief", 1),
           ("slow", 1), ("tiny", 2), ("tiny", 2), ("dot", 1)]
NOTE = "ticks every 1.000 us"


def error_ns(ns, tick_ns=TICK_NS):
    return int(1.96 * math.sqrt(ns * tick_ns)) if ns else 3 * tick_ns


class Coarse(Case):
    def setUp(self):
        super().setUp()
        self.fake(SCRIPT)

    def rows(self, *args, key="functions"):
        return {row["label"]: row for row in self.json(*args)[key]}

    def test_sums_have_errors(self):
        for view, key in (("report", "functions"), ("graph", "nodes"), ("gprof", "functions")):
            rows = self.rows(view, key=key)
            for name, ns in (("slow", 9000), ("brief", 1000), ("tiny", 0)):
                self.assertEqual((rows[name]["self_ns"], rows[name]["self_error_ns"]),
                                 (ns, error_ns(ns)), view)
            self.assertEqual(self.json(view)["tick_ns"], TICK_NS)
            self.assertIn(NOTE, self.shown(view))
        self.assertIn("Self error", self.out("report"))
        self.assertIn("self_error_ns", self.out("report", "--format=csv"))
        self.assertNotRegex(self.out("gprof"), "counted and timed|each call is timed")
        self.assertRegex(self.out("top"), rf"(?s){NOTE}.*Error")
        self.assertRegex(self.out("flame", "-o", "-"), rf"(?s)(?=.*{NOTE}).*\u00b1")

    def test_an_untimed_call_has_no_error(self):
        self.fake(":1000 0 >main >open#untimed < 5000 <")
        for view, key in (("report", "functions"), ("graph", "nodes"), ("gprof", "functions")):
            self.assertIsNone(self.rows(view, key=key)["open"]["self_error_ns"], view)

    def test_info(self):
        self.assertRegex(self.out("info"), r"tick: +1.000 us")
        self.assertEqual(self.json("info")["tick_ns"], TICK_NS)

    def test_figures_on_single_calls(self):
        rows = self.rows("report", "-f", "all")
        for key in ("min_ns", "max_ns", "p50_ns", "p99_ns", "self_max_ns", "avg_ns"):
            self.assertEqual((rows["brief"][key], rows["slow"][key]), (None, 9000), key)
        self.assertIsNone(rows["brief"]["stddev_ns"])
        self.fake(":1000 0 >main" + "".join(f" >f < >f {i}000 <" for i in range(1, 5)) + " <")
        row = self.rows("report", "-f", "avg,max")["f"]
        self.assertEqual((row["avg_ns"], row["max_ns"]), (500, None))

    def test_replay(self):
        for options in ((), ("--no-comment",), ("-f", "duration,delta")):
            result = self.tool("replay", *options)
            self.assertEqual(set(re.findall(r"[\d.]+ us", result.stdout)),
                             {"9.000 us", "10.000 us"})
            self.assertIn(NOTE, result.stderr)
        self.assertIn("all calls were filtered out", self.tool("replay", "-t", "1s").stderr)

    def test_replay_keeps_each_threads_order(self):
        def names(*options):
            return re.findall(r"(\w+)\(\)", self.out("replay", *options))

        self.fake(":1000 0 >a >b < 1000 >c < | >d < | 2000 >e < < @2 0 >p 1000 >q < >r < 2000 <")
        self.assertRegex("".join(names()), "^(abp|pab)(cdqr|qrcd)e$")
        self.assertEqual(names("--tid=101", "-r", "1us~1us"), list("acd"))

    def test_slowest(self):
        self.fake(":1000 0 >f < >f >g 1000 < < >f >g 2000 < >h 9000 < < >f <")
        found = self.json("slowest", "f")
        self.assertEqual([call["duration_ns"] for call in found["slowest"]],
                         [8000, None, None, None])
        self.assertEqual((found["min_ns"], found["p50_ns"], found["max_ns"]), (None, None, 8000))
        self.assertEqual([part["label"] for part in found["slowest"][0]["longer"]], ["h"])
        self.assertEqual([tuple(bar.values()) for bar in found["histogram"]],
                         [(0, 2048, 3), (2048, 4096, 0), (4096, 8192, 1)])
        self.assertRegex(self.out("slowest", "f"), r"(?s)min <2 ticks.*#2  <2 ticks")
        self.assertIn(NOTE, self.tool("slowest", "f").stderr)

    def test_tables_of_calls(self):
        calls = [json.loads(line) for line in self.out("dump", "--format=jsonl").splitlines()]
        timed = [("slow", 9000), ("main", 10000)]
        self.assertEqual([(it["function"], it["total_ns"]) for it in calls
                          if it["total_ns"] is not None], timed)
        self.assertEqual({it["tick_ns"] for it in calls}, {TICK_NS})
        self.tool("dump", "--format=sqlite", "-o", "db")
        with closing(sqlite3.connect(self.dir / "db")) as db:
            self.assertEqual(db.execute(
                "SELECT name, c.total_ns FROM calls c JOIN functions f ON f.id = function_id "
                "WHERE c.total_ns IS NOT NULL ORDER BY 2").fetchall(), timed)
            self.assertIn(NOTE, db.execute("SELECT text FROM notes").fetchone()[0])

    def test_times_alone_give_order_and_nesting(self):
        found = json.loads(self.out("dump", "--chrome"))
        calls = sorted((round(it["ts"] * 1000), round((it["ts"] + it["dur"]) * 1000), it["name"],
                        it.get("args", {}).get("remark"))
                       for it in found["traceEvents"] if it["ph"] == "X")
        self.assertEqual(len({ns for call in calls for ns in call[:2]}), 2 * len(NESTING))
        self.assertEqual([(name, sum(it[0] < start and end < it[1] for it in calls))
                          for start, end, name, _ in calls], NESTING)
        self.assertEqual([name for _, _, name, remark in calls if remark != "not measured"],
                         ["main", "slow"])
        self.assertEqual(found["otherData"]["tick_ns"], TICK_NS)
        self.tool("dump", "--format=perfetto", "-o", "out")
        written = (self.dir / "out").read_bytes()
        self.assertEqual(written.count(b"not measured"), len(NESTING) - 2)
        self.assertIn(NOTE.encode(), written)

    def test_page(self):
        self.tool("html")
        text = (self.dir / "trace.html").read_text()
        data = json.loads(text.split('type="application/json">')[1].split("</script>")[0])
        slices = sorted(data["threads"][0]["items"], key=lambda it: it[2])
        self.assertEqual([it[1] for it in slices], [depth for _, depth in NESTING])
        self.assertEqual({it[4] for it in slices}, {0})
        self.assertEqual([it[5] for it in slices if it[5] is not None], [0, 9000])
        self.assertEqual((data["tick"], data["errorOfNothing"]), (TICK_NS, error_ns(0)))

    def test_filters_by_length_warn(self):
        self.assertIn("-t keeps or drops by chance", self.tool("report", "-t", "9us").stderr)
        self.assertIn("by chance", self.tool("report", "-T", "slow@time=1us").stderr)
        self.assertEqual(self.warnings("report", "-t", "10us"), "")

    def test_gate(self):
        for name, tick, ns in (("old", 1000, 100_000), ("near", 1000, 130_000),
                               ("far", 1000, 150_000), ("exact", 0, 100_000)):
            self.fake(f":{tick} 0 >main {ns} <", name)
        (self.dir / "saved").write_text(self.out("report", "-d", "old", "--format=json"))
        for old in ("old", "saved"):  # The changes' errors are 29.7 and 31.0 us.
            self.tool("diff", old, "near", "--fail-on", "total>10%")
            self.tool("diff", old, "far", "--fail-on", "total>10%", status=1)
            self.tool("diff", old, "far", "--fail-on", "total>20us")
            self.tool("diff", old, "exact", "--fail-on", "calls>0")
            self.assertIn("has a coarse clock",
                          self.refused("diff", old, "exact", "--fail-on", "total>10%"))
        self.assertEqual(self.json("diff", "old", "far")["functions"][0]["total_change_error_ns"],
                         int(math.hypot(error_ns(100_000), error_ns(150_000))))

    def test_several_traces(self):
        self.fake(":4000 0 >slow 8000 <", "slower")
        self.fake("0 >slow 8000 <", "exact")
        for first, second in (("ftrace.data", "slower"), ("slower", "ftrace.data")):
            row = self.rows("report", "-d", first, "-d", second)["slow"]
            self.assertEqual(row["self_error_ns"], error_ns(17000, 4000))
        self.assertIn("coarse clock", self.refused("report", "-d", "exact", "-d", "slower"))
