"""Counters and --sched on real programs, and the names of events."""

import os
import re
import shutil
import sys
import unittest
from pathlib import Path

from support import BUILD, EVENTS, OTHER_PG, ROOT, SANITIZED, TOOL, Case, event_error, only_on

LOOP = """
    #ifdef __x86_64__
    #define COUNT_DOWN "1: dec %0; jnz 1b"
    #else
    #define COUNT_DOWN "1: subs %0, %0, 1; b.ne 1b"
    #endif
    void loop(void) { long n = 10000000; __asm__ volatile(COUNT_DOWN : "+r"(n) : : "cc"); }
    int main(void) { loop(); }"""


class WithEvents(Case):
    def event(self, name, **options):
        rows = self.json("list", name, **options)["events"]
        return next(row for row in rows if row["event"] == name)

    def column(self, key):
        return {row["function"]: row[key] for row in self.json("report")["functions"]}


class KnownAnswers(WithEvents):
    """Each function of known.c runs three times: in the first thread, another, and a child."""

    def setUp(self):
        super().setUp()
        self.need_event("page-faults")
        self.build("known.c")

    def assert_counts(self, event, expected, *options):
        self.tool("record", "-e", event, *options, "./app", "200000")
        counts = self.column(f"{event}_self")
        self.assertEqual({name: counts[name] for name in expected}, expected)

    def test_page_faults_under_every_hook(self):
        for flags in ("-pg", f"-pg {OTHER_PG}", "-finstrument-functions"):
            self.build("known.c", *flags.split())
            self.assert_counts("page-faults", {"touch": 3000, "idle": 0, "nothing": 0})
        self.assert_counts("faults", {"touch": 3000, "nothing": 0}, "--clock=mono")
        self.assert_counts("faults", {"touch": 3000}, "-F", "touch")

    def test_breakpoint(self):
        self.need_event("a breakpoint")
        self.assert_counts("mem:watched:w", {"scribble": 900, "work": 0, "main": 0})
        self.assertIn("mean 'watched'", self.refused("record", "-e", "mem:watchd:w", "./app"))
        five = ",".join(f"mem:watched+{offset}/1:w" for offset in range(5))
        self.assertIn("too many breakpoints", self.refused("record", "-e", five, "./app"))

    def test_tracepoints_leave_out_the_tracers_system_calls(self):
        self.need_tracepoint("syscalls:sys_enter_write")
        self.assert_counts("syscalls:sys_enter_write", {"talk": 210, "work": 0})
        self.assert_counts("raw_syscalls:sys_enter",
                           {"talk": 210, "nap": 3, "idle": 0, "nothing": 0})
        self.tool("record", "-e", "task-clock,raw_syscalls:sys_enter", "./app", "2000")
        self.assertEqual(self.column("raw_syscalls:sys_enter_total")["idle"], 0)

    def test_count_in(self):
        for flag in ("-pg", "-finstrument-functions"):
            self.build("known.c", flag)
            self.assert_counts("page-faults", {"touch": 3000, "work": None}, "--count-in", "touch")

    def test_a_sleep_is_blocked_time(self):
        for options in ([], ["-N", "nap"], ["-t", "1ms", "-D", "2"]):
            run_ns = self.timed("record", "--sched", *options, "./app")
            self.assert_between(3 * 45_000_000, self.column("blocked_total_ns")["work"], run_ns)
            for row in self.json("report")["functions"]:
                self.assertEqual(row["cpu_ns"] + row["blocked_ns"] + row["preempted_ns"],
                                 row["self_ns"])
        self.tool("record", "--sched", "./app")
        self.assertEqual(self.column("blocked_ns")["scribble"], 0)
        self.assertEqual(len(re.findall(r"nap\(\) {\n(?s:.*?)/\* blocked", self.out("replay"))), 3)

    def test_sharing_a_core_is_preempted_time(self):
        self.build("#include <pthread.h>\n volatile int turn;"
                   "void *spin(void *me) { for (int i = 0; i < 5; i++) {"
                   "while (turn != !me) {} turn = !turn; } return 0; }"
                   "int main(void) { pthread_t t; pthread_create(&t, 0, spin, &t); spin(0); }")
        core = min(os.sched_getaffinity(0))
        self.tool("record", "--sched", "./app", preexec_fn=lambda: os.sched_setaffinity(0, {core}))
        # One waits while the other runs, in all of the ten turns but the first and the last.
        self.assertGreater(self.column("preempted_ns")["spin"], self.column("cpu_ns")["spin"] / 2)

    def test_a_closed_descriptor_is_noticed_and_the_new_file_is_left_alone(self):
        self.build("#include <stdio.h>\n#include <unistd.h>\n"
                   "void early(void) {} void late(void) {}"
                   "int main(void) { early(); for (int fd = 3; fd < 1000; fd++) dup2(0, fd);"
                   "late(); putchar(getchar()); }")
        result = self.tool("record", "-e", "task-clock,page-faults", "./app", input="x")
        self.assertEqual(result.stdout, "x")
        self.assertRegex(result.stderr, "task-clock was lost.*closed its descriptor")
        counts = self.column("task-clock_self")
        self.assertEqual({name for name in counts if counts[name] is None}, {"main", "late"})
        self.assertIsNotNone(self.column("page-faults_self")["late"])

    def record_snippet(self, events, body, status=0):
        self.build("#include <stdlib.h>\n#include <string.h>\n#include <sys/prctl.h>\n"
                   "#include <unistd.h>\n char pages[9999999];"
                   "void touch(void) { memset(pages, 1, sizeof pages); }"
                   "int main(void) { " + body + " }")
        return self.tool("record", "-e", events, "./app", status=status).stderr

    def test_a_call_that_ends_its_process(self):
        self.assertNotIn("warning", self.record_snippet("faults", "pages[99999]++; _exit(0);"))
        self.assertGreater(self.column("faults_self")["main"], 0)
        self.assertIn("missing from the counters",
                      self.record_snippet("faults", "abort();", status=134))

    def test_counters_that_the_program_turns_off_are_unavailable(self):
        self.assertIn("turned its counters off", self.record_snippet(
            "faults", "prctl(PR_TASK_PERF_EVENTS_DISABLE); touch();"))
        self.assertIsNone(self.column("faults_self")["touch"])

    def test_a_vfork_child_cannot_lose_its_parents_counter(self):
        self.record_snippet("task-clock", "if (!vfork()) { closefrom(3); _exit(0); } touch();")
        # No core fills 10 MB in 50 us.
        self.assertGreater(self.column("task-clock_self")["touch"], 50_000)
        self.assertIsNone(self.json("report")["tracer_percent"])

    def test_stat_agrees_with_perf_stat(self):
        text = self.tool("stat", "./app").stderr
        self.assertRegex(text, r"(?s)msec task-clock .*CPUs utilized.*elapsed.* 3000 .* 3  touch")
        ours = int(re.search(r"([\d,]+) +page-faults", text)[1].replace(",", ""))
        perf = shutil.which("perf") and self.run_command(
            "perf", "stat", "-x,", "-e", "page-faults", "./app", status=None)
        if not perf or perf.returncode:
            self.skipTest("perf does not run here")
        # Loading and starting the runtime takes some faults too.
        self.assertAlmostEqual(ours, int(perf.stderr.split(",")[0]), delta=300)

    def test_stat_on_a_plain_program(self):
        result = self.tool("stat", "-e", "faults", "sh", "-c", "echo out; exit 3", status=3)
        self.assertEqual(result.stdout, "out\n")
        self.assertRegex(result.stderr, r"\d+ +faults")
        self.assertNotIn("warning", result.stderr)
        self.build("char *getenv(); int main(void) { return !!getenv(\"LD_PRELOAD\"); }", "-O2")
        self.assertNotIn("tracer", self.tool("stat", "./app").stderr)

    def test_stat_sees_a_library_that_is_loaded_later(self):
        self.build("void late(void) {}", "-pg", "-shared", "-fPIC", output="lib.so")
        self.build("#include <dlfcn.h>\nint main(void) {"
                   "((void (*)(void))dlsym(dlopen(\"./lib.so\", RTLD_NOW), \"late\"))(); }", "-O2")
        text = self.tool("stat", "./app").stderr
        self.assertNotIn("not instrumented", text)
        self.assertIn("tracing 1 call.", text)

    def test_without_privileges(self):
        if os.getuid() or Path("/proc/sys/kernel/perf_event_paranoid").read_text() != "2\n":
            self.skipTest("this needs root, to become nobody, and perf_event_paranoid 2")
        for name in ("ftrace-c", "libftrace-c.so"):
            shutil.copy(BUILD / name, self.dir)
        os.chown(self.dir, 65534, 65534)

        def as_nobody(*args, **options):
            return self.run_command("./ftrace-c", "record", *args, "./app", user=65534, **options)

        as_nobody("--sched", "-e", "page-faults")
        self.assertEqual(self.column("page-faults_self")["touch"], 3000)
        self.assertGreater(self.column("blocked_ns")["nap"], 3 * 45_000_000)
        self.assertIn("page-faults: user mode only", self.shown("report"))
        self.assertRegex(as_nobody("-e", "cs", status=2).stderr, "paranoid is 2; .*=1.*--sched")
        self.assertIn("with :u", as_nobody("-e", "faults:k", status=2).stderr)


