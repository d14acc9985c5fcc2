"""diff and its gate."""

import itertools
import json

import model
from support import Case
from test_graph import by_path

OLD = "0 >main >parse 100 < >parse 200 < >stays 1200 < >dropped 1300 < <"
NEW = "0 >main >parse 100 < >parse 200 < >parse 300 < >stays 800 < >added 810 < <"


class WithRuns(Case):
    def setUp(self):
        super().setUp()
        self.fake(OLD, "old")
        self.fake(NEW, "new")

    def rows(self, *args):
        return {row["function"]: row for row in self.json("diff", *args)["functions"]}


class Diff(WithRuns):
    def test_text(self):
        self.assertEqual([" ".join(line.split()) for line in self.out("diff", "old", "new")
                          .splitlines()[4:]], [
            "1 1 0 1.000 us 0.500 us -50.00% 1.000 us 0.500 us -50.00% stays",
            "1 1 0 1.300 us 0.810 us -37.69% 0.000 us 0.000 us 0.00% main",
            "1 - gone 0.100 us - gone 0.100 us - gone dropped",
            "2 3 +1 0.200 us 0.300 us +50.00% 0.200 us 0.300 us +50.00% parse",
            "- 1 new - 0.010 us new - 0.010 us new added"])

    def test_report_diff_is_the_same(self):
        for options in ([], ["--format=csv", "-s", "calls"]):
            text = self.out("report", "-d", "old", "--diff", "new", *options)
            self.assertIn("stays", text)
            self.assertEqual(text, self.out("diff", "old", "new", *options))

    def test_against_the_model(self):
        cases = list(model.random_cases(40))
        for (seed, old, *_), (_, new, *_) in zip(cases, cases[1:]):
            self.fake(old, "old")
            self.fake(new, "new")
            diff = self.json("diff", "old", "new", "--graph", "-N", "be")
            for side in ("old", "new"):
                for rows, ours, theirs in (
                        ("functions", lambda rows: {it["function"]: it for it in rows}, "report"),
                        ("nodes", by_path, "graph")):
                    expected = ours(self.json(theirs, "-d", side, "-N", "be")[rows])
                    for key in ("calls", "total_ns", "self_ns"):
                        self.assertEqual(
                            {at: row[f"{side}_{key}"] for at, row in ours(diff[rows]).items()
                             if row[f"{side}_{key}"]},
                            {at: row[key] for at, row in expected.items() if row[key]}, seed)
            for row in diff["functions"]:
                self.assertEqual(row["self_change_ns"], row["new_self_ns"] - row["old_self_ns"])

    def test_functions_are_matched_across_a_rebuild(self):
        self.fake(">f.isra.0@v1 < >g.part.0@v1 < >g@v1 < >_Z1hi@v1 < >_Z1ki@v1 < >init@liba < "
                  ">init@libb < >_ZN1m1r17h0123456789abcdefE@v1 <", "old")
        self.fake(">_Z1kd@v2 < >init@libb < >init@liba < >g@v2 < >g.part.3@v2 < >_Z1hl@v2 < "
                  ">f.constprop.1@v2 < >_Z1ki@v2 < >_ZN1m1r17hfedcba9876543210E@v2 <", "new")
        self.assertEqual({name: row["status"] for name, row in self.rows("old", "new").items()}, {
            "k(double)": "new", **dict.fromkeys(
                ["f", "g", "g.part", "h", "k(int)", "m::r", "init [i.c in liba]",
                 "init [i.c in libb]"], "both")})

    def test_a_saved_report_reads_like_its_trace(self):
        self.fake(OLD + " >_Z1ki < >_Z1kd < >init@liba < >init@libb < >f.isra.0 <", "old")
        text = self.out("report", "-d", "old", "--format=json")
        for data in (text.encode(), text.replace("\n", "\r\n").encode("utf-8-sig"),
                     text.encode("utf-16"),
                     json.dumps(json.loads(text, parse_int=float), sort_keys=True).encode()):
            (self.dir / "saved").write_bytes(data)
            self.assertEqual(self.rows("saved", "new"), self.rows("old", "new"))
        self.tool("diff", "/dev/stdin", "old", "--fail-on", "calls>0", input=text)
        self.assertIn("needs two traces", self.refused("diff", "saved", "new", "--graph"))
        self.assertIn("filtered differently", self.tool("diff", "saved", "new", "-D", "1").stderr)

    def test_bad_files(self):
        for text, message in (("", "line 1"), ('{\n"functions": [,', "line 2"), ("[]", "functions"),
                              ('{"functions": [{"calls": -1}]}', 'function 1: "calls"')):
            (self.dir / "saved").write_text(text)
            self.assertRegex(self.refused("diff", "saved", "new"), f"--format=json.*{message}")
        self.assertIn("No such file", self.refused("diff", "old", "absent"))


