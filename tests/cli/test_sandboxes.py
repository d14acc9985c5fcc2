"""Programs that confine themselves or their children, with seccomp, namespaces and limits."""

import re
import shutil

from support import MACHINE, ROOT, TOOL, Case, only_on

LEAVES = "void leaf(void) {} int main(void) { for (int i = 0; i < 1000; i++) leaf(); }"
SLEEPER = "#include <unistd.h>\n void nap(void) { usleep(200000); } int main(void) { nap(); }"


def runtime_calls():
    """The system calls that the runtime's source makes of its own accord."""
    return {name for path in (ROOT / "runtime").rglob("*.c")
            for name in re.findall(r"\bSYS\((\w+)", path.read_text())}


class Sandboxed(Case):
    def numbers(self, *names):
        text = "#include <sys/syscall.h>\n" + ",".join(f"SYS_{name}" for name in names)
        return self.run_command("gcc", "-E", "-P", "-", input=text).stdout.strip().replace(" ", "")

    def assert_whole(self, result, **calls):
        self.assertNotIn("warning", result.stderr)
        self.assertEqual({name: self.calls().get(name) for name in calls}, calls)
        self.assertTrue(self.json("report")["complete"])

    def assert_gap(self, result, message):
        self.assertRegex(result.stderr, message)
        self.assertFalse(self.json("report")["complete"])

    def need_namespaces(self, *flags):
        tried = self.run_command("unshare", "-Ur", *flags, "true", status=None)
        if tried.returncode:
            self.skipTest(f"unshare {' '.join(flags)} fails here: {tried.stderr.strip()}")


class Seccomp(Sandboxed):
    def setUp(self):
        super().setUp()
        self.build("confine.c", output="confine")
        self.build(LEAVES)

    def test_the_manual_lists_every_system_call(self):
        section = (ROOT / "docs/limits.md").read_text().split("## Sandboxes")[1].split("\n## ")[0]
        rows = "".join(line.split("|")[2] for line in section.splitlines() if line[:1] == "|")
        self.assertEqual(set(re.findall(r"`(\w+)`", rows)), runtime_calls())

    def test_every_call_of_the_runtime_may_be_forbidden(self):
        forbidden = self.numbers(*runtime_calls())
        for options in ([], ["--count"], ["--clock=mono"]):
            result = self.tool("record", *options, "./confine", "kill", forbidden)
            self.assertEqual(result.stdout, "ok\n")
            self.assert_whole(result, early=1, late=10000)

    def test_children_obey_the_filter_too(self):
        loaders = {"openat", "pread64", "read", "mmap", "mprotect", "munmap", "close"}
        loaders |= {"faccessat"} if MACHINE == "aarch64" else set()
        forbidden = self.numbers(*runtime_calls() - loaders)
        self.tool("record", "./confine", "kill", forbidden, "./app")
        self.assertEqual(self.calls()["leaf"], 1000)
        forbidden = self.numbers("socket", "gettid", "tgkill", "madvise")
        for command in (["sh", "-c", "./app; true"], ["env", "-i", "./app"], ["system", "./app"]):
            self.assert_whole(self.tool("record", "./confine", "kill", forbidden, *command),
                              leaf=1000)

    def test_a_child_does_not_see_the_copy_of_the_filter(self):
        shown = self.tool("record", "./confine", "kill", self.numbers("socket"), "env").stdout
        self.assertEqual(re.findall(r"(?m)^FTRACE_C_\w+", shown), ["FTRACE_C_SESSION"])

    def test_where_the_clock_is_forbidden_tracing_stops_and_says_so(self):
        ways = {"x86_64": [("strict", "strict mode"), ("no-clock", "PR_SET_TSC.*--clock=mono")],
                "aarch64": [("strict", "strict mode")]}
        for how, cause in ways[MACHINE]:
            result = self.tool("record", "./confine", how, "")
            self.assertEqual(result.stdout, "ok\n")
            if how == "no-clock" and self.json("info")["clock"] == "monotonic":
                self.skipTest("this machine does not use the CPU's clock")
            self.assert_gap(result, f"tracing stopped early in '.*confine': .*{cause}")
            self.assertEqual(self.calls(), {"main": 1, "early": 1})

    @only_on("x86_64", "PR_SET_TSC")
    def test_the_monotonic_clock_works_without_the_cpus(self):
        self.assert_whole(self.tool("record", "--clock=mono", "./confine", "no-clock", ""),
                          late=10000)

    def test_values_that_may_not_be_read(self):
        result = self.tool("record", "-A", "late@arg1/s", "./confine", "kill",
                           self.numbers("process_vm_readv"))
        self.assertIn("10,000 values could not be read from memory", result.stderr)

    def test_a_denied_event_is_not_blamed_on_memory(self):
        self.need_event("page-faults")
        result = self.tool("record", "-e", "page-faults", "./confine", "fail",
                           self.numbers("perf_event_open"), "./app")
        self.assertRegex(result.stderr, "page-faults was lost .* denies perf_event_open")
        self.assertNotIn("ulimit", result.stderr)

    def test_a_kernel_that_lacks_what_gvisor_does(self):
        self.build("int fork(), wait(); void leaf(void) {} int main(void) { fork();"
                   "for (int i = 0; i < 300000; i++) leaf(); wait(0); }")
        self.build("confine.c", "-O0", output="confine")
        lacking = self.numbers("remap_file_pages", "madvise", "rseq")
        self.assert_whole(self.run_command("./confine", "fail", lacking, TOOL, "record", "./app"),
                          leaf=600000)

    def test_under_valgrind(self):
        self.need("valgrind")
        result = self.tool("record", "valgrind", "-q", "--tool=none", "./app")
        self.assert_whole(result, leaf=1000)


