"""stat's repeats and layouts."""

import json
import statistics

from support import Case

# Each run takes 1,000 more page faults than the one before.
GROWING = """
    #include <stdio.h>
    #include <sys/prctl.h>
    static char pages[3000 << 16];
    void touch(long count) { while (count--) pages[count << 16] = 1; }
    int main(void) {
        FILE *runs = fopen("runs", "a");
        fputc('.', runs);
        prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
        touch(ftell(runs) * 1000);
    }"""


class Stat(Case):
    def stat(self, *options):
        self.build(GROWING)
        return self.tool("stat", *options, "./app").stderr

    def test_repeats_give_the_mean_and_its_standard_error(self):
        result = json.loads(self.stat("-j", "-r", 3, "-e", "faults"))
        faults, = result["counters"]
        self.assertEqual((result["runs"], (self.dir / "runs").read_text()), (3, "..."))
        self.assert_between(2000, faults["count"], 2400)
        self.assertAlmostEqual(faults["spread_percent"] * faults["count"] / 100,
                               statistics.stdev([1000, 2000, 3000]) / 3 ** .5, delta=30)
        self.assertAlmostEqual(result["top_functions"]["faults"][0]["self"], 3000, delta=2)

    def test_fields_are_in_the_order_of_perfs(self):
        clock, faults = (line.split(";") for line in
                         self.stat("-x;", "-e", "task-clock,faults").splitlines())
        self.assertEqual([clock[i] for i in (1, 2, 4, 6)],
                         ["msec", "task-clock", "100.00", "CPUs utilized"])
        self.assert_between(1000, int(faults[0]), 1400)
        rate = float(faults[5]) * {"/sec": 1, "K/sec": 1e3, "M/sec": 1e6}[faults[6]]
        self.assertAlmostEqual(rate * int(clock[3]) / 1e9 / int(faults[0]), 1, delta=.02)

    def test_each_level_of_detail_adds_events(self):
        for options, there, absent in (([], "branch-misses", "LLC"), (["-d"], "LLC-loads", "TLB"),
                                       (["-dd"], "iTLB-loads", "prefetch")):
            text = self.stat(*options)
            self.assertIn(there, text)
            self.assertNotIn(absent, text)

    def test_a_file_takes_the_place_of_standard_error(self):
        self.assertNotIn("faults", self.stat("-o", "out", "-e", "faults"))
        self.assertRegex((self.dir / "out").read_text(), r"1,\d\d\d +faults")

    def test_two_layouts(self):
        self.assertIn("choose one", self.refused("stat", "-j", "-x,", "echo", "ran"))
