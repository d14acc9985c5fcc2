"""--libcall and -l, and --heap."""

import re

from support import PROTECTED, Case

CALLER = """
    #include <math.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <string.h>
    #ifdef __x86_64__
    __asm__(".symver old_copy, memcpy@GLIBC_2.2.5");
    #else
    #define old_copy memcpy
    #endif
    void *old_copy(void *, const void *, size_t);
    int order(const void *a, const void *b) { return strcmp(a, b); }
    int main(int argc, char **argv) {
        char words[2][4] = {"b", "a"};
        for (int i = 0; i < 100; i++)
            argc += strlen(argv[0]) + cos(i);
        qsort(words, 2, 4, order);
        old_copy(words[1], words[0], 2);
        return puts(words[1]) < argc - 1000;
    }
"""


class Libcalls(Case):
    def test_every_way_of_linking(self):
        expected = {"strlen": 100, "cos": 100, "qsort": 1, "qsort;strcmp": 1, "memcpy": 1,
                    "puts": 1}
        for linker in ("bfd", "gold", "lld", "mold"):
            for flags in (["-Wl,-z,lazy"], ["-Wl,-z,now", PROTECTED], ["-fno-plt"],
                          ["-no-pie", "-fno-pic"]):
                with self.subTest(linker=linker, flags=flags):
                    self.build(CALLER, "-s", "-fno-builtin", f"-fuse-ld={linker}", "-lm", *flags)
                    self.assertEqual(self.out("record", "--libcall", "./app"), "a\n")
                    self.assertEqual(self.paths(), expected)

    def test_calls_through_registers(self):
        for level in ("-O0", "-O2"):
            self.build(CALLER, level, "-fno-builtin", "-fno-plt", "-lm", cc="clang")
            self.assertNotIn("warning", self.tool("record", "--libcall", "./app").stderr)
            self.assertLessEqual({"strlen": 100, "cos": 100}.items(), self.calls().items())
        self.build('#include <stdio.h>\nint (*volatile f)(const char *);'
                   'int main(void) { f = puts; return f("") < 0; }', "-O2")
        self.assertIn("takes the address of puts", self.tool("record", "--libcall", "./app").stderr)

    def test_among_the_programs_own_calls(self):
        for hooks in ("-pg", "-finstrument-functions"):
            self.build(CALLER, "-O2", "-fno-builtin", hooks, "-lm")
            self.tool("record", "--libcall", "./app")
            self.assertEqual(self.paths()["main;qsort;order;strcmp"], 1)
            self.assertEqual(self.paths("--no-libcall"), {"main": 1, "main;order": 1})
            self.assertEqual(self.calls("-F", ".@libm"), {"cos": 100})
        self.tool("record", "--libcall", "--count", "./app")
        self.assertEqual(self.calls()["strlen"], 100)
        self.tool("record", "--libcall", "--no-libcall", "./app")
        self.assertEqual(self.calls(), {"main": 1, "order": 1})

    def test_between_libraries_loaded_early_or_late(self):
        library = "#include <unistd.h>\nint NAME(void) { return getppid() > 0; }"
        for name in ("early", "late"):
            self.build(library, "-shared", "-fPIC", f"-DNAME={name}", output=f"lib{name}.so")
        self.build('#include <dlfcn.h>\nint early(void);\nint main(void) { return early() - '
                   '((int (*)(void))dlsym(dlopen("./liblate.so", RTLD_LAZY), "late"))(); }',
                   "-pg", "./libearly.so")
        self.tool("record", "--libcall", "./app")
        self.assertEqual(set(self.paths()) - {"__cxa_atexit"},
                         {"main", "main;early", "main;dlopen", "main;dlsym"})
        self.tool("record", "-l", "./app")
        self.assertLessEqual({"main;early;getppid", "main;getppid"}, set(self.paths()))

    def test_function_pointers_stay_equal(self):
        self.build("#include <stdio.h>\nvoid *theirs(void) { return puts; }", "-shared", "-fPIC",
                   output="lib.so")
        for flags in (["-pie"], ["-no-pie", "-fno-pic"], ["-fno-plt"]):
            self.build('#include <stdio.h>\n#include <dlfcn.h>\nvoid *theirs(void);\n'
                       'int main(void) { puts(""); return theirs() != puts || '
                       'dlsym(RTLD_DEFAULT, "puts") != puts; }', *flags, "./lib.so")
            self.tool("record", "-l", "./app")
            self.assertEqual(self.calls()["puts"], 1)

    def test_libc_is_known_without_debug_information(self):
        self.build("""
            #include <fcntl.h>
            #include <math.h>
            #include <stdlib.h>
            #include <unistd.h>
            int main(void) {
                int fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
                write(fd, "two\\0parts, cut", 9);
                lseek(fd, 0, SEEK_END);
                openat(AT_FDCWD, "/none/x", O_WRONLY | O_CREAT | O_SYNC, 0600);
                access("/", F_OK);
                return pow(2, 0.5) > atof("1.5");
            }""", "-s", "-w", "-fno-builtin", "-lm")
        self.assertEqual(self.out("live", "-a", "--libcall", "-f", "none", "./app").splitlines(), [
            'open("/dev/null", O_RDONLY|O_CLOEXEC, ...) = 3;',
            'write(3, "two\\0parts", 9) = -1 EBADF;',
            "lseek(3, 0, SEEK_END) = 0;",
            'openat(AT_FDCWD, "/none/x", O_WRONLY|O_CREAT|O_SYNC, ...) = -1 ENOENT;',
            'access("/", F_OK) = 0;',
            "pow(2.0, 0.5) = 1.4142135623730951;",
            'atof("1.5") = 1.5;'])


