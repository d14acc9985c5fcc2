"""A forked child's copies of its parent's calls, in every view that adds up times."""

import json
import os
import sqlite3

from support import Case

CHILD = "@2f 20 +main +spawn 30 >work 530 < 540 ! !"
FORK = f"0 >main 10 >spawn 30 < 600 < {CHILD}"
EXPECTED = {"main": (1, 600), "spawn": (1, 20), "work": (1, 500),
            "main{forked}": (0, 520), "spawn{forked}": (0, 520)}


def figures(rows, name="label", side=""):
    return {row[name]: (row[side + "calls"], row[side + "total_ns"]) for row in rows}


class Invented(Case):
    def report(self, *options, **settings):
        return figures(self.json("report", *options, **settings)["functions"])

    def test_every_table(self):
        self.fake(FORK)
        for view, rows in (("report", "functions"), ("gprof", "functions"), ("graph", "nodes")):
            self.assertEqual(figures(self.json(view)[rows]), EXPECTED, view)
        self.assertIn("\nspawn,app,1,20,20,", self.out("report", "--format=csv"))
        self.assertEqual(self.json("slowest", "spawn")["max_ns"], 20)
        self.tool("dump", "--format=sqlite", "-o", "db")
        database = sqlite3.connect(self.dir / "db")
        self.addCleanup(database.close)
        rows = database.execute("SELECT name, calls, total_ns FROM functions")
        self.assertEqual({name: tuple(rest) for name, *rest in rows}, EXPECTED)
        for command in (["flame"], ["html"], ["dump", "--format=callgrind"], ["dump", "--mermaid"]):
            self.tool(*command, "-o", "out")
            self.assertIn("forked", (self.dir / "out").read_text(), command)

    def test_timelines_keep_the_plain_names(self):
        self.fake(FORK)
        for command in (["replay"], ["dump", "--chrome"], ["dump", "--format=folded"]):
            self.assertIn("spawn", self.out(*command))
            self.assertNotIn("forked", self.out(*command))

    def test_filters_take_a_copy_for_its_function(self):
        self.fake(FORK)
        self.assertEqual(set(self.report("-F", "spawn")), {"spawn", "spawn{forked}", "work"})
        self.assertEqual(set(self.report("-N", "spawn")), {"main", "main{forked}"})

    def test_a_thread_has_no_copies(self):
        self.fake(FORK.replace("@2f", "@2"))
        self.assertEqual(self.report()["spawn"], (1, 540))

    def test_a_later_call_in_the_place_of_a_copy(self):
        def chunks(start):
            return " ".join(f"{start + 10 * i} >leaf < |" for i in range(10))

        self.fake(f"0 >main >run 5 < < @2f 0 +main +run {chunks(0)} 100 < >run {chunks(100)} "
                  "300 < <")
        for cores in (os.sched_getaffinity(0), {min(os.sched_getaffinity(0))}):
            rows = self.report(preexec_fn=lambda: os.sched_setaffinity(0, cores))
            self.assertEqual((rows["run"], rows["run{forked}"]), ((2, 205), (0, 100)))
        self.assertEqual(self.report("-r", "150ns~250ns"),
                         {"main{forked}": (0, 100), "run": (0, 100), "leaf": (5, 0)})

    def test_a_daemon_is_read_in_pieces(self):
        self.fake("0 >main >detach 5 < < @2f 0 +main +detach 2 < "
                  + " ".join(f"{10 * i} >detach {10 * i + 3} < |" for i in range(1, 21)) + " 300 <")
        self.assertEqual(self.report(), {"main": (1, 5), "detach": (21, 65),
                                         "main{forked}": (0, 300), "detach{forked}": (0, 2)})

    def test_counted_calls_are_under_the_copy(self):
        self.fake(f"/4 {FORK} ?spawn>brief:9")
        self.assertEqual(self.report()["spawn"], (1, 20))
        self.assertEqual([(arc["caller"], arc["calls"]) for arc in self.json("gprof")["arcs"]
                          if arc["callee"] == "brief"], [("spawn{forked}", 9)])

    def test_diff_matches_copies_of_clones_and_mangled_names(self):
        self.fake(FORK.replace("spawn", "_Z5spawnv.isra.0"), "old")
        self.fake(FORK.replace("spawn", "_Z5spawni"), "new")
        (self.dir / "saved").write_text(json.dumps(self.json("report", "-d", "old")))
        for old in ("old", "saved"):
            rows = self.json("diff", old, "new")["functions"]
            for side in ("old_", "new_"):
                self.assertEqual(figures(rows, "function", side), EXPECTED)


class Recorded(Case):
    def setUp(self):
        super().setUp()
        self.build("#include <sys/wait.h>\n#include <unistd.h>\n"
                   "void work(void) { usleep(50000); }\n"
                   "void spawn(void) { if (!fork()) { work(); _exit(0); } }\n"
                   "int main(void) { spawn(); wait(0); }")

    def test_one_call_is_its_own_total(self):
        for options in ([], ["--adaptive"], ["--ring=1MB"], ["--libcall"]):
            self.tool("record", *options, "./app")
            rows = {row["label"]: row for row in self.json("report", "-f", "+max")["functions"]}
            self.assertEqual(rows["spawn"]["total_ns"], rows["spawn"]["max_ns"], options)
            self.assertGreaterEqual(rows["spawn{forked}"]["total_ns"], 50000000, options)

    def test_a_summary_says_that_it_cannot_tell(self):
        self.tool("record", "--summary", "./app")
        self.assertIn("open at a fork includes the child's time", self.tool("report").stderr)
