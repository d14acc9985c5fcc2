"""Counters and thread states in every view, on invented traces."""

from collections import Counter

import model
from support import Case

SCRIPT = """%cycles %instructions % 0 >main =0:100 =1:50 10 >load 20 _500 =0:300 =1:450 530 <
            >spin 600 &100 =0:1300 =1:700 800 < 900 <"""
KEYS = ("faults_self", "faults_total", "cpu_ns", "blocked_ns", "preempted_ns", "blocked_total_ns")


class Views(Case):
    def setUp(self):
        super().setUp()
        self.fake(SCRIPT)

    def column(self, key, *options):
        return {row["function"]: row[key] for row in self.json("report", *options)["functions"]}

    def test_against_the_model(self):
        for seed, script, options, threads in model.random_cases(150, with_counters=True):
            with self.subTest(seed=seed, options=options):
                self.fake(script)
                expected = model.counts(threads)
                self.assertEqual({row["function"]: [row[key] for key in KEYS]
                                  for row in self.json("report", *options)["functions"]},
                                 {name: [expected[name][key] for key in KEYS] for name in expected})
                sums = Counter()
                for node in self.json("graph", *options)["nodes"]:
                    sums[node["function"]] += node["faults_self"]
                    sums["roots"] -= node["faults_total"] * (node["depth"] == 0)
                    sums["roots"] += node["faults_self"]
                self.assertEqual(dict(+sums), {name: row["faults_self"] for name, row
                                               in expected.items() if row["faults_self"]})
                self.assertEqual(sums["roots"], 0)

    def test_replay(self):
        self.assertEqual(self.out("replay", "-f", "duration").splitlines()[1:], [
            "            | main() {",
            "            |   load() {",
            "   0.500 us |     /* blocked */",
            "   0.520 us |   } /* load */ /* cycles=200, instructions=400, blocked=0.500 us, "
            "ipc=2.00 */",
            "            |   spin() {",
            "   0.100 us |     /* pre-empted */",
            "   0.270 us |   } /* spin */ /* cycles=1000, instructions=250, preempted=0.100 us, "
            "ipc=0.25 */",
            "   0.900 us | } /* main */ /* cycles=1300, instructions=700, blocked=0.500 us, "
            "preempted=0.100 us, ipc=0.54 */"])

    def test_fold_sums_counts(self):
        self.fake("%faults >f =0:2 < >f =0:5 <")
        self.assertEqual(self.out("replay", "--fold", "-f", "none"),
                         "f(); /* x2 */ /* faults=5 */\n")

    def test_report(self):
        self.assertTrue(self.out("report", "--format=csv").startswith(
            "function,module,calls,total_ns,self_ns,label,cycles_self,cycles_total,"
            "instructions_self,instructions_total,cpu_ns,cpu_total_ns,blocked_ns,"))
        self.assertEqual(self.column("ipc"), {"main": 0.5, "load": 2, "spin": 0.25})
        self.assertEqual(list(self.column("calls", "-s", "cycles")), ["spin", "load", "main"])
        self.assertEqual(list(self.column("calls", "-s", "cycles_total")), ["main", "spin", "load"])
        self.assertRegex(self.out("report", "--task"),
                         r"(?s)Running self +Blocked self +Pre-empted self"
                         r".* 0.300 us +0.500 us +0.100 us")

    def test_tasks_and_ranges(self):
        self.assertEqual([it["cycles_total"] for it in self.json("graph", "--task")["nodes"]],
                         [1300, 1300])
        self.assertIn("where -r cuts a call", self.tool("report", "-r", "50ns~").stderr)

    def test_miss_rates_need_both_inputs(self):
        self.fake("%branches %branch-misses %cache-misses >f =0:200 =1:5 =2:9 <")
        row = self.json("report")["functions"][0]
        self.assertEqual({key: row[key] for key in row if "percent" in key},
                         {"branch-miss-percent": 2.5})

    def test_weights(self):
        self.assertEqual(self.paths(weight="cycles"),
                         {"main": 100, "main;load": 200, "main;spin": 1000})
        self.assertEqual(self.paths(weight="cpu"), {"main": 110, "main;load": 20, "main;spin": 170})
        self.assertEqual(self.paths(weight="off-cpu"), {"main;load": 500, "main;spin": 100})
        self.assertEqual([node["function"] for node in self.json("graph", "-s", "cycles")["nodes"]],
                         ["main", "spin", "load"])
        self.fake(">f <")
        self.assertIn("--sched", self.refused("dump", "--format=folded", "--weight=off-cpu"))
        self.assertIn("record with -e", self.refused("graph", "--weight=cycles"))

    def test_slowest_names_waiting(self):
        self.fake("%faults % 0 >f 10 < >f 20 < >f _990 1020 < >f =0:7 1030 <")
        self.assertIn("waited: blocked 0.990 us (99.00% of the call), usually 0.000 us",
                      self.out("slowest", "f", "-n", "1"))
        self.assertIn("count:  faults 7 (self 7), usually 0",
                      self.out("slowest", "f", "-n", "1", "--weight=faults"))

    def test_diff_and_its_gate(self):
        self.fake(SCRIPT.replace("=0:1300", "=0:1500"), "new")
        (self.dir / "saved").write_text(self.out("report", "--format=json"))
        for old in ("ftrace.data", "saved"):
            row = self.json("diff", old, "new", "-s", "cycles_self")["functions"][0]
            self.assertEqual((row["function"], row["old_cycles_self"], row["cycles_self_change"]),
                             ("spin", 1000, 200))
            self.tool("diff", old, "new", "--fail-on=cycles>20%", "--fail-on=blocked>1ns")
            self.assertIn("spin: cycles_total went from 1000 to 1200",
                          self.tool("diff", old, "new", "--fail-on=cycles>19%", status=1).stderr)
        nodes = self.json("diff", "ftrace.data", "new", "--graph")["nodes"]
        self.assertEqual([node["cycles_total_change"] for node in nodes], [200, 0, 200])

    def test_a_lost_counter_is_unavailable_and_never_zero(self):
        self.fake("%faults >main >early =0:5 < =0 >late < | >late < | >later < | >later < | <")
        self.assertEqual(self.column("faults_self"),
                         {"main": None, "early": 5, "late": None, "later": None})
        self.assertIn("late,app,2,0,0,late,,", self.out("report", "--format=csv"))
        self.assertRegex(self.out("report"), r"n/a +n/a +later")
        self.assertIn("later(); /* faults=n/a */", self.out("replay"))
        self.assertIn("unavailable", self.refused("diff", "ftrace.data", "ftrace.data",
                                                  "--fail-on=faults>1%"))

    def test_count_in(self):
        self.fake("%faults *a >main >a =0:2 < < @2 >b =0:5 <")
        self.assertEqual([row["faults_total"] for row in self.json("report", "--task")["threads"]],
                         [2, None])
        self.fake("%faults *a *c >main =0:9 >a >b =0:11 >c =0:15 < < =0:16 < =0:99 <")
        self.assertEqual(self.column("faults_self"), {"main": None, "a": 3, "b": None, "c": 4})
        self.assertEqual(self.column("faults_total"), {"main": None, "a": 7, "b": None, "c": 4})

    def test_a_counters_name_stays_text(self):
        self.fake('%=a,"b\033 >f =0:1 <')
        self.assertIn(',"\'=a,""b\\x1b_self",', self.out("report", "--format=csv"))
        self.assertEqual(self.column('=a,"b\\x1b_self'), {"f": 1})
