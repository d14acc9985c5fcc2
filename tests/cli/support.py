"""What the tests of the command line share."""

import ctypes
import json
import os
import platform
import re
import shutil
import struct
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("FTRACE_BUILD", ROOT / "build"))
TOOL = str(BUILD / "ftrace-c")
SANITIZED = os.environ.get("FTRACE_SANITIZE") == "ON"
SOURCES = Path(__file__).parent / "sources"
SLOWDOWN = int(os.environ.get("FTRACE_SLOWDOWN", 1))  # An emulator takes longer.
TIMEOUT_S = 120 * SLOWDOWN

MACHINE = platform.machine()
# Flags for the CPU's other way to enter -pg's hook, for branch protection, and for -P's padding.
OTHER_PG, PROTECTED, PADDED = {
    "x86_64": ("-mfentry", "-fcf-protection", "-fpatchable-function-entry=5"),
    "aarch64": ("-mbranch-protection=pac-ret+leaf+b-key", "-mbranch-protection=standard",
                "-fpatchable-function-entry=2"),
}[MACHINE]

# Names that mean something in one format or another, and how each must read in all of them.
HOSTILE = {
    "q\"u'o\\": "q\"u'o\\",
    "</script><!--<img src onerror=alert(1)>": "</script><!--<img src onerror=alert(1)>",
    "]]>&amp;#35;`*x*`": "]]>&amp;#35;`*x*`",
    "a;b');DROP TABLE calls;--": "a;b');DROP TABLE calls;--",
    "line\nfn=\x1b[2J": "line\\x0afn=\\x1b[2J",
    "(1) \udcff\u00e9\u6f22": "(1) \\xff\u00e9\u6f22",
}
HOSTILE_THREAD = "\"</script>\\x0a\\xff;"

SYS_PERF_EVENT_OPEN = {"x86_64": 298, "aarch64": 241}[MACHINE]
HARDWARE, SOFTWARE, TRACEPOINT, BREAKPOINT = 0, 1, 2, 5
USER_ONLY = 0x60  # exclude_kernel and exclude_hv.

# The fields of a perf_event_attr, from linux/perf_event.h.
EVENTS = {
    "cycles": {"kind": HARDWARE, "config": 0},
    "instructions": {"kind": HARDWARE, "config": 1},
    "page-faults": {"kind": SOFTWARE, "config": 2},
    "a breakpoint": {"kind": BREAKPOINT, "config": 0, "watch": (2, 0x1000, 8)},  # On writes.
}


def only_on(machine, why):
    return unittest.skipUnless(MACHINE == machine, f"it is for {machine}: {why}")


def open_event(kind, config, flags=USER_ONLY, watch=(0, 0, 0)):
    """A descriptor, or -1. The tool has no part in it."""
    layout = struct.Struct("=IIQ24xQ4xIQQ")
    attr = ctypes.create_string_buffer(layout.pack(kind, layout.size, config, flags, *watch))
    return ctypes.CDLL(None, use_errno=True).syscall(
        ctypes.c_long(SYS_PERF_EVENT_OPEN), attr, *map(ctypes.c_long, (0, -1, -1, 0)))


def event_error(*args, **fields):
    """Why the kernel will not count this event, or None if it will."""
    fd = open_event(*args, **fields)
    if fd < 0:
        return os.strerror(ctypes.get_errno())
    os.close(fd)
    return None


