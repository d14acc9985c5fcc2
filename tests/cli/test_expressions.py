"""Values behind pointers, results that choose calls, and errno."""

import re

from support import PADDED, SOURCES, Case


class Expressions(Case):
    def make(self, *flags, cc="gcc"):
        self.build("requests.c", SOURCES / "requests_other.c", "-g", "-w", *(flags or ["-pg"]),
                   cc=cc)

    def shown(self, function, *options):
        self.tool("record", *options, "./app")
        lines = self.out("replay", "-f", "none", "-F", function, "-D1").splitlines()
        return [re.sub(r"0x[0-9a-f]{6,}", "ADDRESS", line) for line in lines]


class InC(Expressions):
    def test_a_chain_and_where_it_breaks(self):
        for cc, flags, options in (("gcc", ["-pg"], []), ("gcc", ["-O2", "-pg", "-no-pie"], []),
                                   ("clang", ["-O2", "-pg"], []), ("gcc", ["-O2", PADDED],
                                                                   ["-P."])):
            with self.subTest(cc=cc, flags=flags):
                self.make(*flags, cc=cc)
                self.assertEqual(
                    self.shown("call", *options,
                               "-Acall@c->cmd->fullname,c.id,flags,server.served"),
                    ['call("get", 77, 0, 5);', 'call("set", 77, 1, 6);', "call(?, 77, 2, 7);",
                     "call(?, ?, 3, 8);", "call(?, ?, 4, 9);"])

    def test_each_kind_of_step(self):
        self.make()
        for text, value in {
            "c->state": "CLOSED", "c->level": "-3", "c->key": '"key"', "c->key.size": "3",
            "c->argv[1]": '"second"', "**c->argv": "'f'", "c->cmd->tag": '"full"',
            "c->cmd->costs[1][2]": "6", "c->cmd->weight": "0.5", "c->hidden->depth": "12",
            "*c->hidden": "{spare = 9, depth = 12}", "c->id/x": "0x4d",
            "c->cmd": "&server.table[1]",
            "c->cmd->fullname/s:2": '"se"', "c->argv[0]/s:c->key.size": '"fir"', "limit": "10",
            "server.table[0].tag": '"g"', "arg1->cmd[0].fullname[1]": "'e'", "*c": "{...}",
        }.items():
            with self.subTest(text):
                self.assertEqual(self.shown("call", f"-Acall@{text}")[1], f"call({value});")

    def test_what_needs_no_specifier(self):
        self.make()
        self.assertEqual(self.shown("^(look|put)$", "-a"),
                         ["look(&server.table[1], &server.lock);", 'put("buffer", 4, "key");'])
        self.assertEqual(self.shown("^(look|put)$", "-Alook@arg1/p,lock/x;put@buf/s:len"),
                         ["look(&server.table[1], ADDRESS);", 'put("buff");'])

    def test_the_end_of_memory(self):
        self.make()
        self.assertEqual(self.shown("edge", "-Aedge@*number/x,text"),
                         ['edge(ADDRESS, "AAAA"...);',
                          "edge(?, NULL);", 'edge(?, "gone");'])
        self.assertEqual(self.shown("edge", "-Aedge@*number")[0], "edge(1094795585);")

    def test_out_parameters(self):
        for flags in (["-pg"], ["-O2", "-pg"]):
            self.make(*flags)
            self.assertEqual(
                self.shown("fill", "-Afill@*count", "-Rfill@retval,count,buf/s:retval,out"),
                ['fill(0) = 4, count: 42, buf: "abcd", out: "ab";'])
            self.assertEqual(self.shown("fill", "-Rfill@arg2/d32"), ["fill() = arg2: 42;"])
            self.assertEqual(self.calls("--where=fill@arg2==42"), {"fill": 1})

    def test_the_same_spelling_chooses_calls(self):
        self.make()
        self.tool("record", "-Acall@c->cmd->fullname,c->cmd->costs[0][1]", "./app")
        for test in ("call@c->cmd->fullname==set", "call@c.cmd.costs[0][1]>1"):
            self.assertEqual(self.calls("--where", test), {"call": 1})
        self.assertEqual(self.calls("-Fcall", "--by-arg=call@c->cmd->fullname"),
                         {f"call{{c->cmd->fullname={name}}}": count
                          for name, count in (('"get"', 1), ('"set"', 1), ("?", 3))})
        self.tool("record", "--where=call@c->cmd->fullname~et", "./app")
        self.assertEqual(self.calls(), {"call": 2})

    def test_errno(self):
        self.make()
        self.assertEqual(self.shown("^(f?open|read)$", "--libcall", "-R."),
                         ["open() = 3;", "open() = -1 ENOENT;", "fopen() = NULL ENOTDIR;",
                          "read() = -1 EBADF;"])
        self.assertEqual(self.calls("--where=open@errno==ENOENT"), {"open": 1})

    def test_what_is_not_there_is_said(self):
        self.make()
        for text, message in {
            "c->cmd->name": "'c->cmd' has no member 'name'; it has fullname, tag, costs, weight",
            "d->cmd": "call has no parameter 'd'; it has c, flags",
            "flags.x": "'flags' is no struct", "c->handle->x": "pointer to void",
            "c->cmd->costs[2][0]": "has only 2 elements", "c->cmd->costs[1]": "each dimension",
            "c->argv[0]/s:c->key": "is no integer", "c[40000]": "too far",
        }.items():
            self.assertIn(message, self.tool("record", f"-Acall@{text}", "./app").stderr)
        for text in ("c->", "c[i]", "c..d", "&c", "c/s:", "c/s:retval"):
            self.assertIn(f"-A 'call@{text}'", self.refused("record", f"-Acall@{text}", "./app"))

    def test_a_global_of_a_library_that_the_program_has_copied(self):
        self.build("int level; void step(void) {}", "-g", "-pg", "-shared", "-fPIC",
                   output="libstep.so")
        self.build("extern int level; void step(void); int main(void) { level = 7; step(); }", "-g",
                   "-pg", "./libstep.so")
        self.assertIn("its own copy", self.tool("record", "-Astep@level", "./app").stderr)
        self.build("int level; int step(void) { return level; }", "-g", "-pg", "-shared", "-fPIC",
                   output="libstep.so")
        self.assertEqual(self.shown("step", "-Astep@level"), ["step(7);"])

    def test_memory_that_another_thread_takes_away(self):
        self.build("""
            #include <pthread.h>
            #include <sys/mman.h>
            struct node { struct node *next; char text[8]; } *page;
            volatile int is_done;
            void visit(struct node *node) {}
            void *flip(void *unused) {
                while (!is_done)
                    mprotect(page, 1, PROT_NONE), mprotect(page, 1, PROT_READ);
                return unused;
            }
            int main(void) {
                page = mmap(0, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
                *page = (struct node){page, "here"};
                pthread_t thread;
                pthread_create(&thread, 0, flip, 0);
                for (int i = 0; i < 20000; i++)
                    visit(page);
                is_done = 1;
                return pthread_join(thread, 0);
            }""")
        lines = self.shown("visit", "-Avisit@node->next->text")
        self.assertEqual(len(lines), 20000)
        self.assertLessEqual(set(lines), {'visit("here");', "visit(?);", "visit(ADDRESS);"})

    def test_a_chain_takes_one_system_call_and_a_constant_none(self):
        self.need("strace")
        self.build("""
            struct node { struct node *next; const char *text; } a = {&a, "a"}, b = {&a, "b"};
            void visit(struct node *node, const char *constant) {}
            int main(void) { for (int i = 0; i < 1000; i++) visit(&b, "text"); }""")
        for text, least, most in (("node->next->next->text,node->text", 1000, 1004),
                                  ("constant", 0, 0)):
            self.tool("record", f"-Avisit@{text}", "strace", "-o", "log", "./app")
            self.assert_between(least, (self.dir / "log").read_text().count("process_vm_readv"),
                                most)


