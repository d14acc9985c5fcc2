"""An empty or partial trace says why, and `check` says so beforehand."""

import os
import unittest

from support import MACHINE, Case, only_on

EMPTY = "int main(void) { return 0; }"
LOADER = """#include <dlfcn.h>
int main(void) { return !%s; }"""


class Explaining(Case):
    def assert_explained(self, message, *options, program="./app"):
        """The recorder says it, and so does the trace."""
        self.assertRegex(self.tool("record", *options, program).stderr, message)
        self.assertRegex(self.out("info"), message)
        self.assertRegex(self.tool("replay").stderr, r"\Aftrace-c: warning: .*\n\Z")

    def assert_untraceable(self, message):
        self.assert_explained(message)
        self.assertRegex(self.tool("check", "./app", status=1).stdout, message)

    def test_not_instrumented(self):
        self.build(EMPTY, "-O2")
        self.assert_untraceable("instrumented.*-pg or -finstrument-functions")

    def test_static(self):
        self.build(EMPTY, "-pg", "-static")
        self.assert_untraceable("statically linked.*without -static")

    @unittest.skipUnless(os.getuid() == 0, "only root can make a program that is another's")
    def test_setuid(self):
        if os.statvfs(self.dir).f_flag & os.ST_NOSUID:
            self.skipTest("the temporary directory is mounted nosuid")
        self.build(EMPTY, "-finstrument-functions")
        os.chown(self.dir / "app", 65534, 65534)
        os.chmod(self.dir / "app", 0o4755)
        self.assert_untraceable("setuid.*plain copy")

    def test_another_cpu(self):
        self.build(EMPTY)
        program = bytearray((self.dir / "app").read_bytes())
        program[18] = {"x86_64": 183, "aarch64": 62}[MACHINE]  # e_machine
        (self.dir / "app").write_bytes(program)
        self.assertIn("for another CPU", self.tool("check", "./app", status=1).stdout)
        try:
            self.run_command("./app", status=None)
        except OSError:
            self.assertIn("for another CPU", self.refused("record", "./app", status=126))

    @only_on("x86_64", "-m32")
    def test_32_bit(self):
        self.build('void _start(void) { __asm__("int $0x80" : : "a"(1), "b"(0)); }', "-m32",
                   "-nostdlib", "-static")
        try:
            self.run_command("./app")
        except OSError:
            self.assertIn("32-bit", self.refused("record", "./app", status=126))
        else:
            self.assert_explained("32-bit.*without -m32")
        self.assertIn("32-bit", self.tool("check", "./app", status=1).stdout)

    def test_stripped(self):
        self.build(EMPTY, "-pg", "-s")
        self.assert_explained("stripped.*debug file")
        self.assertIn("stripped", self.out("check", "./app"))

    def test_all_filtered_out(self):
        self.build(EMPTY)
        self.assert_explained("all calls were filtered out; loosen -N main", "-N", "main")
        self.tool("record", "./app")
        for view in (["replay"], ["report"], ["dump", "--format=folded"]):
            self.assertIn("all calls were filtered out", self.tool(*view, "-t", "9m").stderr)
            self.assertEqual(self.warnings(*view, "-D", "1"), "")

    def test_not_found_and_not_executable(self):
        self.build(EMPTY)
        self.assertIn("not found", self.refused("record", "absent", status=127))
        self.assertIn("not found", self.refused("record", "./absent", status=127))
        self.assertIn("chmod +x", self.refused("record", "./app.c", status=126))
        self.assertIn("directory", self.refused("record", "/", status=126))

    def test_libraries_that_are_loaded_apart(self):
        self.build("void f(void) {}", "-shared", "-fPIC", output="libplain.so")
        self.build("void f(void) {}", "-pg", "-shared", "-fPIC", output="libf.so")
        self.build(LOADER % 'dlmopen(LM_ID_NEWLM, "./libf.so", RTLD_NOW)')
        self.assert_explained("libf.so' are not traced: dlmopen")
        self.build(LOADER % 'dlopen("./libf.so", RTLD_NOW | RTLD_DEEPBIND)')
        self.assert_explained("libf.so' are not traced: RTLD_DEEPBIND")
        self.build(LOADER % 'dlopen("./libplain.so", RTLD_NOW | RTLD_DEEPBIND)')
        self.assertNotIn("warning", self.tool("record", "./app").stderr)

    def test_check_looks_into_libraries_and_runs_nothing(self):
        self.build('int creat(); __attribute__((constructor)) void f(void) { creat("ran", 0600); }',
                   "-g", "-finstrument-functions", "-shared", "-fPIC", output="libf.so")
        self.build(EMPTY, "-Wl,--no-as-needed", "./libf.so")
        text = self.out("check", "./app")
        self.assertIn("./app: not instrumented", text)
        self.assertIn("libf.so: instrumented with -finstrument-functions; has names and", text)
        self.assertFalse((self.dir / "ran").exists())
        (self.dir / "libf.so").unlink()
        self.assertIn("libf.so: not found", self.tool("check", "./app", status=1).stdout)

    def test_check_describes_the_machine(self):
        self.assertRegex(self.out("check"),
                         r"(?s)runtime: .*libftrace-c.so\nclock: +(tsc|arch_sys_counter|mono)")


class Logging(Case):
    def test_each_v_logs_more_of_what_is_decided(self):
        self.build("void hidden(void) {} int shown(int n) { return n; }"
                   "int main(void) { hidden(); shown(1); }", "-g")
        options = ["-P", "hidden", "-P", "shown", "-H", "hidden", "./app"]
        quiet, once, twice = (self.tool("record", *flag, *options).stderr
                              for flag in ([], ["-v"], ["-v", "--verbose"]))
        self.assertEqual(len(quiet.splitlines()), 1)
        self.assertRegex(once, r"process \d+ joins: ./app\n")
        self.assertIn("/app: 2 functions to patch, 0 skipped\n", once)
        self.assertRegex(once, r"/app: read, \d+ functions, patched\n")
        for line in ("patch shown: through a trampoline\n", "function hidden: hidden\n"):
            self.assertNotIn(line, once)
            self.assertIn(line, twice)
