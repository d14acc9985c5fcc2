"""-P and -U. tests/programs runs every hostile program with them too."""

from support import MACHINE, PADDED, PROTECTED, Case, only_on

PLAIN = """
    #include <dlfcn.h>
    #include <stdlib.h>
    volatile int sink;
    __attribute__((noinline)) int scale(int n) { sink += n; return n * 3; }
    __attribute__((noinline)) void work(void) { for (int i = 0; i < 5; i++) sink += scale(i); }
    int main(int argc, char **argv) {
        work();
        if (argc > 1)
            ((void (*)(void))dlsym(dlopen(argv[1], RTLD_NOW), "late"))();
        return getenv("NONE") != 0;
    }
"""
RUST = """
    #[inline(never)] fn risky(n: u32) -> u32 { if n % 3 == 0 { panic!("three") } n * 2 }
    #[inline(never)]
    fn attempt(n: u32) -> u32 { std::panic::catch_unwind(|| risky(n)).unwrap_or(0) }
    fn main() { println!("{}", (1..10).map(attempt).sum::<u32>()); }
"""


BRANCH = "a branch into the prologue"
JUMP = "an indirect jump that might lead into the prologue"
NOT_CALLED = "not entered by an ordinary call"


class Patching(Case):
    def unpatched(self):
        return {it["function"]: it["reason"] for it in self.json("info")["unpatched"]}

    def test_every_kind_of_build(self):
        with_no_ops = (["gcc", "-O2", "-pg", "-mnop-mcount", "-no-pie", "-fno-pic"],
                       ["gcc", "-O2", "-pg", "-mfentry", "-mnop-mcount", "-no-pie", "-fno-pic",
                        PROTECTED],
                       ["clang", "-O2", "-fxray-instrument", "-fxray-instruction-threshold=1"])
        for cc, *flags in (
            ["gcc", "-O0"], ["clang", "-O2"], ["gcc", "-O2", "-no-pie", PROTECTED],
            ["gcc", "-O2", "-fpatchable-function-entry=7,2", PROTECTED],
            ["gcc", "-O2", "-fpatchable-function-entry=2"],
            ["clang", "-O2", "-fpatchable-function-entry=8"],
            *(with_no_ops if MACHINE == "x86_64" else [["clang", "-O2", PROTECTED]]),
        ):
            with self.subTest(cc=cc, flags=flags):
                self.build(PLAIN, *flags, cc=cc)
                self.tool("record", "-P", ".", "./app")
                self.assertLessEqual({"main": 1, "main;work": 1, "main;work;scale": 5}.items(),
                                     self.paths().items())

    def test_choosing_functions_and_modules(self):
        self.build("volatile int n; __attribute__((constructor)) void early(void) { n++; }"
                   "void late(void) { n++; }", "-shared", "-fPIC", output="lib.so")
        self.build(PLAIN, "-g", "-O2")
        for options, expected in (
            (["-P", "."], {"main", "work", "scale", "early", "late"}),
            (["-P", ".", "-U", "^(work|early)"], {"main", "scale", "late"}),
            (["-P", "work", "-P", "getenv@libc"], {"work", "getenv"}),
        ):
            with self.subTest(options=options):
                self.assertNotIn("warning",
                                 self.tool("record", *options, "./app", "./lib.so").stderr)
                self.assertEqual(set(self.calls()), expected)
        self.assertIn("scale(4) = 12;", self.out("live", "-P", "scale", "-a", "./app"))
        self.assertIn("did you mean 'work'", self.tool("record", "-P", "wrok", "./app").stderr)
        self.build(PLAIN, "-s")
        self.assertIn("is stripped", self.tool("record", "-P", "work", "./app").stderr)

    @only_on("x86_64", "its prologues are in assembly")
    def test_what_is_moved_and_what_is_refused(self):
        self.build("prologues.c", "-O0")
        self.assertIn("tiny (too short)", self.tool("record", "-P", ".", "./app").stderr)
        self.assertEqual(self.paths(), {
            "main": 1, "main;by_distance": 1, "main;by_flags": 1, "main;by_jump": 1,
            "main;by_jump;by_call": 1, "main;by_jump;by_call;by_flags": 1})
        self.assertEqual(self.unpatched(), {
            "tiny": "too short", "looping": BRANCH, "restarting": BRANCH, "tabled": JUMP})

    @only_on("x86_64", "its prologues are in assembly")
    def test_nothing_lands_in_a_patch(self):
        always = {"main", "clear_table", "clear_pointers", "blind_in_frame", "tail_pointer"}
        with_gaps = {"by_table": JUMP, "by_pointer": JUMP, "by_difference": JUMP, "by_sum": JUMP,
                     "by_cold_table": JUMP, "by_cold_sum": JUMP, "by_thunk": JUMP,
                     "by_loop": BRANCH, "by_symbol": BRANCH, "tiny": "too short"}
        never = {"table_to_start": JUMP, "pointer_to_start": JUMP, "after_one_byte": BRANCH,
                 "by_cold_table.cold": "a .cold part", "by_cold_sum.cold": "a .cold part"}
        for flags in (["-pie"], ["-no-pie"], ["-fuse-ld=lld"], ["-Wl,-z,pack-relative-relocs"],
                      ["-Wl,-z,noseparate-code"]):
            for gap in (0, 16):
                with self.subTest(flags=flags, gap=gap):
                    self.build("landings.c", f"-DGAP={gap}", "-rdynamic", *flags)
                    self.run_command("./app")
                    self.tool("record", "-P", ".", "./app")
                    self.assertEqual(self.unpatched(), never if gap else never | with_gaps)
                    self.assertEqual(self.calls(),
                                     dict.fromkeys(always.union(with_gaps if gap else []), 1))

    @only_on("x86_64", "its prologues are in assembly")
    def test_a_gap_that_runs_is_not_used(self):
        self.build("gaps.c", "-O0")
        self.tool("record", "-P", ".", "./app")
        self.assertEqual(self.unpatched(), {"after_falling": BRANCH, "after_landing": BRANCH,
                                            "after_data": BRANCH, "third": BRANCH})
        self.assertEqual(self.calls(), dict.fromkeys(
            ["main", "falling", "landing", "data", "tiny", "first", "second"], 1))

    @only_on("x86_64", "its prologues are in assembly")
    def test_code_that_is_not_called_is_left_alone(self):
        self.build("entries.c", "-O2")
        self.run_command("./app")
        self.tool("record", "-P", ".", "./app")
        self.assertEqual(self.unpatched(), dict.fromkeys(
            ["from_register", "from_stack", "by_name", "restorer"], NOT_CALLED))
        self.assertEqual(self.calls(), {"main": 1, "enter": 3, "body": 3, "handler": 1})

    @only_on("aarch64", "its prologues are in assembly")
    def test_what_is_moved_and_what_is_refused_in_a64(self):
        always = {"restarting": BRANCH, "tabled": JUMP, "uncalled": NOT_CALLED,
                  "by_vector": "an instruction in the prologue that cannot be moved"}
        moved = {"by_page": 1, "by_address": 1, "by_literal": 1, "by_zero": 2, "by_bit": 2,
                 "by_flags": 2, "by_jump": 1, "signing": 1, "main": 1}
        self.build("a64.c", "-O0")
        self.tool("record", "-P", ".", "./app")
        self.assertEqual((self.unpatched(), self.calls()),
                         (always, moved | {"tiny": 1, "looping": 1}))
        self.build("a64.c", "-O0", "-DFAR", "-fuse-ld=lld")
        self.tool("record", "-P", ".", "./app")
        self.assertEqual((self.unpatched(), self.calls()),
                         (always | {"tiny": "too short", "looping": BRANCH}, moved))

    def test_a_context_ends_with_libc_patched(self):
        self.build("""
            #include <ucontext.h>
            ucontext_t outer, inner;
            char stack[1 << 16];
            void body(void) {}
            int main(void) {
                getcontext(&inner);
                inner.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
                inner.uc_link = &outer;
                makecontext(&inner, body, 0);
                return swapcontext(&outer, &inner);
            }""", "-O0")
        self.tool("record", "-P", ".", "-P", ".@libc", "./app")
        self.assertLessEqual({"body": 1, "makecontext": 1}.items(), self.calls().items())

    def test_a_return_address_that_is_read_is_kept(self):
        for cc, *flags in (["gcc", "-O0"], ["gcc", "-O2"], ["clang", "-O2"],
                           ["gcc", "-O2", PADDED]):
            with self.subTest(cc=cc, flags=flags):
                self.build("readers.c", *flags, cc=cc)
                self.run_command("./app")
                self.assertRegex(self.tool("record", "-P", ".", "./app").stderr,
                                 "cannot be timed.* plain, ")
                self.assertEqual(self.calls(), {
                    "main": 1, "plain": 2, "framed": 1, "realigned": 1, "popping": 1,
                    "by_tail": 1, "is_code": 5, "use": 2})

    def test_generated_code_finds_its_own_return_address(self):
        self.build("generating.c", "-O0")
        self.run_command("./app")
        self.assertIn("generated code", self.tool("record", "-P", ".", "./app").stderr)
        self.assertEqual(self.calls(), {"main": 1, "collect": 2})

    def test_node_collects_its_garbage(self):
        self.need("node")
        script = "gc(); try { null.x } catch (e) { console.log(e.name) }"
        self.assertEqual(self.out("record", "-P", "^v8::internal::(Runtime|Builtin)_",
                                  "node", "--expose-gc", "-e", script), "TypeError\n")

    @only_on("x86_64", "a branch reaches far enough to leave the heap its room")
    def test_a_large_position_dependent_executable(self):
        count = 60000  # Their trampolines do not fit below it.
        (self.dir / "many.s").write_text("".join(
            f".globl f{i}; .type f{i}, @function; f{i}: .cfi_startproc; mov value(%rip), %eax;"
            f"ret; .cfi_endproc; .size f{i}, . - f{i}\n" for i in range(count))
            + '.section .note.GNU-stack, "", @progbits\n')
        self.build(f"#include <unistd.h>\nint value = 7, f0(void), f{count - 1}(void);"
                   f"int main(void) {{ return f0() + f{count - 1}() != 14 ||"
                   "sbrk(256 << 20) == (void *)-1; }", "-no-pie", "many.s")
        self.assertNotIn("warning", self.tool("record", "-P", ".", "./app").stderr)
        self.assertEqual(self.calls(), {"main": 1, "f0": 1, f"f{count - 1}": 1})

    def test_a_patch_that_fails_is_counted_once(self):
        self.build("volatile int n; void late(void) { n++; }", "-shared", "-fPIC", output="lib.so")
        self.build("unwritable.c", "-O0")
        self.assertIn(" 1 function could not be patched",
                      self.tool("record", "-P", "late", "./app").stderr)

    @only_on("x86_64", "its prologues are in assembly")
    def test_samples_in_trampolines_are_their_functions(self):
        self.build("filling.c", "-O0")
        self.tool("record", "--profile", "--sample=5000", "-P", ".", "./app")
        paths = self.paths(weight="self")
        self.assertEqual([path for path in paths if path.endswith("[unknown]")], [])
        total = sum(paths.values())
        for name in ("moved", "hopping"):  # Their time is all in one instruction, which is moved.
            self.assertGreater(paths[f"main;{name}"], total / 4)

    @only_on("x86_64", "only there is the call within a patch")
    def test_a_library_call_is_not_lost_by_moving_it(self):
        self.build("#include <unistd.h>\n"
                   "__attribute__((noipa)) int tail(void) { return getppid(); }"
                   "__attribute__((noipa)) int call(void) { return getuid() + 1; }"
                   "int main(void) { for (int i = 0; i < 9; i++) tail(), call(); }",
                   "-O2", "-fno-plt")
        self.assertIn("tail (a library call in the prologue)",
                      self.tool("record", "-P", ".", "--libcall", "./app").stderr)
        self.assertEqual(self.calls(), {"main": 1, "call": 9, "getppid": 9, "getuid": 9})

    def test_the_address_of_a_variable_is_no_library_call(self):
        self.build("int level; __attribute__((noipa)) void set(int n) { level = n; }",
                   "-O2", "-shared", "-fPIC", output="lib.so")
        self.build("void set(int); int main(void) { set(1); set(2); }", "./lib.so")
        self.assertNotIn("warning", self.tool("record", "-P", ".", "--libcall", "./app").stderr)
        self.assertEqual(self.paths(), {"main": 1, "main;set": 2})

    def test_libcs_dlopen_still_knows_its_caller(self):
        (self.dir / "sub").mkdir()
        self.build("void late(void) {}", "-shared", "-fPIC", output="sub/lib.so")
        self.build(PLAIN, "-Wl,-rpath,$ORIGIN/sub")
        self.tool("record", "-P", "^dl(open|sym)@libc", "./app", "lib.so")
        self.assertEqual(self.calls()["dlopen"], 1)

    def test_threads_that_load_and_look_up_together(self):
        self.build("volatile int n; void late(void) { n++; }", "-shared", "-fPIC", output="a.so")
        self.run_command("cp", "a.so", "b.so")
        self.build("""
            #include <dlfcn.h>
            #include <pthread.h>
            void *load(void *name) {
                for (int i = 0; i < 200; i++) {
                    void *library = dlopen(name, RTLD_LAZY);
                    ((void (*)(void))dlsym(library, "late"))();
                    dlclose(library);
                }
                return 0;
            }
            int main(void) {
                pthread_t threads[3];
                for (int i = 0; i < 3; i++)
                    pthread_create(threads + i, 0, load, i ? "./a.so" : "./b.so");
                for (int i = 0; i < 3; i++) pthread_join(threads[i], 0);
            }""")
        for _ in range(5):
            self.tool("record", "-P", ".", "./app")
            self.assertEqual(sum(row["calls"] for row in self.json("report")["functions"]
                                 if row["function"] == "late"), 600)

    def test_rust_panics_and_catches(self):
        self.need("rustc")
        (self.dir / "app.rs").write_text(RUST)
        self.run_command("rustc", "-O", "app.rs")
        self.assertEqual(self.out("record", "-P", ".", "./app"), "54\n")
        self.assertEqual(self.paths("-F", "app::attempt", "-D", "2")["app::attempt;app::risky"], 9)
