"""Hardware counters, less the hooks: on a PMU wherever there is one, and on a stand-in."""

import json
import os
import re
import shutil
import unittest
from pathlib import Path

from support import BUILD, MACHINE, OTHER_PG, PADDED, SANITIZED, TOOL, Case, only_on

# The guest says so when its counts are those of its instructions alone.
CYCLES_AN_INSTRUCTION = int(os.environ.get("FTRACE_CYCLES_AN_INSTRUCTION", 0))
USER_READS = Path("/proc/sys/kernel/perf_user_access")
BUILDS = (["-pg"], ["-pg", OTHER_PG], ["-finstrument-functions"], [PADDED])
BOTH = "cycles:u,instructions:u"
EXACT = "instructions:u"


class Exact(Case):
    def prepare(self, *flags):
        """Builds exact.c, and notes how many instructions each function has."""
        common = ["-O1", "-fno-optimize-sibling-calls", "-Wl,-z,now"]
        self.build("exact.c", *common, *flags)
        self.patches = ["-P", ".@app"] if PADDED in flags else []
        # The passing of these hooks' arguments is no part of a function's own code.
        is_plain = "-finstrument-functions" in flags
        self.build("exact.c", *common, *([] if is_plain else flags), output="own")
        code = self.run_command("objdump", "-d", "--no-show-raw-insn", "own").stdout
        self.sizes = {name: len(re.findall(r"(?m):\t(?!nop|cs nop|data16|xchg)", body))
                      for name, body in re.findall(r"<(\w+)>:\n((?:.+\n)*)", code)}
        self.sizes["spin"] += 2 * 999

    def rows(self):
        return {row["function"]: row for row in self.json("report")["functions"]}

    def assert_own_counts(self, names="leaf spin once caller descend"):
        """The prologue of a callee, which runs before its hook, may go to its caller."""
        rows = self.rows()
        for name in names.split():
            self.assertAlmostEqual(rows[name][f"{EXACT}_self"] / rows[name]["calls"],
                                   self.sizes[name], delta=10, msg=name)
        return rows

    def assert_cycles(self, rows, factor):
        for name in ("leaf", "spin", "caller"):
            self.assertAlmostEqual(rows[name]["cycles:u_self"] / rows[name]["calls"],
                                   factor * self.sizes[name], delta=factor * 10, msg=name)

    def hook_instructions(self, rows):
        calls = sum(rows[name]["calls"] for name in ("leaf", "caller"))
        return sum(rows[name][f"{EXACT}_raw_self"] - rows[name][f"{EXACT}_self"]
                   for name in ("leaf", "caller")) / calls


@only_on("x86_64", "it single-steps rdpmc")
@unittest.skipIf(SANITIZED, "a sanitizer must be the first library")
class StandIn(Exact):
    def setUp(self):
        super().setUp()
        self.build("stepped_pmu.c", "-O2", output="pmu")
        self.build("stepped_pmu.c", "-DPRELOADED", "-shared", "-fPIC", output="pmu.so")

    def record(self, *options):
        self.tool("record", "-e", BOTH, *self.patches, *options, "env", "-u", "LD_PRELOAD", "./pmu",
                  "./app", "plain", "8", env={"LD_PRELOAD": "./pmu.so"})

    def test_each_kind_of_hook_is_left_out(self):
        for flags in BUILDS:
            with self.subTest(flags=flags):
                self.prepare(*flags)
                self.record()
                rows = self.assert_own_counts()
                self.assert_cycles(rows, 2)
                self.assert_between(100, self.hook_instructions(rows), 250)
        self.assertRegex(self.shown("report"), r"(?s)leaf \*\n.*taken off")
        self.assertNotRegex(self.out("report"), r"spin \*|_raw")

    def test_calls_that_are_left_out_add_only_their_own(self):
        self.prepare("-pg")
        self.sizes["caller"] += 3 * self.sizes["leaf"]
        self.record("-N", "leaf")
        self.assert_own_counts("spin once caller")


