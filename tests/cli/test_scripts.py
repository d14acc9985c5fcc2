"""ftrace-c script, and the examples for it."""

import ast

from support import ROOT, Case

ECHO = """
def uftrace_begin(ctx): print(("begin", ctx))
def uftrace_entry(ctx): print(("entry", ctx))
def uftrace_exit(ctx): print(("exit", ctx))
def uftrace_event(ctx): print(("event", ctx))
def uftrace_end(): print(("end", {}))
"""
EXAMPLES = ROOT / "examples/scripts"


class Scripts(Case):
    def heard(self, *options, script=ECHO, command="script"):
        (self.dir / "echo.py").write_text(script)
        lines = self.out(command, "-S", "echo.py", *options).splitlines()
        return [ast.literal_eval(line) for line in lines]

    def names(self, *options, **more):
        return [f"{kind} {ctx['name']}" for kind, ctx in self.heard(*options, **more)[1:-1]]

    def test_the_context(self):
        self.fake("0 >main 10 >load (7 30 < 50 <")
        (_, begin), *calls, end = self.heard()
        self.assertEqual((begin["record"], begin["cmds"], end), (False, (), ("end", {})))
        self.assertTrue(all(ctx.pop("address") for _, ctx in calls))
        start = 1000000000
        self.assertEqual(calls, [
            ("entry", {"tid": 101, "depth": 0, "timestamp": start, "name": "main"}),
            ("entry", {"tid": 101, "depth": 1, "timestamp": start + 10, "name": "load",
                       "args": (7,)}),
            ("exit", {"tid": 101, "depth": 1, "timestamp": start + 30, "name": "load",
                      "duration": 20}),
            ("exit", {"tid": 101, "depth": 0, "timestamp": start + 50, "name": "main",
                      "duration": 50})])

    def test_it_hears_what_it_would_under_uftrace(self):
        self.need("uftrace")
        self.build("abc.c")
        script = "# uftrace-option: -A b@arg1 -R c@retval\n" + ECHO
        ours = self.heard("--record", "./app", script=script)
        self.run_command("uftrace", "record", "--no-libcall", "--no-event", "-A", "b@arg1", "-R",
                         "c@retval", "./app")
        theirs = list(map(ast.literal_eval, self.run_command(
            "uftrace", "script", "-S", "echo.py").stdout.splitlines()))

        def steady(heard):
            return [(kind, {key: value if key in ("name", "depth", "args", "retval") else
                            type(value) for key, value in ctx.items()}) for kind, ctx in heard]
        self.assertEqual(steady(ours), steady(theirs))

    def test_threads_come_in_time_order(self):
        self.fake("0 >a 30 < @2 10 >b 20 <")
        self.assertEqual(self.names(), ["entry a", "entry b", "exit b", "exit a"])

    def test_filters_and_the_list_of_functions(self):
        self.fake("0 >main >a >bb >c < < < 9 <")
        self.assertEqual(self.names("-F", "a", "-D", "2"),
                         ["entry a", "entry bb", "exit bb", "exit a"])
        self.assertEqual(self.names(script=ECHO + "UFTRACE_FUNCS = ['^.$']"),
                         ["entry a", "entry c", "exit c", "exit a"])
        self.assertEqual(self.names("--match=glob", script=ECHO + "UFTRACE_FUNCS = ['b*']"),
                         ["entry bb", "exit bb"])

    def test_a_call_that_spans_a_gap_in_the_tracing_ends_once(self):
        self.fake("0 >main >a 5 < 10 >off 15 < 20 >on 30 < 40 <")
        heard = self.heard("-T", "off@trace_off", "-T", "on@trace_on")[1:-1]
        self.assertEqual([(kind, ctx["name"], ctx.get("duration")) for kind, ctx in heard], [
            ("entry", "main", None), ("entry", "a", None), ("exit", "a", 5),
            ("entry", "on", None), ("exit", "on", 10), ("exit", "main", 30)])

    def test_templates_have_plain_names(self):
        self.fake("0 >main >_ZN2ns3getIiEEvv < >_ZN2ns3getISt4pairIiiEEEvv < >_ZN2nsltEii 9 < <")
        script = ECHO + "UFTRACE_FUNCS = ['ns::get', 'ns::operator<']"
        self.assertEqual(self.names(script=script)[::2],
                         ["entry ns::get", "entry ns::get", "entry ns::operator<"])

    def test_a_struct_is_one_argument(self):
        (_, entry), (_, leaving) = self.heard("-d", ROOT / "tests/formats/1/values.data", "-F",
                                              "move")[1:-1]
        self.assertEqual((entry["args"], leaving["retval"]),
                         (("{x = 1, y = -2}", 10), "{x = 11, y = -12}"))

    def test_words_for_the_script(self):
        self.fake("0 >main 9 <")
        self.assertEqual(self.heard("one", "two")[0][1]["cmds"], ("one", "two"))

    def test_events(self):
        self.fake("% 0 >main 100 _70 200 <")
        self.assertEqual(self.names(), ["entry main", "event linux:sched-out",
                                        "event linux:sched-in", "exit main"])
        self.build("probes.c", "-O2")
        self.tool("record", "-E", "app:first", "./app")
        (kind, ctx), = self.heard()[1:-1]
        self.assertEqual((kind, ctx["name"], ctx["args"]), ("event", "app:first", "arg1=42"))

    def test_when_recording(self):
        self.build("abc.c")
        heard = self.heard("-F", "nap", "./app", "word", command="record")
        self.assertEqual((heard[0][1]["record"], heard[0][1]["cmds"]), (True, ("./app", "word")))
        self.assertEqual([kind for kind, _ in heard], ["begin", "entry", "exit", "end"])

    def test_an_error_shows_its_traceback(self):
        self.fake("0 >main 9 <")
        for text, said in (("def uftrace_exit(ctx):\n    1 / 0\n", "ZeroDivisionError"),
                           ("\ndef (\n", "SyntaxError")):
            (self.dir / "bad.py").write_text(text)
            message = self.refused("script", "-S", "bad.py", status=1)
            self.assertRegex(message, rf'(?s)File "bad.py", line 2.*{said}')
            self.assertNotIn("ftrace_c", message)

    def test_a_file_as_people_save_it(self):
        self.build("abc.c")
        script = "\ufeff# uftrace-option: -F nap\r\n" + ECHO.replace("\n", "\r\n")
        self.assertEqual(self.names("--record", "./app", script=script), ["entry nap", "exit nap"])

    def test_what_is_missing_is_named(self):
        self.fake("0 >main 9 <")
        self.assertIn("absent.py", self.refused("script", "-S", "absent.py"))
        (self.dir / "empty.py").touch()
        self.assertIn("needs python3", self.tool("script", "-S", "empty.py", status=2,
                                                 env={"PATH": "/nowhere"}).stderr)
        self.fake("/1 ?>a:1")
        self.assertIn("no single calls", self.refused("script", "-S", "empty.py"))


class Examples(Case):
    def output(self, name):
        return self.out("script", "-S", EXAMPLES / name, "--record", "./app")

    def test_slow_calls(self):
        self.build("abc.c")
        self.assertRegex(self.output("slow_calls.py"), r"\d\d\d\.\d+ ms  main\(\) > nap\(\)\n")

    def test_repeats(self):
        self.build("int f(int n) { return n; } int main(void) { return f(1) + f(2) - f(1) - 2; }")
        self.assertRegex(self.output("repeats.py"), r"^ +[\d.]+ us to spare, 2 calls of f\(1\)\n$")

    def test_open_files(self):
        self.build("""
            #include <fcntl.h>
            #include <stdio.h>
            #include <unistd.h>
            int main(void) {
                close(open("/dev/null", O_RDONLY));
                fclose(fopen("/dev/null", "r"));
                return open("absent", O_RDONLY) >= 0 || open("/dev/zero", O_RDONLY) < 0;
            }""")
        self.assertEqual(self.output("open_files.py"), "never closed: /dev/zero\n")
