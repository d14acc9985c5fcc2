"""replay, report, dump and info, on invented traces."""

import csv
import io
import os
import pty
import subprocess

from support import TOOL, Case

SCRIPT = """0 >main 100 >load 200 >read@libio.so 1200 < 1630 < 2000 >leaf 2010 < 3000000 <
            @2 500 >worker 600 >leaf 630 < 700 !"""


class WithTrace(Case):
    def setUp(self):
        super().setUp()
        self.fake(SCRIPT)

    def lines(self, *args):
        return self.out(*args).splitlines()


class Replay(WithTrace):
    def test_threads_are_merged_by_time(self):
        self.assertEqual(self.lines("replay"), [
            "# DURATION     TID     FUNCTION",
            "            [   101] | main() {",
            "            [   101] |   load() {",
            "            [   101] |     read() {",
            "            [   102] | worker() {",
            "   0.030 us [   102] |   leaf();",
            "   0.200 us [   102] | } /* worker */ /* unfinished */",
            "   1.000 us [   101] |     } /* read */",
            "   1.530 us [   101] |   } /* load */",
            "   0.010 us [   101] |   leaf();",
            "   3.000 ms [   101] | } /* main */",
        ])

    def test_fields(self):
        fields = "time,delta,elapsed,module,task"
        self.assertEqual(self.lines("replay", "-f", fields, "--tid", "101")[3].split(), [
            "1.000000200", "0.100", "us", "0.200", "us", "libio.so", "thread1", "|", "read();"])
        self.assertEqual(self.lines("replay", "-f", "+module")[0].split(),
                         ["#", "DURATION", "TID", "MODULE", "NAME", "FUNCTION"])
        self.assertIn("did you mean 'elapsed'", self.refused("replay", "-f", "elapse"))

    def test_layout_options(self):
        def shown(*options):
            return self.lines("replay", "-f", "none", "-F", "leaf", *options)

        self.assertEqual(shown(), ["leaf();"] * 2)
        self.assertEqual(shown("--no-merge"), ["leaf() {", "} /* leaf */"] * 2)
        self.assertEqual(shown("--no-merge", "--no-comment"), ["leaf() {", "}"] * 2)
        self.assertEqual(shown("--srcline"), ["leaf(); /* /fake/src/l.c:4 */"] * 2)
        self.assertEqual(shown("--column-view"), ["leaf();", " " * 16 + "leaf();"])

    def test_the_quick_way_to_write_a_line_agrees_with_the_general_one(self):
        names = ["f" * size for size in (1, 63, 64, 65, 4096, 4097, 70000)] + ["_Z1gi"] * 300
        self.fake("".join(f" >{name} >{name} <" for name in names) + " <" * len(names))
        for options in [], ["--demangle=full"], ["--no-merge"]:
            text = self.out("replay", *options)
            self.assertGreaterEqual(text.count("\n"), 3 * len(names))
            self.assertEqual(text, self.out("replay", "--column-view", *options))

    def test_fold_shows_identical_calls_once(self):
        self.fake(">main" + " >a >b < >b < <" * 3 + " >a >b < < >c < >c < <")
        self.assertEqual(self.lines("replay", "--fold", "-f", "none"), [
            "main() {", "  a() { /* x3 */", "    b(); /* x2 */", "  } /* a */",
            "  a() {", "    b();", "  } /* a */", "  c(); /* x2 */", "} /* main */"])

    def test_fold_sums_durations_over_a_long_run(self):
        self.fake(" ".join(f"{10 * i} >a {10 * i + 3} <" for i in range(50000)))
        self.assertEqual(self.lines("replay", "--fold", "-f", "duration")[1:],
                         [" 150.000 us | a(); /* x50000 */"])

    def test_a_range_says_which_calls_it_cuts(self):
        self.assertEqual(self.lines("replay", "-f", "none", "-r", "1.5us~1.9us"), [
            "main() { /* began earlier */", "  load(); /* began earlier */",
            "} /* main */ /* ends later */"])

    def test_deep_recursion_takes_linear_space(self):
        self.fake(">f " * 100000 + "< " * 100000)
        lines = self.lines("replay", "-f", "none")
        self.assertEqual(lines[99999].strip(), "/* depth 99999 */ f();")
        self.assertLess(max(map(len, lines)), 600)


