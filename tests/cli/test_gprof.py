"""gprof."""

import re
import shutil
import unittest

import model
from support import Case

FIGURES = ("calls", "total_ns", "self_ns")


def figures(row, keys=FIGURES):
    return {key: row[key] for key in keys}


def counts_in(text):
    """The flat profile's calls, and each entry's lines without times, indexes and order."""
    flat, graph = text.split("\f")[:2]
    entries = set()
    for entry in graph.split("name\n")[1].split("-" * 47)[:-1]:
        lines = re.findall(r"^(\[?).* (\d+(?:[+/]\d+)?) +(\S.*) \[\d+\]$", entry, re.MULTILINE)
        if not re.search(r"^\[.* main \[", entry, re.MULTILINE):  # gprof cannot count main.
            entries.add(tuple(sorted(lines)))
    calls = re.findall(r" (\d+) +[\d.]+ +[\d.]+ +(\w+)$", flat, re.MULTILINE)
    return {name: count for count, name in calls if name != "main"}, entries


class Gprof(Case):
    def arcs(self, *options):
        return {(arc["caller"], arc["callee"]): figures(arc)
                for arc in self.json("gprof", *options)["arcs"]}

    def test_against_the_model(self):
        for seed, script, options, threads in model.random_cases(100):
            with self.subTest(seed=seed):
                self.fake(script)
                graph = self.json("gprof", *options)
                self.assertEqual({row["label"]: figures(row) for row in graph["functions"]},
                                 model.report(threads))
                self.assertEqual(self.arcs(*options),
                                 {ends: figures(arc) for ends, arc in model.arcs(threads).items()})
                keys = (*FIGURES, "inner_calls")
                self.assertEqual(
                    {frozenset(it["members"]): figures(it, keys) for it in graph["cycles"]},
                    {group: figures(cycle, keys) for group, cycle in model.cycles(threads).items()})

    def test_counts_and_layout_are_gnu_gprofs(self):
        self.build("cycles.c")
        self.run_command("./app")
        theirs = counts_in(self.run_command("gprof", "-b", "app").stdout)
        self.tool("record", "./app")
        self.assertEqual(len(theirs[1]), 6)
        self.assertEqual(counts_in(self.out("gprof", "-b")), theirs)

    def test_sections(self):
        self.fake("0 >main 10 >f 20 < <")
        titles = ("Flat profile", "Call graph", "Index by function name", "asleep or awake")
        for options, shown in (((), [1, 1, 1, 1]), (("-b",), [1, 1, 1, 0]), (("-p",), [1, 0, 0, 1]),
                               (("-bq",), [0, 1, 1, 0])):
            self.assertEqual([self.out("gprof", *options).count(title) for title in titles], shown)

    @unittest.skipUnless(shutil.which("gprof2dot"), "gprof2dot is not installed")
    def test_gprof2dot_reads_it(self):
        for seed, script, _, _ in model.random_cases(4):
            self.fake(script + " @9 >_Z1fi >_Z1fd >g >g#2 5 < < < <")
            result = self.run_command("gprof2dot", "-n0", "-e0", input=self.out("gprof"))
            self.assertEqual(result.stderr, "", seed)
            counts = self.calls()
            self.assertEqual((counts["f(int)"], counts["f(double)"]), (1, 1), seed)
            for name, calls in counts.items():
                self.assertRegex(result.stdout, rf'label="{re.escape(name)}\\n[^"]*\\n{calls}×')

    def test_time_asleep_is_measured(self):
        self.build("#include <unistd.h>\n void nap(void) { usleep(3000); } int main() { nap(); }")
        run_ns = self.timed("record", "./app")
        seconds = re.search(r"([\d.]+) +1 +[\d.]+ +[\d.]+ +nap", self.out("gprof", "-p"))[1]
        self.assert_between(0.003, float(seconds), run_ns / 1e9)

    def test_an_arc_is_measured_and_not_shared_out_by_count(self):
        self.fake("0 >light " + "".join(f">burn {1000 * i} < " for i in range(1, 11)) + "< >heavy "
                  + "".join(f">burn {10000 + 100000 * i} < " for i in range(1, 11)) + "<")
        arcs = self.arcs()
        self.assertEqual(arcs["light", "burn"], {"calls": 10, "total_ns": 10**4, "self_ns": 10**4})
        self.assertEqual(arcs["heavy", "burn"], {"calls": 10, "total_ns": 10**6, "self_ns": 10**6})
        self.assertRegex(self.out("gprof"),
                         r"0\.0000100 +0\.0+ +10/20 +light.*\n +0\.0010000 +0\.0+ +10/20 +heavy")

    def test_a_member_of_a_cycle_has_its_own_total(self):
        self.fake("0 >a 10 >b 30 >a 60 >leaf 70 < < 80 < 100 <")
        text = self.out("gprof")
        self.assertRegex(text, r"100\.0 +0\.000000090 +0\.000000010 +1\+2 +<cycle 1 as a whole>")
        self.assertRegex(text, r" 70\.0 +0\.000000030 +0\.000000040 +1 +b <cycle 1>")

    def test_what_gprof_misses_appears(self):
        self.build("void in_library(void) {}", "-pg", "-shared", "-fPIC", output="libx.so")
        self.build("static inline __attribute__((always_inline)) void inlined(void) {}"
                   "void holder(void) { inlined(); }", "-O2", "-finstrument-functions", "-c",
                   output="holder.o")
        self.build("#include <pthread.h>\n#include <unistd.h>\n"
                   "void in_library(void), holder(void); volatile int sink;"
                   "static __attribute__((noinline)) void cloned(int x) { sink = x; }"
                   "void *in_thread(void *x) { cloned(7); return x; }"
                   "__attribute__((noinline)) void in_child(void) { sink++; }"
                   "int main(void) { pthread_t t; pthread_create(&t, 0, in_thread, 0);"
                   "pthread_join(t, 0); in_library(); holder(); if (!fork()) in_child(); }",
                   "-O3", "-pg", "holder.o", "./libx.so")
        self.tool("record", "./app")
        self.assertEqual({ends: arc["calls"] for ends, arc in self.arcs().items()}, dict.fromkeys([
            ("<spontaneous>", "main"), ("<spontaneous>", "in_thread"), ("main", "in_library"),
            ("in_thread", "cloned.constprop.0"), ("main", "holder"), ("holder", "inlined"),
            ("main{forked}", "in_child")], 1) | {("<spontaneous>", "main{forked}"): 0})