class Hardware(WithEvents):
    def test_a_loop_of_known_length(self):
        self.need_event("cycles")
        self.need_event("instructions")
        self.build(LOOP)
        self.tool("record", "-e", "cycles:u,instructions:u", "./app")
        self.assertAlmostEqual(self.column("instructions:u_self")["loop"], 20_000_000, delta=20_000)
        self.assertGreater(self.column("ipc:u")["loop"], 0)

    def test_no_pmu_stops_the_recording(self):
        if not event_error(**EVENTS["cycles"]):
            self.skipTest("this machine has a PMU")
        self.assertEqual(self.event("cycles")["opens"], "no")
        self.assertRegex(self.refused("record", "-e", "cycles", "echo", "ran"), "event 'cycles': ")
        self.assertEqual(os.listdir(self.dir), [])


class Names(WithEvents):
    def encoding(self, name, **options):
        row = self.event(name, **options)
        return row["type"], int(row["config"], 16)

    def test_generic_and_raw(self):
        (self.dir / "empty").mkdir()
        for name, encoding in (("cpu-cycles", (0, 0)), ("branch-misses:uH", (0, 5)), ("cs", (1, 3)),
                               ("L1-dcache-load-misses", (3, 0x10000)), ("l1d-write", (3, 0x100)),
                               ("dTLB-stores", (3, 0x103)), ("r010b", (4, 0x10b))):
            self.assertEqual(self.encoding(name, env={"SYSFS_PATH": "empty"}), encoding, name)

    @only_on("x86_64", "libpfm4 has only its own CPU's events")
    def test_native(self):
        env = {"LIBPFM_ENCODE_INACTIVE": "1"}
        self.assertEqual(self.encoding("skl::BR_MISP_RETIRED:ALL_BRANCHES:uk", env=env), (4, 0xc5))
        self.assertEqual(self.encoding("skl::mem_load_retired.l1_miss:c=2", env=env),
                         (4, 0x20008d1))

    @only_on("x86_64", "libpfm4 has only its own CPU's events")
    def test_a_mask_that_looks_like_a_modifier(self):
        self.assertEqual(self.encoding("hsw::L2_LINES_IN:S:u", env={"LIBPFM_ENCODE_INACTIVE": "1"}),
                         self.encoding("hsw::L2_LINES_IN:S", env={"LIBPFM_ENCODE_INACTIVE": "1"}))

    def test_pmu_terms_and_hybrid_cores(self):
        for path, text in (("cpu_core/type", "4"), ("cpu_core/cpus", "0"), ("cpu_atom/type", "10"),
                           ("cpu_atom/cpus", "1"), ("cpu_atom/format/event", "config:0-7,32-35"),
                           ("cpu_atom/format/edge", "config:18"),
                           ("cpu_atom/events/mine", "event=0x3c,edge")):
            file = self.dir / "sys/bus/event_source/devices" / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text + "\n")
        env = {"SYSFS_PATH": "sys"}
        self.assertEqual(self.encoding("cpu_atom/event=0x1c2,edge/u", env=env), (10, 0x1000400c2))
        self.assertEqual(self.encoding("cpu_atom/mine/", env=env), (10, 0x4003c))
        self.assertEqual(self.encoding("instructions", env=env), (0, 10 << 32 | 1))
        for name, message in (("cpu_atom/event=0x1000/", "does not fit"),
                              ("cpu_atom/evnt=1/", "'event'"),
                              ("cpu_atom/period=9/", "for sampling"), ("gpu/x/", "no PMU called")):
            result = self.tool("record", "-e", name, "true", env=env, status=2)
            self.assertIn(message, result.stderr)

    def test_mistakes_stop_the_recording_before_it_starts(self):
        for events, message in (("page-fualts", "did you mean 'page-faults'"), ("", "empty"),
                                ("cycles:pp", "only means something for sampling"),
                                ("cs:u", "always be 0"), ("mem:x:q", "w, rw or x"),
                                (",".join(["faults"] * 9), "the limit is 8")):
            self.assertIn(message, self.refused("record", "-e", events, "echo", "ran"))
        self.assertIn("add -e", self.refused("record", "--count-in", "f", "echo", "ran"))

    def test_list(self):
        self.assertRegex(self.out("list", "faults"), r"page-faults +software +\w.* Page faults")
        self.assertNotIn("cycles", self.out("list", "*-clock"))
        self.assertIn("no such event", self.refused("list", "zzzz"))


class HostilePrograms(WithEvents):
    @unittest.skipIf(SANITIZED, "the ordinary build runs these")
    def test_counters_disturb_none_of_them(self):
        self.need_event("page-faults")
        result = self.run_command(
            sys.executable, ROOT / "tests/programs/run", "--tool", TOOL, "--variant", "gcc-pg-O2",
            "--option=--event=page-faults", "--option=--sched", status=None)
        self.assertRegex(result.stdout, r"^\d+ passed, 0 failed")
