"""Traces that earlier releases wrote still open, and say the same.

tests/formats/record made them from tests/formats/program.c. A release may add columns, JSON fields
and lines of info to what was printed then, but may change nothing.
"""

import csv
import json
import re
from collections import Counter

from support import ROOT, Case

FORMATS = ROOT / "tests/formats"
KINDS = {"calls", "counts", "samples", "profile", "adaptive", "summary", "ring", "limit", "values",
         "counters", "heap", "libcalls", "waits", "answers", "probes"}

# From the program's source.
PATHS = {"main": 1, "main;branch": 2, "main;branch;leaf": 10, "main;paint": 1, "main;move": 1,
         "main;mask": 1, "main;borrow": 2, "main;keep": 1, "main;touch": 1, "main;nap": 1,
         "main;spin": 1, "worker": 1, "worker;branch": 1, "worker;branch;leaf": 5}
BURST_CALLS = 2000
NAP_NS = 2_000_000
SPIN_NS = 20_000_000


def with_bursts(count):
    return {**PATHS, "main;burst": count, "main;burst;tick": count * BURST_CALLS}


def arcs_of(paths):
    arcs = Counter()
    for path, calls in paths.items():
        arcs[tuple(f"<spontaneous>;{path}".split(";")[-2:])] += calls
    return arcs


def without_additions(new, old):
    """`new`, less the fields that `old` does not have, at any depth."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: without_additions(new[key], old[key]) for key in new if key in old}
    if isinstance(new, list) and isinstance(old, list):
        return [*map(without_additions, new, old), *new[len(old):]]
    return new


class Stored(Case):
    def traces(self, kind):
        """This kind's trace in each version."""
        traces = [folder / f"{kind}.data" for folder in sorted(FORMATS.glob("[0-9]*"))]
        self.assertTrue(traces)
        return traces

    def column(self, trace, key):
        return {row["label"]: row[key] for row in self.json("report", "-d", trace)["functions"]}


class Views(Stored):
    def test_every_version_has_every_kind(self):
        self.tool("record", "true")
        newest = int.from_bytes((self.dir / "ftrace.data").read_bytes()[12:16], "little")
        self.assertEqual({int(folder.name) for folder in FORMATS.glob("[0-9]*")},
                         set(range(1, newest + 1)))
        for kind in KINDS:
            for trace in self.traces(kind):
                self.assertEqual(int.from_bytes(trace.read_bytes()[12:16], "little"),
                                 int(trace.parent.name), trace)

    def assert_says_the_same(self, view, new, old):
        if "--format=json" in view:
            new, old = json.loads(new), json.loads(old)
        elif "--format=csv" in view:
            new, old = (list(csv.DictReader(text.splitlines())) for text in (new, old))
        elif view == "info":  # A longer label may move the values to the right.
            new, old = ([line.split() for line in text.splitlines()] for text in (new, old))
            new = [line for line in new if line in old]
        self.assertEqual(without_additions(new, old), old)

    def test_they_print_what_they_did(self):
        for trace in [FORMATS / "1/invented.data", *(it for kind in sorted(KINDS)
                                                     for it in self.traces(kind))]:
            _, *parts = re.split(r"^\$ (.*)\n", trace.with_suffix(".txt").read_text(), flags=re.M)
            self.assertTrue(parts, trace)
            for view, old in zip(parts[::2], parts[1::2]):
                with self.subTest(trace=str(trace.relative_to(FORMATS)), view=view):
                    result = self.tool(*view.split(), "-d", trace)
                    self.assert_says_the_same(view, result.stdout, old)
                    if trace.stem not in ("adaptive", "summary", "ring", "limit"):
                        self.assertEqual(result.stderr, "")