class Gate(WithRuns):
    def failing(self, *rules):
        options = [word for rule in rules for word in ("--fail-on", rule)]
        result = self.tool("diff", "old", "new", "--format=json", *options, status=None)
        names = [it["function"] for it in json.loads(result.stdout)["regressions"]]
        self.assertEqual(result.returncode, 1 if names else 0)
        self.assertEqual(result.stderr.count("regression: "), len(names))
        return sorted(names)

    def test_rules(self):
        self.assertEqual(self.failing("calls>10%"), ["added", "parse"])
        self.assertEqual(self.failing("calls>49.9%@parse"), ["parse"])
        self.assertEqual(self.failing("calls>50%@parse"), [])
        self.assertEqual(self.failing("calls > 1"), [])
        self.assertEqual(self.failing("total>20%@^(main|stays|dropped)$"), [])
        self.assertEqual(self.failing("self>50ns", "total>1%@added"), ["added", "parse"])

    def test_a_regression_is_named(self):
        self.assertIn("parse: calls went from 2 to 3 (+50.00%), which fails 'calls>10%@parse'",
                      self.tool("diff", "old", "new", "--fail-on=calls>10%@parse", status=1).stderr)

    def test_a_rule_that_cannot_be_judged_is_an_error(self):
        def refusal(rule):
            return self.refused("diff", "old", "new", "--fail-on", rule)

        self.assertIn("in quotes", refusal("calls"))
        self.assertIn("did you mean 'calls'", refusal("call>1%"))
        self.assertIn("not a percentage", refusal("calls>ten%"))
        self.assertIn("did you mean 'parse'", refusal("calls>1%@prase"))
        (self.dir / "new").write_bytes((self.dir / "new").read_bytes()[:-5])
        self.assertIn("is incomplete", refusal("calls>1%"))
        self.fake("", "new")
        self.assertIn("has no calls", refusal("calls>1%"))


class Latency(WithRuns):
    def setUp(self):
        super().setUp()
        self.run_of("old", [100] * 100)
        self.run_of("longer", [100] * 300)
        self.run_of("tail", [100] * 95 + [900] * 5)

    def run_of(self, name, durations):
        ends = itertools.accumulate(durations)
        self.fake("0 " + " ".join(f">serve {end} <" for end in ends), name)

    def test_figures(self):
        self.assertEqual(self.out("diff", "old", "tail", "-f",
                                  "avg,p50,max").splitlines()[4].split(),
                         "0.100 us 0.140 us +40.00% 0.100 us 0.100 us 0.00% "
                         "0.100 us 0.900 us +800.00% serve".split())

    def test_runs_of_different_lengths_compare(self):
        self.tool("diff", "old", "longer", "--fail-on=total>50%", status=1)
        for figure, status in (("avg", 1), ("p50", 0), ("p90", 0), ("p99", 1), ("max", 1)):
            self.tool("diff", "old", "longer", f"--fail-on={figure}>1%")
            self.tool("diff", "old", "tail", f"--fail-on={figure}>10%", status=status)

    def test_a_saved_report_needs_the_figure(self):
        (self.dir / "saved").write_text(self.out("report", "-d", "old", "--format=json"))
        self.assertIn("-f +p99", self.refused("diff", "saved", "tail", "--fail-on=p99>10%"))
        (self.dir / "saved").write_text(self.out("report", "-d", "old", "-f+p99", "--format=json"))
        self.tool("diff", "saved", "longer", "--fail-on=p99>10%")
        self.tool("diff", "saved", "tail", "--fail-on=p99>10%", status=1)

    def test_samples_differ_by_chance(self):
        for name, count in (("few", 10), ("more", 13), ("many", 1000), ("most", 1300)):
            self.fake(f"/3 0 +main {count * 1000000} <", name)
        self.tool("diff", "few", "more", "--fail-on=total>10%")
        self.tool("diff", "many", "most", "--fail-on=total>10%", status=1)
        self.assertIn("single calls", self.refused("diff", "few", "more", "-f", "p99"))


class Width(Case):
    def test_text_has_few_columns_unless_asked(self):
        for name in ("old", "new"):
            self.fake(f"%faults % 0 >{'long' * 20} 10 _5 20 =0:1 <", name)
        lines = self.out("diff", "old", "new").splitlines()
        self.assertLessEqual(max(map(len, lines)), 132)
        self.assertIn("longlong", lines[-1])
        self.assertRegex(self.out("diff", "old", "new", "-f", "+faults,blocked"), "faults.*blocked")