class InOtherLanguages(Expressions):
    def test_references_and_this(self):
        source = """
            #include <string>
            #include <string_view>
            enum Color { RED, GREEN };
            struct Slice { const char *data_; size_t size_; };
            struct Point { int x, y; };
            struct Base { int id = 8; };
            namespace db { int opened = 3; }
            #define OWN __attribute__((noinline))
            volatile long sink;
            struct Table : Base {
                std::string name = "users";
                Point corner{5, 6};
                OWN void get(const Slice &key, const Point &p) { sink = key.size_ + p.x + id; }
            };
            OWN const int &f(const int &n, const Color &c, const std::string_view &s, double &&x) {
                asm volatile("" : : "r"(&n), "r"(&s) : "memory");
                sink = c + x;
                return n;
            }
            int main() {
                f(42, GREEN, "key", 1.5);
                Table().get({"abc", 2}, {1, 2});
            }"""
        for cc, level in (("g++", "-O0"), ("g++", "-O2"), ("clang++", "-O0")):
            with self.subTest(cc=cc, level=level):
                self.build(source, "-std=c++17", "-g", "-pg", level,
                           *["-fno-ipa-sra"] * (cc == "g++"), cc=cc)
                self.assertEqual(self.shown("^(f|Table::get)$", "-a"),
                                 ['f(42, GREEN, "key", 1.5) = 42;',
                                  'Table::get(ADDRESS, "ab", ADDRESS);'])
                self.assertEqual(
                    self.shown("Table::get",
                               "-ATable::get@this->name,id,corner.y,p.x,*p,db::opened"),
                    ['Table::get("users", 8, 6, 1, {x = 1, y = 2}, 3);'])

    def test_fortran(self):
        self.need("gfortran")
        for level in ("-O0", "-O2"):
            self.build("scalars.f90", "-g", "-pg", level, "-fno-inline", "-fno-ipa-cp",
                       "-fno-ipa-sra", cc="gfortran")
            self.tool("record", "-a", "./app")
            text = self.out("replay", "-f", "none")
            self.assertIn("(3, 2.5, true, 7)", text)
            self.assertRegex(text, r"label.*\((.*, )?12\b")

    def test_rust(self):
        self.need("rustc")
        for level, name in (("0", '"world"'), ("2", "?")):  # Optimised, it is passed in part.
            self.run_command("rustc", "-g", f"-Copt-level={level}", SOURCES / "scalars.rs", "-o",
                             "app")
            line, = self.shown("scalars::greet", "-P", "^scalars", "-a")
            self.assertEqual(line, f"scalars::greet(-7, {name}, 9, true) = ?;")


