"""--summary, --ring and --limit."""

import os

from support import ROOT, Case

CALLS = ROOT / "tests/bench/calls.c"


class Bounded(Case):
    def size(self, name="ftrace.data"):
        return os.path.getsize(self.dir / name)

    def build_calls(self):
        self.run_command("gcc", "-O2", "-pg", CALLS, "-o", "app")

    def assert_sums_hold(self, *options):
        report = self.json("report", *options)
        self.assertEqual(sum(row["self_ns"] for row in report["functions"]), report["total_ns"])
        self.assertEqual(sum(self.paths(*options, weight="self").values()), report["total_ns"])


class Summary(Bounded):
    def test_every_aggregate_view_is_that_of_a_full_trace(self):
        self.build("maze.c")
        self.tool("record", "-d", "full", "./app")
        self.tool("record", "--summary", "./app")
        name = max(self.calls(), key=self.calls().get)
        for options in ([], ["-D", "4"], ["-F", name], ["-N", name], ["-H", name]):
            with self.subTest(options=options):
                self.assertEqual(self.paths(*options), self.paths("-d", "full", *options))
                self.assert_sums_hold(*options)
        for view, key, fields in ((["gprof"], "arcs", ("caller", "callee", "calls")),
                                  (["graph", name], "nodes", ("depth", "label", "calls"))):
            ours, theirs = (sorted([row[field] for field in fields]
                                   for row in self.json(*view, "-d", path)[key])
                            for path in ("ftrace.data", "full"))
            self.assertEqual(ours, theirs)
        self.assertEqual(set(self.paths("-C", name)), set(self.paths("-d", "full", "-C", name)))
        self.assertIn("keeps all of its calls", self.tool("report", "-C", name).stderr)
        self.tool("diff", "full", "ftrace.data", "--fail-on=calls>0%")
        for view in (["flame"], ["html"], ["dump", "--format=pprof", "-o", "out"], ["info"]):
            self.tool(*view)
        for view in (["replay"], ["dump", "--chrome"], ["report", "-t", "1us"]):
            self.assertIn("is a summary", self.refused(*view))

    def test_size_does_not_follow_the_length(self):
        self.build_calls()
        self.tool("record", "--summary", "./app", "20000000")
        self.assertEqual(self.calls(), {"main": 1, "top": 2e6, "mid": 4e6, "leaf": 14e6})
        self.assertLess(self.size(), 50000)

    def test_histograms_counters_and_waits(self):
        self.build("""#include <string.h>
            #include <sys/mman.h>
            #include <unistd.h>
            void nap(int us) { usleep(us); }
            void touch(void) {
                char *area = mmap(0, 1 << 20, 3, MAP_PRIVATE | MAP_ANON, -1, 0);
                memset(area, 1, 1 << 20);
            }
            int main(void) { for (int i = 0; i < 20; i++) nap(i ? 100 : 300000); touch(); }""")
        run_ns = self.timed("record", "--summary", "--sched", "-e", "page-faults", "./app")
        rows = {row["label"]: row for row in self.json("report", "-f", "+p50,max")["functions"]}
        # Half of the short naps are at least as long as the median, and all fit in the run.
        self.assert_between(99e3, rows["nap"]["p50_ns"], (run_ns - 299e6) / 10)
        self.assert_between(299e6, rows["nap"]["max_ns"], run_ns)
        self.assert_between(250e6, rows["main"]["blocked_total_ns"], run_ns)
        # The loader and libc's code may take a few more.
        self.assert_between(256, rows["touch"]["page-faults_self"], 272)
        slowest = self.json("slowest", "nap")
        self.assertEqual(sum(row["calls"] for row in slowest["histogram"]), 20)

    def test_many_threads_share_a_tree(self):
        self.build("""#include <pthread.h>
            void *work(void *unused) { return unused; }
            int main(void) {
                for (pthread_t thread, i = 0; i < 500; i++)
                    pthread_create(&thread, 0, work, 0), pthread_join(thread, 0);
            }""")
        self.tool("record", "--summary", "./app")
        self.assertEqual(self.calls(), {"main": 1, "work": 500})
        # The first 64 to end, and one for all the others.
        self.assertEqual(len(self.json("report", "--task")["threads"]), 65)

    def test_what_cannot_go_together(self):
        for options, message in ((["--summary", "--ring=1M"], "choose one"),
                                 (["--summary", "--count"], "keeps little anyway"),
                                 (["--summary", "-a"], "no values"),
                                 (["-T", "f@snapshot>1ms"], "add one of them")):
            self.assertIn(message, self.refused("record", *options, "true"))


