"""Each program that a recording starts gets the environment that it needs, and sees its own."""

import re

from support import TOOL, Case

SHOW = """
#include <stdio.h>
#include <unistd.h>
void leaf(void) {}
int main(void) { leaf(); for (char **entry = environ; *entry; entry++) puts(*entry); }
"""
STARTER = """
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
char *argv[] = {"show", NULL}, *own[] = {"ONLY=this", "LD_PRELOAD=libm.so.6", NULL};
int main(void) { pid_t pid; int status = 0; %s; wait(&status); return status != 0; }
"""
OWN = ["ONLY=this", "LD_PRELOAD=libm.so.6"]
LARGE_TLS = '__attribute__((tls_model("initial-exec"))) __thread char b[%d] = {1};' \
            "int get(void) { return b[0]; }"


class OwnEnvironment(Case):
    def setUp(self):
        super().setUp()
        self.build(SHOW, output="show")

    def assert_followed(self, code, *options):
        self.build(STARTER % code, "-O0")
        untraced = self.run_command("./app", env={"PATH": "/absent:."}).stdout
        result = self.tool("record", *options, "./app", env={"PATH": "/absent:."})
        self.assertEqual(sorted(result.stdout.splitlines()), sorted(untraced.splitlines()), code)
        self.assertLessEqual(set(OWN), set(result.stdout.splitlines()))
        self.assertNotIn("warning", result.stderr, code)
        self.assertEqual(self.calls()["leaf"], 1, code)

    def test_every_way_to_start_a_program(self):
        for code in ('execve("show", argv, own)', 'execvpe("show", argv, own)',
                     'execle("show", "show", NULL, own)',
                     'environ = own; execl("show", "show", NULL)',
                     'environ = own; execlp("./show", "show", NULL)',
                     'environ = own; execv("show", argv)', 'environ = own; execvp("./show", argv)',
                     'fexecve(open("show", O_RDONLY | O_CLOEXEC), argv, own)',
                     'execveat(open(".", O_PATH), "show", argv, own, 0)',
                     'posix_spawn(&pid, "show", NULL, NULL, argv, own)',
                     'posix_spawnp(&pid, "show", NULL, NULL, argv, own)',
                     'if (!vfork()) _exit(execve("show", argv, own))',
                     'environ = own; status = system("echo \'$0\' $0; ./show")',
                     'environ = own; status = pclose(popen("./show", "w"))'):
            self.assert_followed(code)

    def test_with_the_auditor(self):
        self.build(SHOW, "-O0", output="show")
        self.assert_followed('execve("show", argv, own)', "-P", "leaf")

    def test_through_programs_that_have_nothing_to_trace(self):
        result = self.tool("record", "env", "-i", "sh", "-c", "env -i env && env -i ./show")
        self.assertEqual((result.stdout, self.calls()["leaf"]), ("", 1))

    def test_an_exec_that_fails_is_no_loss(self):
        self.build(STARTER % 'open("show", O_WRONLY); execve("show", argv, own)')
        self.assertNotIn("warning", self.tool("record", "./app").stderr)
        self.assertEqual(self.calls(), {"main": 1})

    def test_a_recording_inside_another(self):
        for option in ("", "--heap"):  # That has a runtime of its own.
            inner = f"'{TOOL}' record {option} -d inner sh -c './show; ./show'"
            self.tool("record", "sh", "-c", f"./show; {inner}")
            self.assertEqual((self.calls()["leaf"], self.calls("-d", "inner")["leaf"]), (1, 2))


class OtherLibc(Case):
    def setUp(self):
        super().setUp()
        self.need("musl-gcc")
        self.build('int puts(); int main(void) { puts("musl"); }', "-O0", cc="musl-gcc",
                   output="musl")

    def test_it_runs_untraced_and_that_is_said(self):
        self.build(SHOW)
        (self.dir / "script").write_text(f"#!{self.dir}/musl\n")
        (self.dir / "script").chmod(0o755)
        for command in (["./musl"], ["./script"], ["sh", "-c", "./app >/dev/null; ./musl"],
                        ["-P", ".", "sh", "-c", "./musl"]):
            result = self.tool("record", *command)
            self.assertEqual(result.stdout, "musl\n")
            self.assertIn("musl' is built for musl or", result.stderr)
        self.assertFalse(self.json("report")["complete"])  # -P asked for it.
        self.assertEqual(self.tool("record", "--sample", "./musl").stdout, "musl\n")
        self.assertIn("built for musl", self.tool("check", "./musl", status=1).stdout)

    def test_it_runs_after_the_recorder_is_gone(self):
        self.tool("record", "sh", "-c", "mkfifo go; (read x <go; ./musl >out) >/dev/null 2>&1 &")
        (self.dir / "go").write_text("\n")
        self.wait_until(lambda: (self.dir / "out").exists() and (self.dir / "out").read_text())
        self.assertEqual((self.dir / "out").read_text(), "musl\n")


