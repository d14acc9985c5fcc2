"""Whose memory is live at the peak, and at a given time."""

import re

from support import SOURCES, Case

PEAK = {"table": 1000000, "buffer": 3000000}
LEAK = {"table": 100000, "late": 7000}
CHURN = """
    #include <stdlib.h>
    void *volatile block;
    void churn(void) { block = malloc(24); free(block); }
    void big(void) { block = malloc(5000000); free(block); }
    void keep(void) { block = malloc(300); }
    int main(int argc, char **argv) {
        keep();
        big();
        for (int i = atoi(argv[1]); i > 0; i--)
            churn();
    }"""


class Heap(Case):
    def record(self, *options):
        self.build("peaks.c")
        self.tool("record", "--heap", *options, "./app")

    def own(self, name, *options):
        return {row["label"]: row[f"{name}_self"]
                for row in self.json("report", *options)["functions"] if row[f"{name}_self"]}


class Figures(Heap):
    def test_in_each_mode(self):
        for options in ([], ["--summary"], ["--ring=1M"], ["--limit=1M"], ["--clock=coarse"]):
            with self.subTest(options):
                self.record(*options)
                self.assertEqual(self.own("peak"), PEAK)
                self.assertEqual(self.own("live"), LEAK)
                self.assertEqual(self.own("leak"), LEAK)
                self.assertEqual(self.paths(weight="peak"),
                                 {f"main;{name}": size for name, size in PEAK.items()})

    def test_live_is_at_the_end_of_the_range(self):
        self.record()
        calls = re.findall(r"(\d+)\.(\d{9}).*\| +(\w+)\(\);", self.out("replay", "-f", "time"))
        first_ns = int("".join(re.search(r"(\d+)\.(\d{9})", self.out("replay", "-ftime")).groups()))
        starts = {name: int(seconds + rest) - first_ns for seconds, rest, name in calls}
        for before, expected in (("table", {}), ("buffer", {"table": 1000000}), ("release", PEAK),
                                 ("late", {"table": 100000})):
            self.assertEqual(self.own("live", f"-r~{starts[before] - 1000000}ns"), expected)

    def test_filters_give_a_hidden_function_s_bytes_to_its_caller(self):
        self.record()
        self.assertEqual(self.own("peak", "-H", "table"), {"main": 1000000, "buffer": 3000000})
        self.assertEqual(self.own("peak", "-F", "table"), {"table": 1000000})

    def test_a_peak_that_a_bounded_trace_no_longer_has_the_calls_of(self):
        self.build(CHURN)
        for option in ("--ring=64k", "--limit=1k"):
            with self.subTest(option):
                self.tool("record", "--heap", option, "./app", 300000)
                self.assertEqual(self.own("peak"), {"keep": 300, "big": 5000000})
                self.assertEqual(self.own("leak"), {"keep": 300})

    def test_each_process_has_its_own_peak(self):
        self.build("peaks.c")
        self.build(CHURN, output="other")
        self.tool("record", "--heap", "sh", "-c", "./app; ./other 1")
        self.assertEqual(self.own("peak", "--process=app"), PEAK)
        self.assertEqual(self.own("peak", "--process=other"), {"keep": 300, "big": 5000000})

    def test_against_massif(self):
        self.need("valgrind")
        self.record()
        self.build("peaks.c", "-g", output="plain")
        self.run_command("valgrind", "--tool=massif", "--peak-inaccuracy=0", "--threshold=0",
                         "--massif-out-file=massif", "./plain")
        tree = (self.dir / "massif").read_text().split("heap_tree=peak")[1].split("#---")[0]
        self.assertEqual(self.own("peak"), {name: int(size) for size, name in
                                            re.findall(r"\n n\d+: ([1-9]\d*) \w+: (\w+)", tree)})


class Views(Heap):
    def test_bytes_have_units_in_text_only(self):
        self.record()
        self.assertRegex(self.out("report", "-f", "peak", "-s", "peak"),
                         r"3\.0 MB +3\.0 MB +buffer")
        self.assertIn(",3000000,", self.out("report", "--format=csv"))
        self.assertNotIn("live", self.out("report"))
        self.assertIn("live total", self.out("report", "-r", "~30ms"))
        self.tool("flame", "--weight=peak")
        self.assertIn("3.0 MB = 3,000,000 B", (self.dir / "flame.svg").read_text())

    def test_a_gate(self):
        self.build(CHURN)
        self.tool("record", "--heap", "-d", "old", "./app", 1)
        self.build(CHURN.replace("5000000", "8000000"))
        self.tool("record", "--heap", "-d", "new", "./app", 1)
        self.tool("diff", "old", "new", "--fail-on=peak>4MB")
        self.assertIn("big", self.tool("diff", "old", "new", "--fail-on=peak>2MB", status=1).stderr)

    def test_perfetto(self):
        self.need("protoc")
        self.record()
        self.tool("dump", "--format=perfetto", "-o", "out")
        with open(self.dir / "out", "rb") as file:
            text = self.run_command("protoc", f"-I{SOURCES}", "--decode=Trace",
                                    SOURCES / "perfetto.proto", stdin=file).stdout
        track, = re.findall(r'uuid: (\d+)\s+name: "heap"', text)
        sizes = [int(size) for size in re.findall(rf"track: {track}\s+\w+: (\d+)", text)]
        self.assertEqual((max(sizes), sizes[-1]), (sum(PEAK.values()), sum(LEAK.values())))

    def test_page(self):
        self.need("chromium")
        self.record()
        self.tool("html")
        self.node("heap.js")
