"""Hooks that are left out, or off, become no-ops in the running program, and come back."""

import re
from pathlib import Path

from support import MACHINE, OTHER_PG, PADDED, ROOT, TOOL, Case

BUILDS = (["-pg"], ["-pg", OTHER_PG], ["-pg", "-no-pie", "-fno-pie"], ["-pg", "-fuse-ld=lld"],
          ["-finstrument-functions"], ["-finstrument-functions", "-fno-plt"])
PATCHED = ([], [PADDED])
# A call through a register cannot be switched on AArch64.
BUILDS = BUILDS if MACHINE == "x86_64" else BUILDS[:-1]
SYS_PWRITE64, UNIT_BYTES = {"x86_64": ("18", 1), "aarch64": ("68", 4)}[MACHINE]


class Switching(Case):
    def begin(self, flags, *options):
        self.build("switched.c", "-O2", f"-I{ROOT / 'include'}", *flags)
        options += ("-P", ".") if flags in PATCHED else ()
        self.process = self.start("record", *options, "./app")
        self.step(".")
        self.pid = int(re.search(r"pid: (\d+)", self.out("ctl", "status"))[1])

    def step(self, text):
        self.process.stdin.write(text)
        self.process.stdin.flush()
        self.assertEqual(self.process.stdout.read(len(text)), text)

    def end(self, *names):
        self.process.stdin.close()
        self.assertEqual(self.process.wait(), 0)
        return [self.calls().get(name, 0) for name in names or ("top", "mid", "leaf")]

    def code(self):
        """All that the process can run, apart from the libraries."""
        lines = [line.split() for line in Path(f"/proc/{self.pid}/maps").read_text().splitlines()]
        with open(f"/proc/{self.pid}/mem", "rb", buffering=0) as memory:
            for words in lines:
                start, end = (int(text, 16) for text in words[0].split("-"))
                if "x" in words[1] and words[-1].endswith("/app"):
                    memory.seek(start)
                    return int(words[2], 16), memory.read(end - start)

    def changed_units(self):
        offset, code = self.code()
        pairs = enumerate(zip(code, (self.dir / "app").read_bytes()[offset:]))
        return len({at // UNIT_BYTES for at, (a, b) in pairs if a != b})

    def test_hidden_functions_lose_their_hooks_and_nothing_else(self):
        for flags in BUILDS + PATCHED:
            with self.subTest(flags=flags):
                self.begin(flags, "-H", "mid")
                self.step("w")
                if flags in BUILDS:
                    self.assertEqual(self.changed_units(), 1 if "-pg" in flags else 2)
                self.assertEqual(self.end(), [1000, 0, 2000])
                self.assertEqual(self.paths()["main;top;leaf"], 2000)

    def test_unpatch_takes_a_hook_away_in_any_mode(self):
        for options in ([], ["--count"]):
            self.begin(["-pg"], "-U", "mid", *options)
            self.step("w")
            self.assertEqual(self.changed_units(), 1)
            self.assertEqual(self.end(), [1000, 0, 2000])

    def test_a_new_filter_gets_the_hook_that_it_needs(self):
        self.begin(["-pg"], "-H", "mid")
        self.step("w")
        self.tool("ctl", "-N", "mid")
        self.assertEqual(self.changed_units(), 0)
        self.step("w")
        self.assertEqual(self.end(), [2000, 0, 2000])

    def test_off_and_on_while_threads_run(self):
        for flags in BUILDS + PATCHED:
            with self.subTest(flags=flags):
                self.begin(flags, "--trace=off")
                off_units = self.changed_units()
                for _ in range(2):
                    self.step("w")
                    self.tool("ctl", "on")
                    if flags in BUILDS:
                        self.assertEqual((off_units > 3, self.changed_units()), (True, 0))
                    self.step("w")
                    self.tool("ctl", "off")
                    self.wait_until(self.changed_units)
                self.assertEqual(self.end(), [2000, 2000, 4000])

    def test_the_program_gets_its_hooks_back_before_it_goes_on(self):
        self.begin(["-pg"])
        for _ in range(3):
            self.step("-")
            self.wait_until(self.changed_units)
            self.step("w+w")
        self.assertEqual(self.end(), [3000, 3000, 6000])

    def test_a_child_that_was_forked_while_they_were_off(self):
        self.begin(["-pg"], "--trace=off")
        self.step("fw")
        self.tool("ctl", "on")
        self.step("w")
        self.assertEqual(self.end(), [1000, 1000, 2000])

    def test_a_process_that_shuts_the_recorder_out(self):
        self.begin(["-pg"], "--trace=off")
        self.step("d")
        self.tool("ctl", "on")
        self.step("w")
        self.assertEqual(self.end(), [1000, 1000, 2000])

    def test_where_code_cannot_be_changed(self):
        self.build("confine.c", "-O0", output="confine")
        for flag in ("-pg", "-finstrument-functions"):
            self.build("switched.c", "-O2", f"-I{ROOT / 'include'}", flag)
            result = self.run_command("./confine", "fail", SYS_PWRITE64, TOOL, "record", "-v", "-H",
                                      "top", "-U", "mid", "--trace=off", "./app", input="w+w")
            self.assertNotIn("switched", result.stderr)
            self.assertEqual([self.calls().get(name) for name in ("top", "mid", "leaf")],
                             [None, None, 2000])
            self.assertTrue(self.json("report")["complete"])

    def test_what_is_inlined_into_a_hidden_function_stays(self):
        self.build("volatile int n; static inline void inner(void) { n++; }"
                   "__attribute__((noinline)) void outer(void) { inner(); }"
                   "__attribute__((noinline, no_instrument_function)) void bare(void) { inner(); }"
                   "int main(void) { outer(); bare(); }", "-O2", "-finstrument-functions")
        self.tool("record", "-H", "outer", "-H", "bare", "./app")
        self.assertEqual(self.paths(), {"main": 1, "main;inner": 2})
