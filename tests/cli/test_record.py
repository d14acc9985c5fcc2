"""record and live, on real programs."""

import os
import re
import shutil
import signal
import stat
import unittest
from collections import Counter

from support import MACHINE, OTHER_PG, PROTECTED, ROOT, TOOL, Case

NESTED = """
#define KEPT __attribute__((noinline))
volatile int sink;
static KEPT void leaf(void) { sink++; }
static KEPT void mid(void) { leaf(); leaf(); sink++; }
int main(void) { mid(); mid(); mid(); return sink = 0; }
"""
NESTED_PATHS = {"main": 1, "main;mid": 3, "main;mid;leaf": 6}


class Hooks(Case):
    def test_every_kind_is_found_without_a_flag(self):
        # libc has no __return__, so the linker needs one from somewhere.
        self.build("void __return__(void) {}", "-shared", output="libreturn.so")
        kinds = [(cc, flags) for cc in ("gcc", "clang")
                 for flags in ("-pg", f"-pg {OTHER_PG}", "-finstrument-functions")]
        kinds += [("clang", "-finstrument-functions-after-inlining"),
                  ("gcc", "-pg -mfentry -minstrument-return=call ./libreturn.so")
                  if MACHINE == "x86_64" else ("gcc", f"-finstrument-functions {PROTECTED}")]
        for cc, flags in kinds:
            for level, pie in (("-O0", "-pie"), ("-O1", "-no-pie"), ("-O2", "-pie"),
                               ("-O3", "-no-pie")):
                with self.subTest(cc=cc, flags=flags, level=level):
                    self.build(NESTED, *flags.split(), level, pie, "-f" + pie[1:], cc=cc)
                    self.tool("record", "./app")
                    self.assertEqual(self.paths(), NESTED_PATHS)
                    self.assertFalse((self.dir / "gmon.out").exists())

    def test_kinds_mix_in_one_process(self):
        self.build("void c(void); void b(void) { c(); }", "-finstrument-functions", "-shared",
                   "-fPIC", cc="clang", output="libb.so")
        self.build("void b(void); void a(void) { b(); }", "-pg", OTHER_PG, "-c", output="a.o")
        self.build("void a(void); void c(void) {} int main(void) { a(); a(); }", "-pg", "a.o",
                   "./libb.so")
        self.tool("record", "./app")
        self.assertEqual(self.paths(), {"main": 1, "main;a": 2, "main;a;b": 2, "main;a;b;c": 2})

    def test_both_clocks_measure_a_sleep(self):
        self.build("#include <unistd.h>\n int main(void) { usleep(50000); }")
        for clock in ("auto", "mono"):
            run_ns = self.timed("record", "--clock", clock, "./app")
            self.assert_between(49_900_000, self.json("report")["total_ns"], run_ns)
        self.assertEqual(self.json("info")["clock"], "monotonic")


class Running(Case):
    def test_streams_and_status_are_the_programs(self):
        self.build("#include <stdio.h>\n int main(void) { putchar(getchar() + 1); return 7; }")
        result = self.tool("record", "./app", input="a", status=7)
        self.assertEqual(result.stdout, "b")
        self.assertRegex(result.stderr, r"^ftrace-c: 1 call, 1 thread, \d+ B in ftrace.data\n$")
        self.assertEqual(self.json("info")["exit_status"], 7)

    def test_options_end_at_the_program(self):
        self.assertEqual(self.out("record", "echo", "-d", "--help", "x"), "-d --help x\n")

    def test_it_waits_for_traced_descendants(self):
        self.build("#include <unistd.h>\n void late(void) {}"
                   "int main(void) { if (!fork()) { usleep(1300000); late(); } }")
        self.tool("record", "./app")
        self.assertEqual(self.calls(), {"main": 1, "main{forked}": 0, "late": 1})
        self.assertEqual(len(self.json("info")["processes"]), 2)

    def test_programs_run_by_a_script_are_traced(self):
        self.build(NESTED)
        self.tool("record", "sh", "-c", "./app && ./app")
        self.assertEqual(self.calls()["leaf"], 12)

    def test_threads_have_their_names(self):
        self.build("#include <pthread.h>\n"
                   "void *work(void *x) { pthread_setname_np(pthread_self(), x); return 0; }"
                   'int main(void) { pthread_t t; pthread_create(&t, 0, work, "helper");'
                   "pthread_join(t, 0); }")
        self.tool("record", "./app")
        self.assertEqual([row["task"] for row in self.json("report", "--task")["threads"]],
                         ["app", "helper"])

    def test_live_leaves_no_file(self):
        self.build(NESTED)
        for args in (["live", "-D", "2", "./app"], ["-D", "2", "./app"]):
            self.assertEqual(self.out(*args).count("mid();"), 3)
        self.assertEqual(self.out("./app").count("leaf();"), 6)
        self.assertEqual(sorted(os.listdir(self.dir)), ["app", "app.c"])


