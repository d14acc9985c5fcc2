"""Static probes: record -E, and list."""

import json
import os
import shutil
import signal
from pathlib import Path

from support import BUILD, TIMEOUT_S, Case

# From sources/probes.c.
HITS = {"app:first": 1, "app:kinds": 1, "app:loop": 10, "app:twice": 2, "app:after_call": 3,
        "app:guarded": 1, "app:text": 1, "app:threaded": 100000}
PLUGIN = """
    #include <sys/sdt.h>
    void plugged(int n) { STAP_PROBE1(plugin, called, n); }
"""
LOADER = """
    #include <dlfcn.h>
    int main(void) {
        for (int i = 0; i < 2; i++) {
            void *plugin = dlopen("./plugin.so", RTLD_NOW);
            ((void (*)(int))dlsym(plugin, "plugged"))(i);
            dlclose(plugin);
        }
    }
"""


class Probes(Case):
    def lines(self, *options):
        return [line.strip() for line in self.out("replay", "-f", "none", *options).splitlines()]

    def test_every_hit_is_counted_and_the_program_is_undisturbed(self):
        for cc, *flags in (("gcc", "-O0"), ("gcc", "-O2"), ("clang", "-O2"), ("gcc", "-O2", "-pg")):
            with self.subTest(cc=cc, flags=flags):
                self.build("probes.c", *flags, cc=cc)
                *sums, raised = self.run_command("./app").stdout.split()
                self.assertEqual(raised, "0")
                self.assertEqual(self.out("record", "-E", "app:*", "./app").split(), [*sums, "1"])
                self.assertEqual({name: count for name, count in self.calls().items()
                                  if name.startswith("app:")}, HITS)

    def test_arguments(self):
        self.build("probes.c", "-O2", "-pg", "-fno-section-anchors")  # Those have no symbols.
        self.tool("record", "-E", "app:kinds", "-E", "app:t[ew]*", "-A", "app:text@arg1/s", "./app")
        self.assertEqual(self.lines("-F", "^(kinds|twice|guarded)$"), [
            "kinds() {",
            f"/* app:kinds (-3, 65000, {2**64 - 1}, 30, 77, -5, {0x123456789a}) */",
            "} /* kinds */",
            "twice() {", "/* app:twice (4000000000) */", "/* app:twice (9) */", "} /* twice */",
            "guarded() {", '/* app:text ("hello") */', "} /* guarded */"])
        self.assertNotIn("app:", self.out("replay", "--no-event"))

    def test_only_the_semaphores_of_chosen_probes_are_raised(self):
        self.build("probes.c", "-O2")
        self.assertEqual(self.out("record", "-E", "app:text", "./app").split()[-1], "0")
        self.assertEqual(self.calls(), {"app:text": 1})

    def test_every_timeline_has_them(self):
        self.build("probes.c", "-O2", "-pg")
        self.tool("record", "-E", "app:first", "./app")
        events = json.loads(self.out("dump", "--chrome"))["traceEvents"]
        self.assertEqual([(it["ph"], it["args"]) for it in events if it["name"] == "app:first"],
                         [("i", {"arguments": "42"})])
        for view in (["dump"], ["dump", "--format=jsonl"], ["dump", "--format=perfetto", "-o-"],
                     ["html", "-o-"], ["graph"]):
            self.assertIn("app:first", self.out(*view), view)

    def test_a_library_that_is_loaded_twice(self):
        self.build(PLUGIN, "-O2", "-shared", "-fPIC", output="plugin.so")
        self.build(LOADER, "-O2")
        self.tool("record", "-E", "plugin:called", "./app")
        self.assertEqual(self.lines(), ["/* plugin:called (0) */", "/* plugin:called (1) */"])

    def test_without_privileges(self):
        self.build("probes.c", "-O2")
        for file in (BUILD / "ftrace-c", *BUILD.glob("libftrace-c*.so")):
            shutil.copy(file, self.dir)
        os.chmod(self.dir, 0o777)
        user = {} if os.geteuid() else {"user": 65534, "group": 65534, "extra_groups": []}
        self.run_command("./ftrace-c", "record", "-E", "app:*", "./app", **user)
        self.assertEqual(self.calls(), HITS)

    def test_attaching_raises_semaphores_for_the_time_only(self):
        self.need_to_attach()
        self.build("probes.c", "-O2")
        app = self.start_program("./app", "loop")

        def ask():
            print(file=app.stdin, flush=True)
            return int(app.stdout.readline())

        self.assertEqual(ask(), 0)
        recorder = self.start("record", "-p", str(app.pid), "-E", "app:*")
        self.assertIn("attached to", recorder.stderr.readline())
        self.assertEqual([ask(), ask()], [1, 2])
        recorder.send_signal(signal.SIGINT)
        self.assertEqual(recorder.wait(TIMEOUT_S), 0)
        self.assertEqual(ask(), 2)
        self.assertEqual(self.calls(), {"app:guarded": 2, "app:text": 2})

    def test_those_of_libstdcxx(self):
        self.build("int main() { for (int i = 0; i < 3; i++) try { throw i; } catch (int) {} }",
                   "-O2", cc="g++")
        library, = [word for word in self.run_command("ldd", "app").stdout.split()
                    if "/libstdc++" in word]
        if b"stapsdt" not in Path(library).read_bytes():
            self.skipTest("this libstdc++ was built without probes")
        self.tool("record", "-E", "libstdcxx:*", "./app")
        self.assertEqual(self.calls(), {"libstdcxx:throw": 3, "libstdcxx:catch": 3})

    def test_those_of_python(self):
        python = Path("/usr/bin/python3")
        if not python.exists() or b"stapsdt" not in python.read_bytes():
            self.skipTest("the system's python3 was built without probes")
        self.tool("record", "-E", "python:import__find__load__start", "-A", "python:.*@arg1/s",
                  python, "-S", "-c", "import colorsys")
        self.assertEqual(self.lines()[-1], '/* python:import__find__load__start ("colorsys") */')

    def test_list(self):
        self.build("probes.c", "-O2")
        self.assertRegex(self.out("list", "./app"), r"app:twice +2 +yes +uint32\n")
        self.assertEqual(sorted(it["probe"] for it in self.json("list", "./app")["probes"]),
                         sorted(HITS))

    def test_a_pattern_that_matches_nothing(self):
        self.build("probes.c", "-O2")
        self.assertIn("'app:absent' matches no static probe",
                      self.tool("record", "-E", "app:absent", "./app").stderr)