class StaticTls(Case):
    def test_the_users_tunables_hold_and_show_as_they_were(self):
        self.build(LARGE_TLS % 30000, "-shared", "-fPIC", output="libearly.so")
        self.build(LARGE_TLS % 8000, "-shared", "-fPIC", output="liblate.so")
        self.build("#include <dlfcn.h>\n#include <stdio.h>\n#include <stdlib.h>\n"
                   'int main(void) { puts(getenv("GLIBC_TUNABLES")); return getenv("LD_AUDIT") || '
                   '!dlopen("./liblate.so", RTLD_NOW); }', "-O0")
        tunables = "glibc.rtld.optional_static_tls=0x4000:glibc.malloc.perturb=1"
        result = self.tool("record", "-P", "main", "env", "LD_PRELOAD=./libearly.so", "./app",
                           env={"GLIBC_TUNABLES": tunables})
        self.assertEqual((result.stdout, self.calls()), (tunables + "\n", {"main": 1}))

    def test_storage_that_an_auditor_would_misalign(self):
        self.build('_Alignas(256) __thread __attribute__((tls_model("initial-exec"))) int wide;'
                   "int get(void) { return wide; }", "-shared", "-fPIC", output="libwide.so")
        self.build("int get(void); int main(void) { return get(); }", "./libwide.so")
        self.assertIn("constructors", self.tool("record", "-P", ".", "./app").stderr)
        self.assertEqual(self.calls(), {"main": 1, "get": 1})

    def test_sanitizers_and_allocators(self):
        for flag in ("-fsanitize=leak", "-fsanitize=thread", "-l:libjemalloc.so.2"):
            self.build("void *malloc(), free(); int main(void) { free(malloc(1)); }", "-w", flag)
            self.tool("record", "-P", "main", "./app")
            self.assertEqual(self.calls(), {"main": 1})
            self.tool("record", "-l", "./app")
            self.assertIn("malloc", self.calls())


class Allocators(Case):
    PROGRAM = """
        #include <cstdlib>
        #include <new>
        struct alignas(64) Wide { char bytes[128]; };
        void *volatile kept;
        void tidy() { delete[] (char *)(kept = new char[1000]); free(kept = calloc(10, 100)); }
        void aligned() { delete (Wide *)(kept = new (std::nothrow) Wide); }
        void leaky() { kept = new char[77]; }
        int main() { for (int i = 0; i < 5000; i++) tidy(), aligned(); leaky(); }
    """
    SIMPLE = """
        #include <string.h>
        #include <sys/mman.h>
        static char *next, *end;
        void *malloc(size_t size) {
            size = (size + 127) & -64ul;
            if (next + size > end)
                end = (next = mmap(0, 1 << 20, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) + (1 << 20);
            return (next += size) - size;
        }
        void *aligned_alloc(size_t alignment, size_t size) { return malloc(size); }
        void *calloc(size_t count, size_t size) { return malloc(count * size); }
        void free(void *block) {}
    """

    def test_each_block_counts_once(self):
        self.build(self.SIMPLE, "-fno-builtin", "-shared", "-fPIC", output="libsimple.so")
        for flag in ("-O0", "./libsimple.so", "-l:libjemalloc.so.2",
                     "-l:libtcmalloc_minimal.so.4", "-fsanitize=address", "-fsanitize=leak"):
            self.build(self.PROGRAM, "-pg", flag, cc="g++")
            self.tool("record", "--heap", "./app")
            rows = {re.sub(r"\(.*", "", row["label"]):
                    (row["alloc_self"], row["allocs_self"], row["leak_self"])
                    for row in self.json("report")["functions"]}
            self.assertEqual([rows["tidy"], rows["aligned"], rows["leaky"]],
                             [(10000000, 10000, 0), (640000, 5000, 0), (77, 1, 77)], flag)

    def test_an_allocator_in_the_executable_is_said(self):
        self.build(self.SIMPLE + "int main(void) { malloc(1); }", "-fno-builtin", "-pg")
        self.assertIn("has a malloc of its own", self.tool("record", "--heap", "./app").stderr)


class OwnCalls(Case):
    def test_the_runtimes_calls_into_libc_do_not_show(self):
        self.build("int getppid(); int main(void) { return !getppid(); }")
        self.tool("record", "-l", "./app")
        self.assertEqual(self.calls(), {"main": 1, "getppid": 1})
        self.build("int getppid(); int main(void) { return !getppid(); }", "-O0")
        self.tool("record", "-P", ".@libc", "./app")
        self.assertIn("getppid", " ".join(self.calls()))
        self.assertNotRegex(" ".join(self.calls()), "dl_iterate|dlv?sym|key_create|setspecific")

    def test_libcs_frames_around_a_thread_are_no_loss(self):
        self.build("#include <pthread.h>\n void *run(void *it) { return it; } int main(void) {"
                   "pthread_t t; pthread_create(&t, 0, run, 0); pthread_join(t, 0); }", "-O0")
        result = self.tool("record", "-P", ".@libc", "./app")
        self.assertNotIn("matched no open call", result.stderr)

    def test_constructors_of_libraries_under_pg(self):
        for name, call in (("linked", "getppid"), ("loaded", "getuid")):
            self.build(f"int {call}(); __attribute__((constructor)) void {name}() {{ {call}(); }}",
                       "-shared", "-fPIC", output=f"lib{name}.so")
        self.build('#include <dlfcn.h>\n int main() { dlopen("./libloaded.so", RTLD_NOW); }',
                   "-pg", "-Wl,--no-as-needed", "./liblinked.so")
        self.tool("record", "-l", "./app")
        self.assertEqual([self.calls().get(name) for name in ("getppid", "getuid")], [1, 1])
