"""Arguments and return values: recording them, showing them, and choosing calls by them."""

import json
import re
import sqlite3

from support import MACHINE, OTHER_PG, PADDED, SOURCES, Case

WORK = """
    int leaf(int n) { return n; }
    int work(int size, const char *name, double load) { return leaf(size) + 1; }
    int main(void) {
        for (int i = -2; i < 200; i++)
            work(i, i % 2 ? "odd" : "even", i / 4.0);
    }
"""


class Values(Case):
    def lines(self, *options):
        return self.out("replay", "-f", "none", *options).splitlines()

    def shown(self, *options):
        self.tool("record", *options, "./app")
        return [line[2:] for line in self.lines()[1:-1]]


class Automatic(Values):
    def expected(self, source):
        return re.findall(r"//> (.*)", (SOURCES / source).read_text())

    def test_every_kind_of_c_value(self):
        for cc, *flags in (["gcc", "-O0"], ["gcc", "-O2"], ["clang", "-O0"],
                           ["gcc", "-O2", OTHER_PG, "-gdwarf-4"], ["clang", "-O2", OTHER_PG]):
            with self.subTest(cc=cc, flags=flags):
                self.build("values.c", "-g", "-pg", "-w", *flags, cc=cc)
                expected = self.expected("values.c")
                # It reuses that register before the hook.
                if (MACHINE, cc, *flags) == ("x86_64", "clang", "-O0"):
                    expected = [line.replace("reals(0.1", "reals(?") for line in expected]
                self.assertEqual(self.shown("-a"), expected)

    def test_patched_functions(self):
        self.build("values.c", "-g", "-O2", "-w", PADDED)
        self.assertEqual(self.shown("-a", "-P", "^[a-z]"), self.expected("values.c"))

    def test_cxx_strings_and_classes(self):
        for cc, level in (("g++", "-O0"), ("g++", "-O2"), ("clang++", "-O0")):
            with self.subTest(cc=cc, level=level):
                self.build("values.cpp", "-std=c++17", "-g", "-pg", level, cc=cc)
                self.tool("record", "-a", "./app")
                lines = self.lines("-F", "^app::(greet|trim|copies|count|Square::[Sa]|fail)", "-D1")
                self.assertEqual([re.sub("0x[0-9a-f]+", "ADDRESS", line) for line in lines],
                                 self.expected("values.cpp"))

    def test_a_changed_convention_gives_the_right_value_or_none(self):
        source = """
            struct pair { int a, b; };
            volatile int sink, seed = 40;
            __attribute__((noinline)) static int
            mix(int unused, const struct pair *p, int fixed, int n, double x) {
                sink = p->b + fixed * n + x;
                return sink;
            }
            int main(void) {
                for (int i = 0; i < seed - 38; i++)
                    mix(seed + 1, &(struct pair){seed, seed}, 7, seed + 2, seed / 16.0);
            }"""
        for cc, *flags in (["gcc"], ["clang"], ["clang", "-gdwarf-3"],
                           ["clang", "-Dstatic=", "-flto", "-fuse-ld=lld"]):
            with self.subTest(cc=cc, flags=flags):
                self.build(source, "-g", "-O2", "-pg", OTHER_PG, *flags, cc=cc)
                self.assertRegex(self.shown("-A", "mix", "-R", "mix")[0],
                                 r"^mix[.\w]*\((\?|41), (\?|0x\w{12}), (\?|7), 42, 2.5\)"
                                 r"( = (\?|336))?;$")

    def test_odd_parameters_do_not_shift_the_rest(self):
        source = """
            #include <string>
            struct S { int x; void m() {} };
            int unused(std::string s, int a, int b) { return a + b; }
            int members(int S::*x, void (S::*m)(), int a, int b) { return a + b; }
            int main() { return unused("s", 11, 22) - members(&S::x, &S::m, 11, 22); }"""
        for cc, first in (("g++", '"s", 11, 22'), ("clang++", "?, ?")):
            self.build(source, cc=cc)
            self.tool("record", "-a", "-F", "^(unused|members)$", "./app")
            self.assertEqual(self.lines(),
                             [f"unused({first}) = 33;", "members(..., ..., 11, 22) = 33;"])

    def test_a_long_string_is_cut_and_marked(self):
        self.build('void say(char *text) {} int main(void) { say("%s"); say("%s"); }'
                   % ("a" * 128, "b" * 129))
        self.assertEqual(self.shown("-a"), [f'say("{"a" * 128}");', f'say("{"b" * 128}"...);'])

    def test_handlers_and_full_rings_leave_each_value_with_its_call(self):
        self.build("""
            #include <signal.h>
            #include <sys/time.h>
            long plain(long n) { return n; }
            long full(long n, const char *text) { return n + 1; }
            void handler(int number) { plain(-1); full(-2, "handler"); }
            int main(void) {
                signal(SIGALRM, handler);
                setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, 0);
                for (long i = 0; i < 150000; i++)
                    i % 50 ? plain(i) : full(i, "main");
                signal(SIGALRM, SIG_IGN);
            }""")
        self.tool("record", "-A", "plain", "-A", "full", "-R", "full", "./app")
        calls = [json.loads(line) for line in self.out("dump", "--format=jsonl").splitlines()]
        handlers = {call["id"] for call in calls if call["function"] == "handler"}
        found = {inside: [(call.get("arguments"), call.get("result")) for call in calls
                          if call["function"] in ("plain", "full")
                          and (call["parent_id"] in handlers) == inside] for inside in (0, 1)}
        self.assertGreater(len(handlers), 5)
        self.assertEqual(found[1], [("-1", None), ('-2, "handler"', "-1")] * len(handlers))
        wanted = [(f"{i}", None) if i % 50 else (f'{i}, "main"', f"{i + 1}") for i in range(150000)]
        self.assertEqual([pair for pair in zip(found[0], wanted, strict=True)
                          if pair[0] != pair[1]][:5], [])

    def test_a_thread_local_needs_no_warning(self):
        self.build("int f() { return 0; } thread_local int n = f(); int main() { return n; }",
                   cc="g++")
        self.assertNotIn("warning", self.tool("record", "-a", "./app").stderr)
        self.assertEqual(self.calls()["f"], 1)

    def test_what_cannot_be_seen_is_said(self):
        for flags, options, message in (
            (["-g", "-finstrument-functions"], ["-a"], "hooks cannot see arguments"),
            (["-pg"], ["-a"], "have no debug information"),
            (["-pg", "-g1"], ["-a"], "have no debug information"),
            (["-pg"], ["-A", "work@size"], "no debug information to find 'size'"),
            (["-pg", "-g"], ["-A", "work@sise"], "work has no parameter 'sise'"),
            (["-pg", "-g"], ["-A", "wrok"], "did you mean 'work'"),
        ):
            with self.subTest(options=options):
                self.build(WORK, *flags)
                self.assertIn(message, self.tool("record", *options, "./app").stderr)
                self.assertEqual(self.calls()["work"], 202)