class Files(Case):
    def test_an_earlier_trace_is_kept(self):
        self.tool("record", "-d", "t", "echo", "first")
        self.tool("record", "-d", "t", "echo", "second")
        self.assertEqual(self.json("info", "-d", "t.old")["command"], "echo first")
        self.assertEqual(self.json("info", "-d", "t")["command"], "echo second")
        self.assertEqual(stat.S_IMODE((self.dir / "t").stat().st_mode), 0o600)

    def test_anything_else_is_refused_and_untouched(self):
        (self.dir / "notes").write_text("mine")
        (self.dir / "folder").mkdir()
        (self.dir / "link").symlink_to("notes")
        os.mkfifo(self.dir / "pipe")
        for name in ("notes", "folder", "link", "pipe"):
            self.assertIn("not a trace", self.refused("record", "-d", name, "echo", "ran"))
        self.assertEqual((self.dir / "notes").read_text(), "mine")

    def test_a_file_in_the_place_of_the_backup_is_untouched(self):
        self.tool("record", "true")
        (self.dir / "ftrace.data.old").write_text("mine")
        self.assertIn("ftrace.data.old", self.refused("record", "true"))
        self.assertEqual((self.dir / "ftrace.data.old").read_text(), "mine")

    def test_a_program_that_cannot_start_replaces_nothing(self):
        self.tool("record", "true")
        self.refused("record", "./absent", status=127)
        self.assertEqual(os.listdir(self.dir), ["ftrace.data"])

    def test_the_runtime_is_found_beside_the_executable(self):
        self.build(NESTED)
        home = self.dir / "odd: $HOME \udcff"
        home.mkdir()
        shutil.copy(TOOL, home)
        self.assertIn("belongs beside",
                      self.run_command(home / "ftrace-c", "record", "./app", status=2).stderr)
        shutil.copy(os.path.dirname(TOOL) + "/libftrace-c.so", home)
        shutil.move(self.dir / "app", home / "my\napp")
        self.run_command(home / "ftrace-c", "record", "-d", home / "a b", home / "my\napp")
        self.assertEqual(self.paths("-d", home / "a b"), NESTED_PATHS)