class Facts(Stored):
    """What follows from the program's source, whatever any release printed."""

    def arcs(self, trace):
        return {(arc["caller"], arc["callee"]): arc["calls"]
                for arc in self.json("gprof", "-d", trace)["arcs"] if arc["calls"]}

    def test_each_is_whole(self):
        for kind in sorted(KINDS):
            for trace in self.traces(kind):
                with self.subTest(trace=trace):
                    info = self.json("info", "-d", trace)  # It checks every chunk.
                    self.assertEqual((info["exit_status"], info["lost_calls"]), (3, 0))
                    self.assertEqual(len(info["notes"]), int(kind in ("ring", "limit")))

    def test_calls(self):
        expected = dict.fromkeys(
            ("calls", "counts", "profile", "summary", "values", "counters", "heap"), PATHS)
        for kind, paths in {**expected, "adaptive": with_bursts(10),
                            "limit": with_bursts(2)}.items():
            for trace in self.traces(kind):
                with self.subTest(trace=trace):
                    if kind in ("counts", "profile"):  # They have arcs, and no paths.
                        self.assertEqual(self.arcs(trace), arcs_of(paths))
                    else:
                        self.assertEqual(self.paths("-d", trace), paths)

    def test_times(self):
        for kind in ("calls", "adaptive", "summary", "ring", "limit", "counters"):
            for trace in self.traces(kind):
                times = self.column(trace, "total_ns")
                self.assertTrue(NAP_NS <= times["nap"] < 2 * NAP_NS, trace)
                self.assertTrue(SPIN_NS * 0.999 <= times["spin"] < 2 * SPIN_NS, trace)

    def test_samples(self):
        for trace in self.traces("samples") + self.traces("profile"):
            # A sample stands for a millisecond, and either end may gain or lose one.
            self.assertAlmostEqual(self.column(trace, "total_ns")["spin"], SPIN_NS, delta=2e6)
            self.assertIn("main;spin", self.paths("-d", trace, weight="self"))

    def test_brief_calls_are_partly_untimed(self):
        for trace in self.traces("adaptive"):
            untimed = self.column(trace, "untimed_calls")
            self.assertEqual([name for name in untimed if untimed[name]], ["tick"])

    def test_a_ring_has_the_end_and_counts_the_rest(self):
        for trace in self.traces("ring"):
            paths = self.paths("-d", trace)
            gone = sum(with_bursts(4).values()) - sum(paths.values())
            self.assertGreater(gone, BURST_CALLS)
            self.assertIn(f"{gone:,} earlier", self.json("info", "-d", trace)["notes"][0])
            self.assertEqual({path: paths[path] for path in paths if "burst" not in path},
                             {path: PATHS[path] for path in PATHS if path != "main"})

    def test_values(self):
        for trace in self.traces("values"):
            lines = self.out("replay", "-d", trace, "-f", "none", "-F", "^(paint|move|mask)$")
            self.assertEqual(lines.splitlines(), [
                'paint("wall", BLUE, 1.25) = 2.5;',
                "move({x = 1, y = -2}, 10) = {x = 11, y = -12};",
                "mask(0xabcd, 'q') = 0xcd;"])

    def test_counters_and_waits(self):
        for trace in self.traces("counters"):
            faults = self.column(trace, "page-faults_self")
            self.assertEqual((faults["touch"], faults["leaf"]), (10, 0))
            self.assertAlmostEqual(self.column(trace, "task-clock_self")["spin"], SPIN_NS,
                                   delta=1e6)
            blocked = self.column(trace, "blocked_ns")
            self.assertAlmostEqual(blocked["nap"], NAP_NS, delta=NAP_NS / 4)
            self.assertEqual(blocked["spin"], 0)

    def test_followed_waits(self):
        for trace in self.traces("waits"):
            rows = {row["kind"]: row for row in self.json("waits", "-d", trace)["waits"]}
            self.assertEqual((rows["sleep"]["waiter"], rows["join"]["object"]),
                             ("nap", "thread that had ended"))
            self.assertGreaterEqual(rows["sleep"]["wait_ns"], NAP_NS)

    def test_static_probes(self):
        for trace in self.traces("probes"):
            self.assertEqual(self.paths("-d", trace),
                             {"main": 1, "main;libstdcxx:throw": 1, "main;libstdcxx:catch": 1})

    def test_the_heap(self):
        for trace in self.traces("heap"):
            for key, expected in (("alloc_self", [400, 1000, 0]), ("allocs_self", [2, 1, 0]),
                                  ("leak_self", [0, 1000, 0])):
                column = self.column(trace, key)
                self.assertEqual([column[name] for name in ("borrow", "keep", "leaf")], expected)

    def test_library_calls_in_a_patched_program(self):
        own = {path: PATHS[path] for path in PATHS if path != "main;spin"}
        for trace in self.traces("libcalls"):
            self.assertEqual(self.paths("-d", trace), {
                **own, "main;pthread_create": 1, "main;pthread_join": 1, "main;mmap": 1,
                "main;borrow;malloc": 2, "main;borrow;free": 2, "main;keep;malloc": 1,
                "main;nap;usleep": 1})