class Report(WithTrace):
    def column(self, key, *options, rows="functions"):
        return [row[key] for row in self.json("report", *options)[rows]]

    def test_text(self):
        self.assertEqual(self.lines("report"), [
            "  Total time   Self time       Calls  Function",
            "  ==========  ==========  ==========  ====================",
            "    3.000 ms    2.998 ms           1  main",
            "    1.530 us    0.530 us           1  load",
            "    1.000 us    1.000 us           1  read",
            "    0.200 us    0.170 us           1  worker",
            "    0.040 us    0.040 us           2  leaf",
        ])

    def test_more_fields(self):
        row = self.json("report", "-f", "+avg,min,max,source", "-s", "calls")["functions"][0]
        self.assertEqual([row[key] for key in ("avg_ns", "min_ns", "max_ns", "source")],
                         [20, 10, 30, "/fake/src/l.c:4"])
        self.assertEqual(self.column("self_percent", "-f", "percent")[0], 99.94)

    def test_sorting(self):
        self.assertEqual(self.column("function", "-s", "self"),
                         ["main", "read", "load", "worker", "leaf"])
        self.assertEqual(self.column("function", "-s", "function"),
                         ["leaf", "load", "main", "read", "worker"])
        self.assertIn("did you mean 'self'", self.refused("report", "-s", "slef"))

    def test_threads_modules_and_files(self):
        self.assertEqual(self.column("task", "--task", rows="threads"), ["thread1", "thread2"])
        self.assertEqual(self.column("calls", "--task", rows="threads"), [4, 2])
        self.assertEqual(self.column("total_ns", "--by=module", rows="modules"), [3000200, 1000])
        self.assertEqual(self.column("calls", "--by=file", rows="files"), [1, 3, 1, 1])

    def test_recursion_is_counted_once(self):
        self.fake("0 >f 10 >g 20 >f 50 < 60 < 100 <")
        self.assertEqual(self.column("total_ns"), [100, 50])

    def test_the_tracers_pauses_are_taken_out(self):
        self.fake("0 >f 10 ~1000 >g 1030 < 1100 <")
        self.assertEqual(self.column("total_ns"), [100, 20])

    def test_namesakes_can_be_told_apart(self):
        self.fake(">_Z1fi < >_Z1fd < >g < >g#2 <")
        self.assertEqual(set(self.calls()), {"f(int)", "f(double)", "g [g.c:3]", "g [g.c:4]"})

    def test_csv_keeps_names_as_text(self):
        self.fake('>=cmd|x < >a,"b" < >-1 < >@sum <')
        text = subprocess.check_output([TOOL, "report", "--format=csv"], cwd=self.dir).decode()
        self.assertTrue(text.startswith("function,module,calls,total_ns,self_ns"))
        self.assertEqual(text.count("\r\n"), 5)
        self.assertEqual({row["function"] for row in csv.DictReader(io.StringIO(text))},
                         {"'=cmd|x", 'a,"b"', "'-1", "'@sum"})


class DumpAndInfo(WithTrace):
    def test_folded_stacks(self):
        self.assertEqual(self.lines("dump", "--format=folded"), [
            "main 2998460", "main;leaf 10", "main;load 530", "main;load;read 1000", "worker 170",
            "worker;leaf 30"])

    def test_folded_stacks_past_the_limit_are_refused(self):
        self.fake(">recurse " * 100000 + "< " * 100000)
        self.assertIn("-D", self.refused("dump", "--format=folded", "--weight=calls"))

    def test_info(self):
        info = self.json("info")
        self.assertEqual((info["calls"], info["duration_ns"], info["notes"]), (6, 3000000, []))
        self.assertEqual([thread["calls"] for thread in info["threads"]], [4, 2])
        self.assertIn("/fake/libio.so (build id fade)", self.out("info"))


class Terminal(WithTrace):
    def on_terminal(self, *args, **env):
        master, slave = pty.openpty()
        env = {**os.environ, "TERM": "xterm", "NO_COLOR": "", "PAGER": "sed s/^/paged:/", **env}
        with subprocess.Popen([TOOL, *args], cwd=self.dir, stdout=slave, env=env):
            os.close(slave)
            text = b""
            with open(master, "rb", buffering=0) as screen:
                try:
                    while data := screen.read(4096):
                        text += data
                except OSError:  # How a terminal says that its other end has closed.
                    pass
        return text.decode()

    def test_colour_and_pager_only_on_a_terminal(self):
        self.assertRegex(self.on_terminal("replay"), "(?s)^paged:.*\033")
        self.assertNotIn("paged:", self.on_terminal("replay", "--no-pager"))
        self.assertNotIn("\033", self.on_terminal("replay", NO_COLOR="1"))
        self.assertNotIn("\033", self.on_terminal("replay", "--color=never"))
        self.assertIn("main()", self.on_terminal("replay", PAGER="no-such-pager"))
        self.assertNotRegex(self.tool("replay", env={"PAGER": "sed s/^/paged:/"}).stdout,
                            "paged:|\033")
        self.assertIn("\033", self.out("replay", "--color"))

    def test_control_characters_are_escaped_in_every_view(self):
        self.fake(">evil\033]0;x\a\udc9b@mod\033 5 <")
        for args in (["replay", "-f", "+module"], ["report"], ["report", "--format=csv"],
                     ["report", "--format=json"], ["dump", "--format=folded"], ["info"],
                     ["report", "-F", "evil"], ["graph"], ["graph", "--format=json"], ["gprof"],
                     ["slowest", "."], ["diff", "ftrace.data", "ftrace.data", "--graph"]):
            result = self.tool(*args)
            self.assertNotRegex(result.stdout + result.stderr, "[\033\a\udc9b]")
            self.assertIn("\\x1b", result.stdout + result.stderr)

    def test_quiet_under_head(self):
        self.fake(">f < " * 100000)
        result = self.run_command("bash", "-o", "pipefail", "-c", '"$0" replay | head -1', TOOL)
        self.assertIn("FUNCTION", result.stdout)
        self.assertEqual(result.stderr, "")

    def test_a_failed_write_is_an_error(self):
        result = self.run_command("sh", "-c", '"$0" report >/dev/full', TOOL, status=2)
        self.assertIn("No space left", result.stderr)

    def test_mistakes_get_suggestions(self):
        self.assertIn("did you mean 'report'", self.refused("reprot"))
        self.assertIn("did you mean '--no-merge'", self.refused("replay", "--nomerge"))
        self.assertIn("needs a value", self.refused("replay", "-D"))
        self.assertIn("-d FILE", self.refused("replay", "main"))

    def test_every_command_has_help(self):
        listing = self.out("--help").split("Commands:\n")[1].split("\n\n")[0]
        for command in (line.split()[0] for line in listing.splitlines()):
            self.assertIn(f"Usage: ftrace-c {command}", self.out(command, "--help"))