class Names(Case):
    def sources(self, *options):
        self.tool("record", *options, "./app")
        rows = self.json("report", "--srcline")["functions"]
        return {row["function"]: os.path.basename(row["source"]) for row in rows}

    def test_source_lines_outlast_the_binary(self):
        for cc in ("gcc", "clang"):
            self.build(NESTED, "-g", "-pg", cc=cc)
            self.assertEqual(self.sources(),
                             {"main": "app.c:6", "mid": "app.c:5", "leaf": "app.c:4"})
        (self.dir / "app").unlink()
        self.assertEqual(self.paths(), NESTED_PATHS)

    def test_debug_files_by_link_and_by_build_id(self):
        self.build(NESTED, "-g", "-pg", "-Wl,--build-id=0xabcdef12")
        self.run_command("objcopy", "--only-keep-debug", "app", "app.debug")
        self.run_command("objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", "app")
        self.assertEqual(self.sources()["leaf"], "app.c:4")
        (self.dir / "debug/.build-id/ab").mkdir(parents=True)
        (self.dir / "app.debug").rename(self.dir / "debug/.build-id/ab/cdef12.debug")
        self.assertNotIn("leaf", self.sources())
        self.assertEqual(self.sources("--debug-dir", "debug")["leaf"], "app.c:4")
        self.assertEqual(self.json("info")["modules"][0]["build_id"], "abcdef12")

    def test_stripped_functions_are_offsets(self):
        self.build(NESTED)
        leaf = re.search(r"0*(\w+) t leaf", self.run_command("nm", "app").stdout)[1]
        self.run_command("strip", "app")
        self.assertIn("is stripped", self.tool("record", "./app").stderr)
        self.assertEqual(self.calls()[f"app+0x{leaf}"], 6)

    def test_stripped_functions_without_frame_tables_stay_apart(self):
        for hooks in ("-pg", "-finstrument-functions"):
            self.build(NESTED, hooks, "-fno-asynchronous-unwind-tables")
            self.run_command("strip", "app")
            for mode in ([], ["--count"]):
                self.tool("record", *mode, "./app")
                self.assertEqual(sorted(self.calls().values()), sorted(NESTED_PATHS.values()))

    def test_overloads_stay_apart(self):
        self.build("namespace n { void f(int) {} void f(double) {} void g(char) {} }"
                   "int main() { n::f(1); n::f(1.); n::f(2.); n::g(0); }", cc="g++")
        self.tool("record", "./app")
        self.assertEqual(self.calls(), {"main": 1, "n::f(int)": 1, "n::f(double)": 2, "n::g": 1})
        self.assertIn("n::g(char);", self.out("replay", "--demangle=full"))
        self.assertIn("_ZN1n1gEc();", self.out("replay", "--demangle=no"))

    def test_very_long_names_are_abridged_in_text_alone(self):
        long = "L" * 100
        self.build(f"struct {long}; template <class> struct Box {{ static void open() {{}} }};"
                   f"int main() {{ Box<{long}>::open(); Box<int>::open(); }}", cc="g++")
        self.tool("record", "./app")
        self.assertEqual(self.calls(), {"main": 1, f"Box<{long}>::open": 1, "Box<int>::open": 1})
        for view in "report", "replay", "graph":
            self.assertIn("Box<…>::open", self.out(view))
            self.assertIn("Box<int>::open", self.out(view))
            self.assertIn(long, self.out(view, "--demangle=full"))


class RealProgram(Case):
    def callgrind_calls(self):
        """Calls of each function in the executable, from any caller."""
        self.run_command("valgrind", "--tool=callgrind", "--callgrind-out-file=counts",
                         "--compress-strings=no", "--separate-recs=1", "./app", "1",
                         preexec_fn=lambda: signal.signal(signal.SIGPROF, signal.SIG_IGN))
        calls = Counter()
        for name, count in re.findall(r"^cfn=(.*)\ncalls=(\d+)", (self.dir / "counts").read_text(),
                                      re.MULTILINE):
            calls[name] += int(count)
        return calls

    def hooked_functions(self):
        code = self.run_command("objdump", "-d", "--no-show-raw-insn", "app").stdout
        return {re.match(r"\w+ <(.*)>:", body)[1] for body in code.split("\n\n")
                if re.search(r"call .*<mcount", body) and re.match(r"\w+ <", body)}

    @unittest.skipUnless(shutil.which("valgrind"), "valgrind is not installed")
    def test_counts_on_duktape_agree_with_callgrind(self):
        duktape = "/usr/share/duktape"
        self.run_command("gcc", "-O2", "-pg", f"-I{duktape}", ROOT / "tests/bench/script.c",
                         f"{duktape}/duktape.c", "-lm", "-o", "app")
        expected = self.callgrind_calls()
        self.tool("record", "./app", "1")
        calls = self.calls()
        self.assertGreater(sum(calls.values()), 100000)
        self.assertTrue(any(".part." in name for name in calls))
        self.assertEqual(calls, {name: expected[name] for name in self.hooked_functions()
                                 if expected[name]})