class Namespaces(Sandboxed):
    def setUp(self):
        super().setUp()
        self.build(LEAVES)

    def test_a_child_in_namespaces_of_its_own(self):
        for flags in (["-n"], ["-pf"], ["-pf", "--mount-proc"]):
            self.need_namespaces(*flags)
            self.assert_whole(self.run_command("unshare", "-Ur", TOOL, "record", "unshare", *flags,
                                               "sh", "-c", "./app; ./app"), leaf=2000)

    def test_a_child_that_cannot_reach_the_recorder(self):
        self.need_namespaces("-npf", "--mount-proc")
        result = self.tool("record", "sh", "-c", "./app; unshare -Ur -npf --mount-proc ./app")
        self.assert_gap(result, "/app' ran untraced.* could reach neither")
        self.assertEqual(self.calls()["leaf"], 1000)

    def test_a_root_directory_without_the_runtime(self):
        self.need_namespaces()
        for path in ["app", *re.findall(r"/\S+", self.run_command("ldd", "app").stdout)]:
            copy = self.dir / "root" / path.lstrip("/")
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(self.dir / path, copy)
        result = self.tool("record", "sh", "-c", "./app; unshare -Ur --root=root /app")
        self.assert_gap(result, "root/app' ran untraced.* its root directory has no")
        self.assertNotIn("ld.so", result.stderr)

    def test_the_proc_of_another_namespace_is_refused(self):
        self.need_namespaces("-pf")
        for command, status in (("record", 2), ("check", 1)):
            result = self.run_command("unshare", "-Ur", "-pf", TOOL, command, "./app",
                                      status=status)
            self.assertRegex(result.stderr + result.stdout, "pid namespace.*--mount-proc")

    def test_time_namespaces(self):
        self.need_namespaces("-Tf")
        self.need_event("page-faults")
        self.build(SLEEPER)
        for seconds in (1000, -1):
            shifted = ["unshare", "-Ur", "-Tf", f"--monotonic={seconds}"]
            self.run_command(*shifted, TOOL, "record", "--sched", "./app")
            rows = {row["label"]: row for row in self.json("report")["functions"]}
            self.assert_between(150e6, rows["nap"]["blocked_ns"], rows["nap"]["total_ns"])
            result = self.run_command(*shifted, TOOL, "record", "--sample", "sh", "-c",
                                      "i=0; while [ $i -lt 50000 ]; do i=$((i + 1)); done")
            self.assertNotIn("no samples", result.stderr)
            most_ns = self.timed("record", "--clock=mono", *shifted, "./app")
            rows = {row["label"]: row for row in self.json("report")["functions"]}
            self.assert_between(200e6, rows["nap"]["total_ns"], most_ns)


class Limits(Sandboxed):
    def test_a_low_limit_on_data(self):
        self.build(LEAVES)
        self.assert_whole(self.tool("record", "sh", "-c", "ulimit -d 4000; ./app"), leaf=1000)

    def test_limits_that_leave_no_room_for_the_runtime(self):
        self.build(LEAVES)
        for limit in ("-d 500", "-v 12000"):
            result = self.tool("record", "sh", "-c", f"ulimit {limit}; ./app")
            self.assert_gap(result, f"/app' ran untraced.* needs 'ulimit {limit[:2]} ")
            self.assertNotIn("ld.so", result.stderr)