class Limit(Bounded):
    def test_counts_stay_exact_past_it(self):
        self.build_calls()
        self.assertIn("went on as a summary",
                      self.tool("record", "--limit=500kB", "./app", "5000000").stderr)
        self.assertLess(self.size(), 600000)
        self.assertEqual(self.paths(), {"main": 1, "main;top": 5e5, "main;top;mid": 1e6,
                                        "main;top;mid;leaf": 3e6, "main;top;leaf": 5e5})
        self.assert_sums_hold()
        replay = self.tool("replay", "-D", "1", "-f", "none")
        self.assertEqual(replay.stdout, "main(); /* ends later */\n")
        self.assertIn("went on as a summary", replay.stderr)
        self.assertIn("the timeline ends early", self.out("info"))


class Ring(Bounded):
    def test_the_newest_calls_keep_their_stacks_and_a_crash_is_saved(self):
        self.build("""
            void leaf(void) {}
            void last(void) { *(volatile int *)0 = 1; }
            void down(int n) {
                if (n) return down(n - 1);
                for (int i = 0; i < 3000000; i++) leaf();
                last();
            }
            int main(void) { down(999); }""")
        result = self.tool("record", "--ring=200kB", "./app", status=139)
        self.assertRegex(result.stderr, r"(?s)last .*down \(1,000 deep\).*main")
        self.assertLess(self.size(), 201000)
        stack = "main" + ";down" * 1000
        paths = self.paths()
        self.assertEqual(set(paths), {f"{stack};leaf", f"{stack};last"})
        warning, = self.json("report")["notes"]
        self.assertIn(f"{3001002 - sum(paths.values()):,} earlier ones are gone", warning)

    def test_a_slow_request_is_caught_and_explained(self):
        self.run_command("gcc", "-g", "-pg", ROOT / "examples/server.c", "-o", "app")
        self.tool("record", "--ring=2MB", "-T", "handle@snapshot>300ms", "./app", "2")
        newest = max(self.dir.glob("ftrace.data.*"))
        call = self.json("slowest", "-d", newest, "handle")["slowest"][0]
        self.assertIn("reload_from_disk", [part["label"] for part in call["longer"][:2]])
        self.assertIsNone(self.json("info", "-d", newest)["exit_status"])

    def test_a_snapshot_that_comes_too_soon_waits(self):
        self.build("void f(int us) { usleep(us); }"
                   "int main(void) { for (int i = 9; i--;) f(25000); f(100000); usleep(2500000); }",
                   "-g", "-pg", "-w")
        (self.dir / "ftrace.data.1").write_text("mine")
        self.tool("record", "--ring=1MB", "-T", "f@snapshot", "./app")
        self.assertEqual((self.dir / "ftrace.data.1").read_text(), "mine")
        snapshots = sorted(self.dir.glob("ftrace.data.[2-9]"))
        self.assertLess(len(snapshots), 5)
        self.assertEqual(self.calls("-d", snapshots[-1])["f"], 10)
        self.tool("record", "--ring=1MB", "true")
        self.assertEqual(self.calls("ftrace.data.old", *snapshots)["f"], 10)
        self.assertIn("an earlier run's",
                      self.tool("report", "-d", "ftrace.data", "ftrace.data.old").stderr)
