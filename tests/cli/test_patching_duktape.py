"""How much of a real program -P takes. The program itself shows which functions have changed."""

import subprocess

from support import ROOT, SOURCES, Case

DUKTAPE = "/usr/share/duktape"
LEAST_BYTES = 16
LEAST_SHARE = 0.99


class Duktape(Case):
    def functions(self):
        """The offset of each that counts."""
        rows = [line.split() for line in self.run_command("nm", "-S", "app").stdout.splitlines()]
        base = next(int(row[0], 16) for row in rows if row[-1] == "__executable_start")
        return {row[3]: int(row[0], 16) - base for row in rows
                if len(row) == 4 and row[2] in "tT" and int(row[1], 16) >= LEAST_BYTES
                and ".cold" not in row[3]}

    def check(self, cc, *flags):
        # On a busy machine this takes longer than run_command() waits.
        subprocess.run([cc, "-O2", *flags, f"-I{DUKTAPE}", ROOT / "tests/bench/script.c",
                        SOURCES / "dumping.c", f"{DUKTAPE}/duktape.c", "-lm", "-o", "app"],
                       cwd=self.dir, check=True)
        expected = self.run_command("./app", "1").stdout
        before = (self.dir / "code").read_bytes()
        self.assertEqual(self.out("record", "-P", ".", "./app", "1"), expected)
        after = (self.dir / "code").read_bytes()
        functions = self.functions()
        missed = [name for name, at in functions.items() if before[at:at + 9] == after[at:at + 9]]
        print(f"{cc} {flags[0]}: {len(functions) - len(missed)} of {len(functions)} are patched")
        self.assertLessEqual(len(missed), len(functions) * (1 - LEAST_SHARE), missed)
        loop = "duk__js_execute_bytecode_inner"
        self.assertTrue(any(name.startswith(loop) for name in self.calls()))

    def test_gcc(self):
        self.check("gcc", "-fpie", "-pie")

    def test_gcc_at_a_fixed_address(self):
        self.check("gcc", "-fno-pie", "-no-pie")

    def test_clang(self):
        self.check("clang", "-fpie", "-pie")

    def test_clang_at_a_fixed_address(self):
        self.check("clang", "-fno-pie", "-no-pie")
