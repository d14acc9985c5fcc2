"""C++, Rust and Fortran without the noise, and choosing rows, threads and processes."""

import csv

from support import SOURCES, Case

OWN = {"main": 1, "db::Impl::Write": 3, "db::inner::Log::Add": 3, "db::inner::Log::Sync": 3,
       "db::Table<int>::Insert": 1, "db::Table<char>::Insert": 1, "db::Less": 1,
       "db::Impl::Name": 1}


class InCpp(Case):
    def setUp(self):
        super().setUp()
        self.build("store.cpp", cc="g++")
        self.tool("record", "./app")

    def own(self, *options):
        return {name: calls for name, calls in self.calls("--no-std", *options).items()
                if "~" not in name}

    def groups(self, key):
        rows = csv.DictReader(self.out("report", f"--by={key}", "--no-std", "--format=csv")
                              .splitlines())
        return {row[key]: int(row["calls"]) for row in rows}

    def test_no_std_keeps_callbacks(self):
        self.assertEqual(self.own(), OWN)
        self.assertEqual(self.paths("--no-std")["main;db::Less"], 1)
        self.tool("record", "--no-std", "./app")
        self.assertEqual(self.calls(), OWN)

    def test_groups(self):
        self.assertEqual(self.groups("class"), {"<none>": 2, "db::Impl": 4, "db::inner::Log": 6,
                                                "db::Table<int>": 1, "db::Table<char>": 1})
        self.assertEqual(self.groups("namespace"), {"<none>": 1, "db": 7, "db::inner": 6})
        self.assertEqual(self.groups("template")["db::Table<…>::Insert"], 2)

    def test_a_pattern_may_leave_out_namespaces(self):
        expected = {"db::Impl::Write": 3, "db::inner::Log::Add": 3, "db::inner::Log::Sync": 3}
        for pattern in ("Impl::Write", "Write"):
            self.assertEqual(self.calls("-F", pattern), expected)
        self.assertIn("matches no function", self.tool("report", "-F", "mpl::Write").stderr)
        self.tool("record", "-F", "Impl::Write", "./app")
        self.assertEqual(self.calls(), expected)

    def test_but_not_where_a_function_has_that_whole_name(self):
        self.build("namespace a { void f() {} } void f() {} int main() { a::f(); f(); }", cc="g++")
        self.tool("record", "./app")
        self.assertEqual(self.calls("-F", "f"), {"f": 1})
        self.tool("record", "-F", "f", "./app")
        self.assertEqual(self.calls(), {"f": 1})

    def test_a_name_that_was_only_inlined(self):
        self.assertIn("inlined", self.tool("report", "-F", "Check").stderr)
        self.assertIn("inlined", self.tool("record", "-F", "Check", "./app", status=None).stderr)
        self.assertNotIn("inlined", self.tool("report", "-F", "Chock").stderr)

    def test_the_function_field_keeps_its_tags(self):
        row, = self.json("report", "-F", "Impl::Name", "-D1")["functions"]
        self.assertEqual((row["label"], row["function"]),
                         ("db::Impl::Name", "db::Impl::Name[abi:cxx11]"))


class InOtherLanguages(Case):
    def test_rust_generics(self):
        self.need("rustc")
        self.run_command("rustc", "-g", SOURCES / "scalars.rs", "-o", "app")
        self.tool("record", "-P", ".", "./app")
        calls = self.calls("--no-std", "-F", "scalars::main")
        self.assertLessEqual({"scalars::largest<usize>", "scalars::largest<f64>"}, set(calls))
        self.assertEqual([name for name in calls if not name.startswith("scalars::")], [])

    def test_fortran(self):
        self.need("gfortran")
        (self.dir / "app.f90").write_text(
            "module grid\ncontains\nsubroutine relax\nend subroutine\nend module\n"
            "subroutine solve\nuse grid\ncall relax\nend subroutine\n"
            "program heat\ncall solve\nend program\n")
        self.run_command("gfortran", "-g", "-pg", "app.f90", "-o", "app")
        self.tool("record", "./app")
        rows = self.json("report")["functions"]
        self.assertEqual({row["label"]: row["function"] for row in rows},
                         {"main": "main", "heat": "MAIN__", "solve": "solve_",
                          "grid::relax": "__grid_MOD_relax"})
        self.assertEqual(self.calls("-F", "relax"), {"grid::relax": 1})


class Choosing(Case):
    def test_the_first_rows(self):
        self.fake("0 >main >a 50 < >b 70 < >c 71 < <")
        self.assertEqual(list(self.calls("-n2")), ["main", "a"])
        self.assertEqual(list(self.calls("-n1", "-s", "self")), ["a"])
        self.assertIn("leaves out 2 more rows", self.shown("report", "-n2"))
        self.assertNotIn("leaves out", self.shown("report", "-n4"))

    def test_threads_by_name_and_processes_by_either(self):
        self.build("""
            #include <pthread.h>
            #include <sys/wait.h>
            #include <unistd.h>
            void in_child(void) {}
            void *work(void *name) { pthread_setname_np(pthread_self(), name); return 0; }
            int main(void) {
                char *names[] = {"io", "io", "compact"};
                for (pthread_t thread, i = 0; i < 3; i++) {
                    pthread_create(&thread, 0, work, names[i]);
                    pthread_join(thread, 0);
                }
                fork() ? (void)wait(0) : in_child();
            }""")
        self.tool("record", "./app")
        self.assertEqual(self.calls("--tid=io"), {"work": 2})
        self.assertEqual(self.calls("--tid=io,compact"), {"work": 3})
        self.assertIn("matches no thread", self.tool("report", "--tid=nobody").stderr)
        child = max(row["pid"] for row in self.json("report", "--task")["threads"])
        self.assertEqual(self.calls(f"--process={child}"), {"main{forked}": 0, "in_child": 1})
        self.assertEqual(self.calls("--process=app"), self.calls())
        self.assertIn("matches no process", self.tool("report", "--process=other").stderr)
