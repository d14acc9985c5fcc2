"""Counting and sampling on other machines, which a made-up sysfs and a stand-in imitate."""

import json
import os
import re
import unittest
from pathlib import Path

from support import SANITIZED, TOOL, Case

SOFTWARE = 1
FAULTS, MINOR_FAULTS, MAJOR_FAULTS = 2, 5, 6
TOUCH = """
    static char pages[2000 << 16];
    void touch(void) { for (long i = 0; i < 2000; i++) pages[i << 16] = 1; }
    int prctl(int, long, long, long, long);
    int main(void) { prctl(41 /* No huge pages */, 1, 0, 0, 0); touch(); }"""


class Machine(Case):
    env = {}

    def devices(self, files):
        for path, text in files.items():
            file = self.dir / "sys/bus/event_source/devices" / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(f"{text}\n")
        self.env = {**self.env, "SYSFS_PATH": "sys"}

    def imitate(self, kind):
        if SANITIZED:
            self.skipTest("a sanitizer must be the first library")
        self.build("other_machine.c", f"-D{kind}", "-shared", "-fPIC", output="machine.so")
        self.env = {**self.env, "LD_PRELOAD": "./machine.so"}

    def there(self, *args, **options):
        return self.tool(*args, env=self.env, **options)


class Sampling(Machine):
    def test_profile_where_perf_events_are_forbidden(self):
        self.imitate("FORBIDDING")
        self.build("busy.c", "-O2", "-pg")
        self.assertRegex(self.there("record", "--profile", "./app", "arcs").stderr,
                         "cannot sample.*coarse clock.*counts are exact. To sample: .*(root|CAP_)")
        report = self.json("report", "-s", "self")
        self.assertEqual(report["tick_ns"], 250_000)
        self.assertEqual([report["functions"][0][key] for key in ("label", "calls")], ["spin", 20])
        self.assertGreater(report["functions"][0]["self_error_ns"], 0)
        self.assertIn("cannot sample", self.there("record", "--sample", "true", status=2).stderr)

    def test_absent_cpus_get_no_ring(self):
        self.imitate("SPARSE")
        self.build("busy.c", "-O2")
        self.there("record", "--sample", "./app", "arcs")
        self.assertGreater(self.json("report")["sampling"]["samples"], 0)

    def test_the_kernel_by_name(self):
        symbols = Path("/proc/kallsyms").read_text()
        if os.getuid() or not re.search("(?m)^0*[1-9a-f].* vfs_read$", symbols):
            self.skipTest("it takes root, and a kernel that shows its addresses")
        self.tool("record", "--sample=4000", "dd", "if=/dev/zero", "of=/dev/null", "bs=1M",
                  "count=3000")
        if not self.json("report")["sampling"]["with_kernel"]:
            self.skipTest("the kernel may not be sampled")
        stacks = self.paths(weight="self")
        self.assertRegex(max(stacks, key=stacks.get),
                         r"read;\[kernel\];(\S+_\[k\];)*vfs_read_\[k\](;\S+_\[k\])*$")
        self.assertIn("vfs_read_[k]", self.out("report"))


@unittest.skipUnless({0, 1} <= os.sched_getaffinity(0), "it needs CPUs 0 and 1")
class Hybrid(Machine):
    def setUp(self):
        super().setUp()
        self.imitate("HYBRID")
        self.devices({"cpu_core/type": 4, "cpu_core/cpus": 0,
                      "cpu_atom/type": 10, "cpu_atom/cpus": "1-4095"})
        self.build("""
            #include <sched.h>
            #include <time.h>
            void stay(int cpu, int ms) {
                cpu_set_t set = {0};
                CPU_SET(cpu, &set);
                sched_setaffinity(0, sizeof set, &set);
                for (clock_t end = clock() + ms * 1000; clock() < end;) {}
            }
            int main(void) { stay(0, 200); stay(1, 600); }""")

    def assert_a_quarter(self, text):
        share = re.search(r"on the cores of cpu_core only, which had (\d+)% of the CPU time", text)
        self.assertTrue(share, text)
        self.assert_between(15, int(share[1]), 45)

    def test_an_event_that_one_type_of_core_lacks(self):
        for event in ("L1-dcache-load-misses", "cpu_core/L1-dcache-load-misses/",
                      "cpu_core/cycles/"):
            with self.subTest(event=event):
                self.there("record", "-e", event, "./app")
                self.assert_a_quarter(self.json("report")["counters"][0]["remark"])

    def test_sampling_one_type_of_core(self):
        self.assert_a_quarter(
            self.run_command("taskset", "-c", 1, TOOL, "record", "--sample-event=cpu_core/cycles/",
                             "./app", env=self.env).stderr)
        self.assertIn("main;stay", "\n".join(self.paths(weight="self")))
        self.assertLess(self.json("report")["total_ns"], .4e9)
        self.assertNotIn("cores of", self.there("record", "--sample", "./app").stderr)


class Metrics(Machine):
    def setUp(self):
        super().setUp()
        self.build(TOUCH)

    def test_top_down(self):
        self.devices({"cpu/type": SOFTWARE, "cpu/format/event": "config:0-7",
                      "cpu/events/topdown-retiring": f"event={FAULTS}",
                      "cpu/events/topdown-bad-spec": f"event={MAJOR_FAULTS}",
                      "cpu/events/topdown-fe-bound": f"event={MINOR_FAULTS}",
                      "cpu/events/topdown-be-bound": f"event={MINOR_FAULTS}",
                      "cpu/events/topdown-be-bound.scale": 2})
        shares = {"retiring-percent": 25, "bad-speculation-percent": 0,
                  "frontend-bound-percent": 25, "backend-bound-percent": 50}
        self.there("record", "-M", "topdown", "./app")
        row = next(row for row in self.json("report")["functions"] if row["label"] == "touch")
        self.assertEqual({key: row[key] for key in shares}, shares)
        totals = json.loads(self.there("stat", "-j", "-M", "TopdownL1", "./app").stderr)["metrics"]
        self.assertEqual({key: round(share) for key, share in totals.items()}, shares)

    def test_a_metric_that_cannot_be_had(self):
        self.devices({"cpu/type": SOFTWARE})
        for name, message in (("topdown", "no events for topdown"), ("icp", "ipc")):
            result = self.there("record", "-M", name, "echo", "ran", status=2)
            self.assertEqual(result.stdout, "")
            self.assertIn(message, result.stderr)

    def test_list_on_a_cpu_that_libpfm4_does_not_know(self):
        self.devices({"cpu/type": SOFTWARE, "cpu/format/event": "config:0-7",
                      "cpu/events/mine": f"event={FAULTS}"})
        self.env["LIBPFM_FORCE_PMU"] = "none"
        result = self.there("list")
        self.assertRegex(result.stderr, "libpfm4 does not know this CPU.*sysfs.*raw")
        self.assertRegex(result.stdout, "cpu/mine/ +pmu +yes")