class ByHand(Values):
    def test_formats_and_places_without_debug_information(self):
        self.build("values.c", "-O2", "-pg", "-w")
        eighth, fifth, third = {"x86_64": ("stack+2", "r8", "xmm2"),
                                "aarch64": ("x7", "x4", "d2")}[MACHINE]
        lines = self.shown(
            "-A", "paint@arg1/s,arg2,fparg1", "-R", "paint@retval/f", "-R", "echo@retval/s",
            "-A", "narrow@arg1,arg2/u8,arg3/i16,arg4/x32,arg5/u;letters@arg1/c,retval/u8",
            "-A", "apply@arg1/p", "-A", f"spill@arg8,arg1%{eighth},arg2/x%{fifth}",
            "-A", f"reals@fparg1/32,fparg9,fparg1%{third}",
            "-A", "extended@fparg1/80,retval/f80")
        for line in ('paint("wall", 7, 1.25) = 2.5;', 'echo() = "";', "letters('\\'') = 0;",
                     "narrow(-5, 200, -300, 0xee6b2800, 18446744073709551615);", "apply(&twice);",
                     "spill(-8, -8, 0x5);", "reals(0.1, 9.0, 1e+300);", "extended(1.5) = 4.5;"):
            self.assertIn(line, lines)

    def test_names_and_types_from_debug_information(self):
        self.build("values.c", "-g", "-O2", "-pg", "-w")
        lines = self.shown("-A", "paint@coats,arg2", "-A", "move@by/x,p", "-R", "tint",
                           "-A", "grow@b.corner,after")
        for line in ("paint(1.25, BLUE);", "move(0xa, {x = 1, y = -2});", "tint() = DARK;",
                     "grow(1, 2, 9);", "narrow();"):
            self.assertIn(line, lines)

    def test_bad_specifiers(self):
        for option, message in (("-Af@arg0", "count from 1"), ("-Af@arg1/q", "a format is one of"),
                                ("-Af@arg1%rbx", "holds no argument"), ("-Af@", "write it as"),
                                ("-Af(@arg1", "'f('")):
            self.assertIn(message, self.refused("record", option, "true"))
        self.assertIn("need timed calls", self.refused("record", "-a", "--count", "true"))


