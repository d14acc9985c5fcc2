"""The views of counted, sampled and adaptive traces, on invented ones."""

import random
from collections import Counter

from support import Case

COUNTED = "/1 ?start@lib>main:1 ?main>a:5 ?main>b:2 ?a>c:50 ?b>c:7 ?c>c:3 ?c>a:1 @2 ?>b:4"
SAMPLED = ("/3 0 +main +a +c 4000000 < < +b +a +c 5000000 < < +sort@lib +cmp 9000000 < < < < "
           "?>main:1 ?main>a:5 ?main>b:2 ?b>a:1 ?a>c:50 ?sort@lib>cmp:9 ?b>quick:3")


class Counted(Case):
    def test_times_are_left_out(self):
        self.fake(COUNTED)
        self.assertEqual(self.out("report").splitlines()[:3:2],
                         ["       Calls  Calls %  Function", "          60   82.19%  c"])
        self.assertEqual(self.out("report", "--format=csv").splitlines()[1], "c,app,60,,,c")
        for view, key in (("report", "functions"), ("graph", "nodes"), ("gprof", "arcs")):
            self.assertEqual({row["self_ns"] for row in self.json(view)[key]}, {None})
        for view in (["graph"], ["graph", "--callers"], ["diff", "ftrace.data", "ftrace.data"],
                     ["dump", "--graphviz"], ["dump", "--format=callgrind"]):
            self.assertNotRegex(self.out(*view), r"\d [unm]s|n/a")
        self.assertNotRegex(self.out("flame", "-o", "-").split("<script")[0], r"\d [unm]s")

    def test_views_of_single_calls_say_why_not(self):
        for script in (COUNTED, SAMPLED):
            self.fake(script)
            for view in (["replay"], ["slowest", "a"], ["dump", "--chrome"],
                         ["report", "-f", "p99"]):
                self.assertIn("single calls", self.refused(*view))
        self.fake(COUNTED)
        self.assertIn("need times", self.refused("report", "-t", "1us"))
        self.assertIn("no times", self.refused("flame", "--weight=self"))
        self.fake(SAMPLED)
        self.assertIn("single calls", self.refused("report", "-t", "1us"))

    def test_filters_follow_the_arcs(self):
        self.fake(COUNTED)
        self.assertEqual(self.calls("--tid", "102"), {"b": 4})
        self.assertEqual(self.calls("-N", "a"), {"main": 1, "b": 6, "c": 10})
        self.assertEqual(self.calls("-F", "a"), {"a": 6, "c": 53})
        self.assertEqual(self.calls("-D", "1"), {"main": 1, "b": 4})
        self.assertEqual(self.calls("-H", "a"), {"main": 1, "b": 6, "c": 60})
        self.assertIn("keeps all of its calls", self.tool("report", "-F", "a").stderr)

    def test_filters_are_exact_where_each_function_has_one_caller(self):
        for seed in range(25):
            rng = random.Random(seed)
            paths = [["a"]]
            for name in "bcdefg":
                paths.append(rng.choice(paths) + [name])

            def calls_from(path):
                inner = "".join(calls_from(it) for it in paths if it[:-1] == path)
                return f" >{path[-1]}{inner} <"
            arcs = "".join(f" ?{''.join(path[-2:-1])}>{path[-1]}:1" for path in paths)
            sample = rng.choice(paths)
            options = [word for flag in rng.sample(["-F", "-N", "-H", "-C", "-D"], 2)
                       for word in (flag, rng.choice("123" if flag == "-D" else "abcdefg"))]
            self.fake("0" + calls_from(["a"]))
            expected = self.calls(*options)
            for start in ("/1", f"/3 0 +{' +'.join(sample)} 1000000" + " <" * len(sample)):
                with self.subTest(seed=seed, options=options, start=start):
                    self.fake(start + arcs)
                    self.assertEqual(self.calls(*options), expected)

    def test_a_hidden_function_passes_its_calls_up(self):
        self.fake("/1 ?>main:1 ?main>a:5 ?a>c:50 @2 ?>b:1 ?b>a:2 ?a>c:20")
        self.assertEqual(self.paths("-H", "a"), {"main": 1, "main;c": 50, "b": 1, "b;c": 20})
        self.fake(COUNTED)
        self.assertIn("several callers", self.tool("graph", "-H", "c").stderr)

    def test_a_filter_on_a_brief_function_keeps_its_counted_calls(self):
        self.fake("/4 0 >main >tiny 5 < 9 < ?main>tiny:99")
        for options in (["-F", "tiny"], ["-H", "main"]):
            self.assertEqual(self.calls(*options), {"tiny": 100})
        self.assertEqual(self.calls("-N", "main"), {})
        self.assertEqual(self.calls("-C", "tiny"), {"main": 1, "tiny": 100})
        self.assertEqual(self.calls("-t", "5ns"), {"main": 1, "tiny": 1})
        self.assertIn("-t leaves them out", self.tool("report", "-t", "5ns").stderr)

    def test_top_averages_over_the_timed_calls(self):
        self.fake("/4 0 >main >tiny 50 < 90 < ?main>tiny:99")
        self.assertRegex(self.out("top"), r"0.050 us +\d+  tiny ~\n")

    def test_the_gate_holds_calls_and_refuses_times(self):
        self.fake(COUNTED, "old")
        (self.dir / "saved").write_text(self.out("report", "-d", "old", "--format=json"))
        self.fake(COUNTED + " ?a>c:60")
        for old in ("old", "saved"):
            self.assertIn("c: calls went from 60 to 120", self.tool(
                "diff", old, "ftrace.data", "--fail-on", "calls>50%", status=1).stderr)
            self.assertIn("has no times",
                          self.refused("diff", old, "ftrace.data", "--fail-on", "total>1%"))

    def test_every_tree_keeps_every_sum(self):
        for seed in range(40):
            rng = random.Random(seed)
            arcs = Counter({(rng.choice(["", *"abcdef"]), rng.choice("abcdef")): rng.randint(1, 99)
                            for _ in range(rng.randint(1, 12))})
            mode = rng.choice(["/1", "/4 0 >a 5 >b 9 < 12 >c 13 >b 20 < < <"])
            self.fake(mode + "".join(f" @{rng.randint(1, 2)} ?{a}>{b}:{n}"
                                     for (a, b), n in arcs.items()))
            if mode != "/1":
                arcs.update([("", "a"), ("a", "b"), ("a", "c"), ("c", "b")])
            calls = Counter()
            for (_, callee), count in arcs.items():
                calls[callee] += count
            with self.subTest(seed=seed):
                self.assertEqual(self.calls(), calls)
                for options in ([], ["--no-collapse"]):
                    found = Counter()
                    for node in self.json("graph", *options)["nodes"]:
                        found[node["label"]] += node["calls"]
                    self.assertEqual(found, calls)
                self.assertEqual({(arc["caller"], arc["callee"]): arc["calls"]
                                  for arc in self.json("gprof")["arcs"] if arc["caller"] in calls},
                                 {ends: n for ends, n in arcs.items() if ends[0] in calls})
                name = min(calls)
                self.assertEqual(self.json("graph", name)["nodes"][0]["calls"], calls[name])


