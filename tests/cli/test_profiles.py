"""The exports that add calls up, through the tools that they are for."""

import html
import json
import re

import model
from support import HOSTILE, Case


def numbers(text):
    return [int(word.replace(",", "")) for word in re.findall(r"[\d,]+", text)]


class Profiles(Case):
    def column(self, key, *options):
        return {row["label"]: row[key] for row in self.json("report", *options)["functions"]
                if row[key]}

    def pprof(self, kind):
        """The self and total columns."""
        text = self.run_command(
            "go", "tool", "pprof", "-top", "-nodefraction=0", f"-sample_index={kind}",
            *(["-unit=ns"] if kind in ("wall", "blocked") else []), "profile",
            env={"HOME": str(self.dir), "PPROF_TMPDIR": str(self.dir)}).stdout
        rows = re.findall(r"^ *(\d+)(?:ns)? +\S+% +\S+% +(\d+)(?:ns)? +\S+%  (.*)$", text, re.M)
        return [{row[2]: int(row[i]) for row in rows if int(row[i])} for i in (0, 1)]

    def annotate(self, event, inclusive):
        self.need("callgrind_annotate")
        text = self.run_command("callgrind_annotate", "--threshold=100", "--auto=no",
                                "--show-percs=no", f"--show={event}", f"--inclusive={inclusive}",
                                "profile")
        self.assertEqual(text.stderr, "")
        rows = re.findall(r"^ *([\d,]+) +[^: ]+:(.*?)(?: \[[^ ]*\])?$", text.stdout, re.M)
        return {name: numbers(cost)[0] for cost, name in rows
                if cost != "0" and name != "<spontaneous>"}

    def test_pprof(self):
        self.need("go")
        for seed, script, options, _ in model.random_cases(10, with_counters=True):
            with self.subTest(seed=seed, options=options):
                self.fake(script)
                self.tool("dump", "--format=pprof", "-o", "profile", *options)
                for kind, *keys in (("wall", "self_ns", "total_ns"), ("calls", "calls"),
                                    ("faults", "faults_self", "faults_total")):
                    self.assertEqual(self.pprof(kind)[:len(keys)],
                                     [self.column(key, *options) for key in keys])

    def test_pprof_names_the_program_and_its_bytes(self):
        self.need("go")
        self.build("#include <stdlib.h>\nint main(void) { return !malloc(77); }")
        self.tool("record", "--libcall", "--heap", "./app")
        self.tool("dump", "--format=pprof", "-o", "profile")
        text = self.run_command("go", "tool", "pprof", "-top", "-sample_index=leak", "profile",
                                env={"HOME": str(self.dir), "PPROF_TMPDIR": str(self.dir)}).stdout
        self.assertRegex(text, r"(?s)^File: app\n.* 77B ")

    def test_callgrind(self):
        for seed, script, options, _ in model.random_cases(15, with_counters=True):
            with self.subTest(seed=seed, options=options):
                self.fake(script)
                self.tool("dump", "--format=callgrind", "-o", "profile", *options)
                for event, inclusive, key in (("ns", "no", "self_ns"), ("ns", "yes", "total_ns"),
                                              ("Faults", "yes", "faults_total")):
                    self.assertEqual(self.annotate(event, inclusive), self.column(key, *options))

    def test_gmon(self):
        for flags in (["-pg"], ["-pg", "-no-pie"]):
            self.build("cycles.c", *flags)
            self.tool("record", "./app")
            self.tool("dump", "--format=gmon", "-o", "gmon.out")
            graph = self.json("gprof")
            text = self.run_command("gprof", "-b", "-p", "app", "gmon.out").stdout
            rows = re.findall(r"^ *([\d.]+) +[\d.]+ +[\d.]+ +(?:(\d+) +\S+ +\S+ +)?(\w+)$", text,
                              re.M)
            found = {name: (float(share), int(calls or 0)) for share, calls, name in rows}
            self.assertEqual({row["label"] for row in graph["functions"]},
                             {"main", "a", "b", "c", "fib", "other"})
            whole = sum(row["self_ns"] for row in graph["functions"])
            for row in graph["functions"]:
                calls = row["calls"] - row["recursive_calls"] - (row["label"] == "main")
                self.assertEqual(found[row["label"]][1], calls)
                self.assertAlmostEqual(found[row["label"]][0], 100 * row["self_ns"] / whole,
                                       delta=0.0051)

    def test_gmon_of_counts_alone(self):
        self.build("cycles.c")
        self.tool("record", "--count", "./app")
        self.tool("dump", "--format=gmon", "-o", "gmon.out")
        text = self.run_command("gprof", "-b", "app", "gmon.out").stdout
        self.assertIn("no time accumulated", text)
        self.assertNotIn("nan", text)

    def test_gmon_says_what_it_cannot_hold(self):
        self.fake("0 >main 5 >f@lib 9000000000 < 9000000005 <")
        notes = self.tool("dump", "--format=gmon", "-o", "gmon.out").stderr
        self.assertIn("1 function in others", notes)
        self.assertIn("rounded to 0.010 us", notes)

    def dot(self, *options):
        text = self.run_command("dot", "-Tjson", input=self.out("dump", "--graphviz", *options))
        self.assertEqual(text.stderr, "")
        return json.loads(text.stdout)

    def test_graphviz(self):
        for seed, script, options, _ in model.random_cases(15):
            with self.subTest(seed=seed, options=options):
                self.fake(script)
                graph = self.dot(*options)
                nodes = graph.get("objects", [])
                self.assertEqual({node["name"]: numbers(node["label"]) for node in nodes},
                                 {row["label"]: [row["calls"], row["total_ns"], row["self_ns"]]
                                  for row in self.json("report", *options)["functions"]})
                self.assertEqual(
                    {(nodes[edge["tail"]]["name"], nodes[edge["head"]]["name"], int(edge["label"]))
                     for edge in graph.get("edges", [])},
                    {(arc["caller"], arc["callee"], arc["calls"])
                     for arc in self.json("gprof", *options)["arcs"]
                     if arc["caller"] != "<spontaneous>"})

    def test_a_diagram_keeps_the_longest_arcs(self):
        self.fake("0 >main " + " ".join(f"{1000 * i} >f{i} {1001 * i} <" for i in range(1, 601))
                  + " <")
        result = self.tool("dump", "--mermaid")
        self.assertIn("leaves out 401 arcs of 0.401 us or less", result.stderr)
        self.assertEqual(result.stdout.count("-->"), 199)
        self.assertIn("leaves out 401 arcs", self.dot()["label"])
        self.assertEqual(self.out("dump", "--mermaid", "--min-percent=0").count("-->"), 600)

    def test_names_stay_text(self):
        self.record_hostile()
        names = {*HOSTILE.values(), "all", "main"}
        self.tool("dump", "--format=callgrind", "-o", "profile")
        self.assertEqual(set(self.annotate("ns", "no")), names)
        picture = self.run_command("dot", "-Tsvg", input=self.out("dump", "--graphviz")).stdout
        drawn = set(map(html.unescape, re.findall(r"<text[^>]*>(.*)</text>", picture)))
        self.assertLessEqual(names, drawn)
        self.need("go")
        self.tool("dump", "--format=pprof", "-o", "profile")
        self.assertEqual(set(self.pprof("calls")[0]), names)

    def test_a_very_long_name(self):
        self.fake(f"0 >main >{'x' * 40000} 5 < <")
        self.assertEqual(self.dot()["objects"][1]["name"], "x" * 40000)