class Reading(Values):
    def setUp(self):
        super().setUp()
        self.build(WORK)
        self.tool("record", "-a", "./app")

    def test_where_is_the_same_when_recording_and_reading(self):
        for tests, count in (
            (["work@arg1>100"], 99), (["work@size <= -1"], 2), (["work@name==odd"], 101),
            (["work@name~'ve'"], 101), (["work@fparg1=0.25"], 1), (["work@size!=0x10"], 201),
            (["work@size>0277"], 8), (["work@size>=10", "work@size<20", "work@name!=odd"], 5),
        ):
            with self.subTest(tests=tests):
                options = [f"--where={test}" for test in tests]
                self.assertEqual(self.calls(*options), {"work": count, "leaf": count})
                self.tool("record", "-d", "less", *options, "./app")
                self.assertEqual(self.calls("-d", "less"), {"work": count, "leaf": count})

    def test_where_finds_a_hidden_call_inside_another(self):
        self.build("void leaf(void) {} void f(int n) { if (n == 3) f(2); else leaf(); }"
                   "int main(void) { f(3); f(1); }")
        self.tool("record", "--where", "f@n==2", "-H", "f", "./app")
        self.assertEqual(self.calls(), {"leaf": 1})

    def test_where_keeps_the_rest_of_what_a_filter_asks_for(self):
        self.assertEqual(self.calls("-F", "main", "--where", "leaf@n<0"),
                         {"main": 1, "work": 202, "leaf": 2})

    def test_where_sees_the_arguments_of_a_call_that_spans_chunks(self):
        self.build("void leaf(void) {}"
                   "void long_one(int n) { for (int i = 0; i < 200000; i++) leaf(); }"
                   "int main(void) { long_one(1); long_one(2); }")
        self.tool("record", "-a", "./app")
        self.assertEqual(self.calls("--where", "long_one@n=2"), {"long_one": 1, "leaf": 200000})

    def test_by_arg_splits_a_row_and_keeps_the_sums(self):
        whole = self.json("report")
        split = self.json("report", "--by-arg", "work@name")
        self.assertEqual({row["label"]: row["calls"] for row in split["functions"]},
                         {"main": 1, "leaf": 202, 'work{name="odd"}': 101,
                          'work{name="even"}': 101})
        self.assertEqual(sum(row["self_ns"] for row in split["functions"]), whole["total_ns"])
        self.assertEqual(self.paths("--by-arg=work@arg1")["main;work{size=-2};leaf"], 1)

    def test_by_arg_has_a_limit(self):
        self.build("void f(int n) {} int main(void) { for (int i = 0; i < 10005; i++) f(i); }")
        self.tool("record", "-a", "./app")
        self.assertIn("only the first 10,000", self.tool("report", "--by-arg=f@n").stderr)
        self.assertEqual(self.calls("--by-arg=f@n")["f{other values}"], 5)

    def test_bad_questions(self):
        for option, message in (
            ("--where=work@big>1", "which are size, name, load"), ("--where=work", "write it as"),

            ("--by-arg=main@arg1", "record it with -A"),
            ("--by-arg=wrok@arg1", "did you mean 'work'"), ("--by-arg=work", "write it as"),
        ):
            self.assertIn(message, self.refused("report", option))

    def test_views_and_exports(self):
        one = "--where=work@size=3"
        values = {"arguments": '3, "odd", 0.75', "result": "4"}
        self.assertIn('call:   work(3, "odd", 0.75) = 4\n', self.out("slowest", "work", one))
        self.assertLessEqual(values.items(),
                             self.json("slowest", "work", one)["slowest"][0].items())
        events = json.loads(self.out("dump", "--format=chrome", one))["traceEvents"]
        self.assertEqual([event["args"] for event in events if event["name"] == "work"], [values])
        self.assertIn(values["arguments"], self.out("dump", "--format=perfetto", one))
        self.assertIn(r'"3, \"odd\", 0.75","4"]', self.out("html", "-o", "-", one))
        self.tool("dump", "--format=sqlite", "-o", "calls.db", one)
        database = sqlite3.connect(self.dir / "calls.db")
        self.addCleanup(database.close)
        self.assertEqual(database.execute("SELECT arguments, result FROM calls WHERE depth = 0")
                         .fetchall(), [tuple(values.values())])
        self.assertEqual(self.lines(one, "--no-args"), ["work() {", "  leaf();", "} /* work */"])

    def test_folding_keeps_different_values_apart(self):
        self.build("void f(int n) {} int main(void) { f(1); f(1); f(2); }")
        self.tool("record", "-A", "f", "./app")
        self.assertEqual(self.lines("--fold")[1:3], ["  f(1); /* x2 */", "  f(2);"])
