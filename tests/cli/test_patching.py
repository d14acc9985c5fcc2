"""-P and -U. tests/programs runs every hostile program with them too."""

from support import Case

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


class Patching(Case):
    def test_every_kind_of_build(self):
        for cc, *flags in (
            ["gcc", "-O0"], ["clang", "-O2"], ["gcc", "-O2", "-no-pie", "-fcf-protection"],
            ["gcc", "-O2", "-fpatchable-function-entry=7,2", "-fcf-protection"],
            ["gcc", "-O2", "-fpatchable-function-entry=2"],
            ["clang", "-O2", "-fpatchable-function-entry=8"],
            ["gcc", "-O2", "-pg", "-mnop-mcount", "-no-pie", "-fno-pic"],
            ["gcc", "-O2", "-pg", "-mfentry", "-mnop-mcount", "-no-pie", "-fno-pic",
             "-fcf-protection"],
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
        self.assertIn("add -P", self.refused("record", "-U", "work", "./app"))
        self.build(PLAIN, "-s")
        self.assertIn("is stripped", self.tool("record", "-P", ".", "./app").stderr)

    def test_what_is_moved_and_what_is_refused(self):
        self.build("prologues.c", "-O0")
        self.assertIn("tiny (too short)", self.tool("record", "-P", ".", "./app").stderr)
        self.assertEqual(self.paths(), {
            "main": 1, "main;by_distance": 1, "main;by_flags": 1, "main;by_jump": 1,
            "main;by_jump;by_call": 1, "main;by_jump;by_call;by_flags": 1})
        self.assertEqual({it["function"]: it["reason"] for it in self.json("info")["unpatched"]}, {
            "tiny": "too short", "looping": "a branch into the prologue",
            "restarting": "a branch into the prologue",
            "tabled": "an indirect jump that might lead into the prologue"})

    def test_a_library_call_is_not_lost_by_moving_it(self):
        self.build("#include <unistd.h>\n"
                   "__attribute__((noipa)) int tail(void) { return getppid(); }"
                   "__attribute__((noipa)) int call(void) { return getuid() + 1; }"
                   "int main(void) { for (int i = 0; i < 9; i++) tail(), call(); }",
                   "-O2", "-fno-plt")
        self.assertIn("tail (a library call in the prologue)",
                      self.tool("record", "-P", ".", "--libcall", "./app").stderr)
        self.assertEqual(self.calls(), {"main": 1, "getppid": 9, "getuid": 9})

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