class Case(unittest.TestCase):
    """Each test runs in an empty directory of its own."""

    maxDiff = None

    def setUp(self):
        directory = tempfile.TemporaryDirectory(prefix="ftrace-test-")
        self.addCleanup(directory.cleanup)
        self.dir = Path(directory.name).resolve()

    def run_command(self, *argv, status=0, env=None, **options):
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        result = subprocess.run(
            [str(word) for word in argv], cwd=self.dir, capture_output=True, timeout=TIMEOUT_S,
            errors="surrogateescape", env={**os.environ, **(env or {})}, **options)
        if status is not None:
            self.assertEqual(result.returncode, status, f"{argv}: {result.stderr}")
        return result

    def tool(self, *args, **options):
        return self.run_command(TOOL, *args, **options)

    def timed(self, *args):
        """Runs the tool, and gives the nanoseconds that it took: no call can be longer."""
        start_ns = time.monotonic_ns()
        self.tool(*args)
        return time.monotonic_ns() - start_ns

    def assert_between(self, least, value, most):
        self.assertTrue(least <= value <= most, f"{value} is not between {least} and {most}")

    def out(self, *args):
        return self.tool(*args).stdout

    def shown(self, *args):
        """What a terminal shows: the view, and then its notes."""
        result = self.tool(*args)
        return result.stdout + result.stderr

    def warnings(self, *args):
        """Standard error without the view's notes."""
        return re.sub(r"(?m)^#.*\n", "", self.tool(*args).stderr)

    def json(self, *args, **options):
        return json.loads(self.tool(*args, "--format=json", **options).stdout)

    def refused(self, *args, status=2):
        """The message of a command that must fail."""
        result = self.tool(*args, status=status)
        self.assertEqual(result.stdout, "")
        return result.stderr

    def calls(self, *args):
        return {row["label"]: row["calls"] for row in self.json("report", *args)["functions"]}

    def paths(self, *args, weight="calls"):
        lines = self.out("dump", "--format=folded", f"--weight={weight}", *args).splitlines()
        return {path: int(count) for path, count in (line.rsplit(" ", 1) for line in lines)}

    def build(self, source, *flags, cc="gcc", output="app"):
        """Builds a file in sources/, or source text, by default with -pg."""
        if re.fullmatch(r"\w+\.\w+", source):
            path = SOURCES / source
        else:
            path = self.dir / ("app.cpp" if cc.endswith("++") else "app.c")
            path.write_text(source)
        self.run_command(cc, "-D_GNU_SOURCE", path, *(flags or ["-g", "-pg"]), "-o", output)

    def fake(self, script, name="ftrace.data"):
        """Writes an invented trace. tests/fake/fake.h describes the script."""
        with open(self.dir / name, "wb") as file:
            subprocess.run([BUILD / "tests/fake-trace"], stdout=file, check=True,
                           input=script.encode(errors="surrogateescape"))

    def record_hostile(self, *options):
        """Records a program whose functions, thread and argument are named after HOSTILE."""
        self.build("hostile.c")
        renames = [f"--redefine-sym=f{i}={name}" for i, name in enumerate(HOSTILE)]
        self.run_command("objcopy", *renames, "app")
        self.tool("record", *options, "./app", "".join(HOSTILE))

    def node(self, script, *args):
        """Runs one of the checks in tests/web."""
        self.need("node")
        if not (ROOT / "tests/web/node_modules").exists():
            self.skipTest("the packages of tests/web are missing; they need Node.js 20")
        return self.run_command("node", ROOT / "tests/web" / script, *args).stdout

    def need(self, program):
        if not shutil.which(program):
            self.skipTest(f"{program} is not installed")

    def need_to_attach(self):
        scope = Path("/proc/sys/kernel/yama/ptrace_scope")
        if scope.exists() and int(scope.read_text()) > (2 if os.getuid() == 0 else 0):
            self.skipTest("Yama forbids attaching")

    def need_event(self, name):
        if error := event_error(**EVENTS[name]):
            self.skipTest(f"perf_event_open refuses {name}: {error}")

    def need_tracepoint(self, name):
        read = f"cat /sys/kernel/tracing/events/{name.replace(':', '/')}/id"
        found = self.run_command(*read.split(), status=None)
        if found.returncode:  # Root can mount tracefs where no one else sees it.
            found = self.run_command("unshare", "-m", "sh", "-c", "mount -t tracefs none "
                                     f"/sys/kernel/tracing && {read}", status=None)
        if found.returncode:
            self.skipTest(f"tracefs does not show {name}: {found.stderr.strip()}")
        if error := event_error(TRACEPOINT, int(found.stdout), flags=0):
            self.skipTest(f"perf_event_open refuses {name}: {error}")

    def start(self, *args, **options):
        return self.start_program(TOOL, *args, **options)

    def start_program(self, *argv, **options):
        """Starts it in a process group of its own, with pipes."""
        process = subprocess.Popen(
            argv, cwd=self.dir, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            stderr=subprocess.PIPE, text=True, start_new_session=True, **options)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def wait_until(self, condition):
        deadline = time.monotonic() + TIMEOUT_S
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.02)
