"""The rules that the runtime's binary must keep."""

import re

from support import BUILD, MACHINE, ROOT, Case

RUNTIME = BUILD / "libftrace-c.so"

EXPORTS = """
    mcount _mcount __cyg_profile_func_enter __cyg_profile_func_exit
    __monstartup _mcleanup __gmon_start__
    backtrace dlopen dlmopen dlsym dlvsym dlclose vfork clone execl execlp
    execle execv execvp execve execvpe fexecve execveat posix_spawn posix_spawnp system popen
    sigaltstack mlockall prctl pthread_setname_np ftrace_c_calibrate ftrace_c_hear _exit _Exit
    syscall ftrace_c_return_address ftrace_c_attach ftrace_c_attachment ftrace_c_release
""" + "__fentry__ __return__" * (MACHINE == "x86_64")
IMPORTS = """
    __errno_location __libc_stack_end __rseq_offset __rseq_size _dl_find_object
    dlvsym environ pthread_getcpuclockid pthread_key_create pthread_self
    __register_atfork pthread_setspecific sigaction dladdr1
"""


class Runtime(Case):
    def symbols(self, kinds):
        lines = self.run_command("nm", "-D", RUNTIME).stdout.splitlines()
        return {line[19:].split("@")[0] for line in lines if line[17] in kinds}

    def test_it_links_libc_only(self):
        needed = re.findall(r"NEEDED.*\[(.*)\]", self.run_command("readelf", "-d", RUNTIME).stdout)
        self.assertEqual([name for name in needed if not name.startswith("ld-")], ["libc.so.6"])

    def test_exports_and_imports(self):
        self.assertEqual(self.symbols("TDBRWVi"), set(EXPORTS.split()))
        self.assertEqual(self.symbols("U") - {"__environ"}, set(IMPORTS.split()))

    def test_no_vector_or_floating_point_instruction(self):
        code = self.run_command("objdump", "-d", "--no-show-raw-insn", RUNTIME).stdout
        clock, registers = {"x86_64": ("rdtsc", r"%(?:[xyz]?mm\d|st|k\d)"),
                            "aarch64": ("cntvct_el0", r"[\t {][bhsdqvzp]\d\d?[,.]")}[MACHINE]
        self.assertIn(clock, code)
        code = re.sub(r"<arch_(call_keeping|float_word)>:\n(.+\n)*", "", code)  # They only copy.
        self.assertEqual(re.findall(f".*{registers}.*", code), [])

    def test_hooks_reach_libc_only_through_the_call_that_saves_vector_registers(self):
        code = self.run_command("objdump", "-d", "--no-show-raw-insn", RUNTIME).stdout
        branch = r"\t(?:call|j\w+|bl?|b\.\w+|adr)\s.*<([^+>]+)"
        callees = {match[1]: set(re.findall(branch, match[2]))
                   for match in re.finditer(r"^\w+ <(.*)>:\n((?:.+\n)*)", code, re.MULTILINE)}
        reached = {name for name in callees if re.search("mcount|fentry|cyg_|return_entry", name)}
        while more := set().union(*(callees.get(name, ()) for name in reached)) - reached:
            reached |= more
        self.assertLessEqual({"stub_new", "arch_call_libc", "perf_counter_read"}, reached)
        self.assertEqual({name for name in reached if "@" in name}, set())

    def test_nothing_is_writable_and_executable(self):
        self.assertNotIn("RWE", self.run_command("readelf", "-lW", RUNTIME).stdout)

    def test_what_runs_before_relocation_takes_no_address_from_the_got(self):
        sections = self.run_command("readelf", "-SW", RUNTIME).stdout
        start, size = (int(text, 16) for text in
                       re.search(r" \.got +\w+ +(\w+) \w+ (\w+)", sections).groups())
        relocations = self.run_command("readelf", "-rW", RUNTIME).stdout
        own = re.findall(r"(?m)^(\w+) .*_RELATIVE", relocations)
        self.assertTrue(own)
        self.assertEqual([at for at in own if start <= int(at, 16) < start + size], [])

    def test_the_reader_exports_its_interface_and_neither_prints_nor_exits(self):
        symbols = self.run_command("nm", "-D", BUILD / "libftrace-c-reader.so").stdout
        header = (ROOT / "include/ftrace-c/reader.h").read_text()
        self.assertEqual(set(re.findall(r" T (\w+)@@FTRACE_READER_1", symbols)),
                         set(re.findall(r"(?m)^\w.*\b(ftrace_\w+)\(", header)))
        self.assertNotRegex(symbols, r" U (_?exit|f?write|f?puts|(__)?v?[fd]?printf|std(out|err))")

    def test_every_library_suits_branch_protection(self):
        features = {"x86_64": "IBT, SHSTK", "aarch64": "feature: BTI"}[MACHINE]
        loaded = {*BUILD.glob("libftrace-c*.so"), *BUILD.glob("[hw]*/libftrace-c.so")}
        for library in loaded - {BUILD / "libftrace-c-reader.so"}:  # No traced program gets that.
            self.assertIn(features, self.run_command("readelf", "-n", library).stdout, library)