class Sampled(Case):
    def setUp(self):
        super().setUp()
        self.fake(SAMPLED)

    def test_report(self):
        rows = {row["label"]: (row["calls"], row["self_ns"], row["self_error_ns"], row["samples"])
                for row in self.json("report")["functions"]}
        self.assertEqual((rows["cmp"], rows["sort"], rows["quick"]),
                         ((9, 4000000, 3920000, 4), (None, 0, 3000000, 0), (3, 0, 3000000, 0)))
        self.assertRegex(self.out("report"), r"4.000 ms +3.920 ms +44.44% +9  cmp\n")

    def test_trees(self):
        nodes = [(node["depth"], node["label"], node["calls"], node["total_ns"] // 10**6)
                 for node in self.json("graph")["nodes"]]
        self.assertEqual(nodes, [(0, "main", 1, 9), (1, "b", 2, 5), (2, "sort", None, 4),
                                 (3, "cmp", 9, 4), (2, "a", 1, 1), (3, "c", 50, 1),
                                 (2, "quick", 3, 0), (1, "a", 5, 4), (2, "c", 50, 4)])
        self.assertEqual(sum(self.paths().values()), self.json("report")["calls"])
        self.assertIn("cmp\ncalls: 9\ntotal: 4.000 ms = 4,000,000 ns (44.44%) \u00b1 3.920 ms",
                      self.out("flame", "-o", "-"))

    def test_a_callback_is_inside_whoever_called_the_library(self):
        self.assertEqual(self.calls("-N", "b"), {"main": 1, "a": 5, "c": 50})

    def test_a_name_in_brackets_is_no_character_class(self):
        self.fake("/3 0 +work +[kernel] 1000000 < 2000000 < ?>work:1")
        self.assertEqual(self.calls("-N", "[kernel]"), {"work": 1})
        self.assertEqual(self.calls("-N", "[j-k]"), {})

    def test_a_diff_by_path_says_that_counts_have_none(self):
        self.assertIn("seem to move",
                      self.tool("diff", "--graph", "ftrace.data", "ftrace.data").stderr)

    def test_the_gate_refuses_counts_that_were_not_taken(self):
        self.fake("/3 0 +main 4000000 <", "bare")
        self.assertIn("no counts",
                      self.refused("diff", "bare", "ftrace.data", "--fail-on=calls>1%"))
        self.tool("diff", "ftrace.data", "ftrace.data", "-F", "sort", "-D", "1",
                  "--fail-on=calls>1%")

    def test_diff_has_the_error_of_a_change(self):
        (self.dir / "saved").write_text(self.out("report", "--format=json"))
        row = next(row for row in self.json("diff", "saved", "ftrace.data")["functions"]
                   if row["function"] == "cmp")
        self.assertEqual(row["self_change_error_ns"], int(3920000 * 2**0.5))
        self.fake("0 >main 5 <", "full")
        self.assertIn("different modes", self.tool("diff", "full", "saved").stderr)

    def test_the_page(self):
        self.need("chromium")
        self.tool("html")
        self.assertIn('"cmp","9","4.000 ms","44.44%","4.000 ms","\u00b1 3.920 ms"',
                      self.node("texts.js", "trace.html", "#functions td"))


class Advice(Case):
    def test_a_large_share_names_a_better_mode(self):
        self.fake("$40 0 >a 100 <")
        self.assertIn("record with --profile", self.shown("report"))
        self.fake("$4 0 >a 100 <")
        self.assertNotIn("--profile", self.shown("report"))