class OnAPmu(Exact):
    def setUp(self):
        super().setUp()
        self.need_event("instructions")

    def record(self, way, rounds, *options, events=BOTH):
        return self.tool("record", "-e", events, *self.patches, *options,
                         "./app", way, rounds).stderr

    def test_each_kind_of_hook_is_left_out(self):
        for flags in BUILDS:
            with self.subTest(flags=flags):
                self.prepare(*flags)
                self.record("plain", 2000)
                rows = self.assert_own_counts()
                if CYCLES_AN_INSTRUCTION:
                    self.assert_cycles(rows, CYCLES_AN_INSTRUCTION)
                    self.assertLess(self.hook_instructions(rows), 200 if "-pg" in flags else 215)

    def test_threads_signals_and_children(self):
        self.prepare("-pg")
        for way in ("threads", "fork", "signals"):
            with self.subTest(way=way):
                self.record(way, 10000)
                self.assert_own_counts()
        self.assert_own_counts("handler")

    def test_other_options(self):
        self.prepare("-pg", "-g")
        for options in (["--clock=mono"], ["--clock=coarse"], ["-a"], ["--summary"], ["--sched"],
                        ["-e", "page-faults"], ["-e", "task-clock"], ["--count-in", "."]):
            with self.subTest(options=options):
                self.record("plain", 300, *options)
                self.assert_own_counts()

    def test_a_register_that_wraps(self):
        self.prepare("-pg")
        self.record("long", 1, events=EXACT)
        self.assertAlmostEqual(self.rows()["spin"][f"{EXACT}_self"], 4_600_000_000, delta=50_000)

    def test_a_user_without_privileges(self):
        if os.getuid() or int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
            self.skipTest("it takes root, and a kernel that lets a user count")
        self.prepare("-pg")
        self.dir.chmod(0o777)
        for file in [TOOL, *BUILD.glob("libftrace-c*.so")]:
            shutil.copy(file, self.dir)
        self.run_command("./ftrace-c", "record", "-e", BOTH, "./app", "plain", 300, user=65534)
        self.assert_own_counts()

    def test_user_reads_off(self):
        if not CYCLES_AN_INSTRUCTION:
            self.skipTest("it changes a setting of the whole machine, so it runs only in the guest")
        self.prepare("-pg")
        self.addCleanup(USER_READS.write_text, "1")
        USER_READS.write_text("0")
        self.assertIn("perf_user_access=1", self.record("plain", 300))
        self.assert_cycles(self.assert_own_counts(), CYCLES_AN_INSTRUCTION)

    def spellings(self, count):
        """As many names for instructions."""
        pmu = next(path.name for path in Path("/sys/bus/event_source/devices").iterdir()
                   if path.name == "cpu" or (path / "cpus").exists())
        code = {"x86_64": "0xc0", "aarch64": "8"}[MACHINE]
        return ",".join(f"{pmu}/event={code},name=i{i}/u" for i in range(count))

    def test_groups(self):
        self.prepare("-pg")
        self.record("plain", 300, events=f"{BOTH},{self.spellings(2)}")
        row = self.assert_own_counts()["spin"]
        for name in ("i0", "i1"):
            self.assertAlmostEqual(row[f"{name}_self"], row[f"{EXACT}_self"], delta=300 * 2)

    def test_too_many_events(self):
        if not CYCLES_AN_INSTRUCTION:
            self.skipTest("only the guest's number of registers is known")
        self.assertIn("too many hardware events",
                      self.refused("record", "-e", self.spellings(8), "echo", "ran"))

    def test_stat_does_not_compete_with_itself(self):
        self.prepare("-pg")
        self.tool("stat", "-j", "-o", "out", "-e", f"{BOTH},{self.spellings(2)}",
                  "./app", "plain", 3000)
        result = json.loads((self.dir / "out").read_text())
        self.assertEqual([it["counted_percent"] for it in result["counters"]], [100] * 4)
        self.assertGreater(result["counters"][1]["count"], 3000 * 2000)
        self.assertEqual(result["top_functions"]["cycles:u"][0]["function"], "spin")
        if CYCLES_AN_INSTRUCTION:
            self.assertAlmostEqual(result["metrics"]["ipc:u"], 1 / CYCLES_AN_INSTRUCTION, places=2)

    def test_a_sample_of_cycles_weighs_its_period(self):
        self.build("""
            #include <unistd.h>
            static inline void work(void) { for (volatile int i = 0; i < 20000; i++) {} }
            __attribute__((noinline)) void steady(void) { for (int i = 0; i < 1500; i++) work(); }
            __attribute__((noinline)) void bursty(void) {
                for (int i = 0; i < 1500; i++) work(), usleep(1000);
            }
            int main(void) { bursty(); steady(); }""", "-O2")
        self.tool("record", "--sample", "./app")
        self.assertEqual(self.json("report")["sampling"]["event"], "cycles")
        rows = self.rows()
        self.assert_between(0.6, rows["bursty"]["self_ns"] / rows["steady"]["self_ns"], 1.6)