class Results(Expressions):
    def setUp(self):
        super().setUp()
        self.build("""
            #include <setjmp.h>
            jmp_buf out;
            void leaf(void) {}
            int f(int n) {
                for (int i = 0; i < (n == 5 ? 100000 : 1); i++)
                    leaf();
                if (n == 9)
                    longjmp(out, 1);
                return n == 4 ? f(1) + 9 : n % 3 - 1;
            }
            int main(void) {
                for (volatile int n = 0; n < 10; n++)
                    if (!setjmp(out))
                        f(n);
            }""")
        self.tool("record", "-a", "./app")

    def test_where(self):
        self.assertEqual(self.calls("--where=f@retval<0"), {"f": 3, "leaf": 3})
        self.assertEqual(self.calls("--where=f@retval==1"), {"f": 3, "leaf": 100002})
        self.assertEqual(self.calls("--where=f@retval==0", "--where=f@n<7"), {"f": 2, "leaf": 2})
        self.assertEqual(self.calls("--where=f@retval==9"), {"f": 1, "leaf": 2})

    def test_by_arg(self):
        self.assertEqual(self.calls("--by-arg=f@retval", "-Nleaf"),
                         {"main": 1, "f{retval=-1}": 3, "f{retval=0}": 3, "f{retval=1}": 3,
                          "f{retval=9}": 1, "f{retval=?}": 1})
        paths = self.paths("--by-arg=f@n,retval")
        self.assertEqual(paths["main;f{n=4, retval=9};f{n=1, retval=0}"], 1)

    def test_a_call_that_ends_after_the_range(self):
        slow = self.json("slowest", "f")["slowest"][0]
        end_ns = slow["start_ns"] + slow["duration_ns"] // 10
        self.assertEqual(self.calls("--where=f@retval==1", f"-r~{end_ns}ns")["f"], 2)

    def test_too_many_results(self):
        self.build("int f(int n) { return n; }"
                   "int main(void) { for (int i = 0; i < 10005; i++) f(i); }")
        self.tool("record", "-Rf", "./app")
        self.assertIn("only the first 10,000", self.tool("report", "--by-arg=f@retval").stderr)
        self.assertEqual(self.calls("--by-arg=f@retval")["f{other values}"], 5)
        self.assertEqual(self.calls("--where=f@retval>10001"), {"f": 3})

    def test_refusals(self):
        self.assertIn("record it with -R 'leaf'", self.refused("report", "--where=leaf@retval>1"))
        self.assertIn("give --where to replay",
                      self.refused("record", "--where=f@retval>1", "./app"))