class Heap(Case):
    OWN = ("tidy", "leaky", "regrow", "hand_over", "take_over", "mappings")

    def totals(self, key, *options):
        rows = self.json("report", *options)["functions"]
        return {row["label"]: row[key] for row in rows if row["label"] in self.OWN and row[key]}

    def setUp(self):
        super().setUp()
        self.build("blocks.cpp", "-g", "-pg", "-w", cc="g++")
        self.tool("record", "--heap", "./app")

    def test_bytes_blocks_and_leaks(self):
        self.assertEqual(self.totals("alloc_total"), {
            "tidy": 100050, "leaky": 1367, "regrow": 5010, "hand_over": 777, "mappings": 30 * 4096})
        self.assertEqual(self.totals("allocs_total"), {
            "tidy": 1001, "leaky": 5, "regrow": 2, "hand_over": 1, "mappings": 2})
        leaks = {"leaky": 1367, "regrow": 5000, "mappings": 5 * 4096}
        self.assertEqual(self.totals("leak_total"), leaks)
        self.assertEqual(self.paths(weight="leak")["main;regrow"], 5000)
        self.assertIn("leaky", self.out("flame", "--weight=alloc", "-o", "-"))
        self.tool("record", "--heap", "--sched", "-e", "page-faults", "-D", "2", "./app")
        self.assertEqual(self.totals("leak_total"), leaks)

    def test_valgrind_finds_the_same_leaks(self):
        self.need("valgrind")
        self.build("blocks.cpp", "-g", "-w", cc="g++", output="plain")
        log = self.run_command("valgrind", "--leak-check=full", "--show-leak-kinds=all",
                               "./plain").stderr
        theirs = {}
        for size, stack in re.findall(r"([\d,]+) bytes in .* loss record.*\n((?:.*0x.*\n)+)", log):
            for name in (name for name in self.OWN if f" {name} " in stack):
                theirs[name] = theirs.get(name, 0) + int(size.replace(",", ""))
        self.assertEqual(self.totals("leak_total", "-N", "mappings", "-F", "^(leaky|regrow|tidy)$"),
                         theirs)

    def test_a_child_has_its_own_blocks_and_exec_leaks_nothing(self):
        self.build("""
            #include <stdlib.h>
            #include <sys/wait.h>
            #include <unistd.h>
            void *volatile kept;
            void leaky(void) { kept = malloc(11); }
            void regrow(void) { free(kept); kept = malloc(300); }
            void tidy(void) { kept = malloc(5000); execl("/bin/true", "true", NULL); }
            int main(void) {
                leaky();
                if (!fork()) return regrow(), 0;
                if (!fork()) tidy();
                while (wait(NULL) > 0) {}
            }""")
        self.tool("record", "--heap", "./app")
        self.assertEqual(self.totals("leak_total"), {"leaky": 11, "regrow": 300})

    def test_a_pending_dlerror_is_kept(self):
        self.build("""
            #include <dlfcn.h>
            #include <stdio.h>
            #include <stdlib.h>
            #include <sys/prctl.h>
            int main(void) {
                dlopen("absent.so", RTLD_NOW);
                free(realloc(calloc(1, 1), 2));
                prctl(PR_SET_NAME, "renamed");
                printf("%s", dlerror() ?: "lost");
            }""")
        for options in ([], ["--heap"]):
            self.assertRegex(self.out("record", *options, "./app"), "^absent.so: cannot open")

    def test_without_the_option_the_weight_says_how(self):
        self.tool("record", "./app")
        self.assertIn("record with --heap", self.refused("flame", "--weight=leak"))
