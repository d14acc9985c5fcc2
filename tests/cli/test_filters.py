"""Filters and patterns, when reading and when recording."""

import random
import re

import model
from support import Case


class AgainstTheModel(Case):
    def test_report_and_folded_stacks(self):
        for seed, script, options, threads in model.random_cases(150):
            with self.subTest(seed=seed, options=options):
                self.fake(script)
                report = self.json("report", *options)
                rows = {row["function"]: {key: row[key] for key in ("calls", "total_ns", "self_ns")}
                        for row in report["functions"]}
                self.assertEqual(rows, model.report(threads))
                self.assertEqual(sum(row["self_ns"] for row in rows.values()), report["total_ns"])
                weight = ("self", "calls")[seed % 2]
                self.assertEqual(self.paths(*options, weight=weight), model.folded(threads, weight))

    def test_replay(self):
        for seed, script, options, threads in model.random_cases(80):
            with self.subTest(seed=seed, options=options):
                self.fake(script)
                text = self.out("replay", "-f", "time,tid", "--no-merge", *options)
                lines = re.findall(r"^ +1\.(\d+) \[ *(\d+)\] \| ( *)(\w*)", text, re.MULTILINE)
                times = [int(line[0]) for line in lines]
                self.assertEqual(times, sorted(times))
                for tid, calls in threads.items():
                    self.assertEqual(
                        [(int(time), len(indent) // 2, name) for time, of, indent, name in lines
                         if name and int(of) == tid],
                        [(call.start, len(path), call.name) for path, call in model.descend(calls)])


class WhileRecording(Case):
    def test_leaves_what_reading_would(self):
        for flags in (["-pg"], ["-finstrument-functions", "-O2"]):
            self.build("maze.c", "-g", *flags)
            self.tool("record", "-d", "whole", "./app")
            self.assertEqual(self.paths("-d", "whole")["main"], 1)
            for seed in range(40):
                filters = model.Filters.random(random.Random(seed))
                filters.least_time = filters.least_size = 0
                filters.window, filters.tids, filters.locations = (), [], []
                with self.subTest(flags=flags, options=filters.options()):
                    self.tool("record", *filters.options(), "./app")
                    self.assertEqual(self.paths(), self.paths("-d", "whole", *filters.options()))

    def test_size_and_location(self):
        self.build("maze.c")
        self.tool("record", "-d", "whole", "./app")
        sizes = [row["size_bytes"] for row in self.json("report", "-d", "whole", "-f", "size")[
            "functions"]]
        for options in (["-Z", str(max(sizes))], ["-L", "maze.c"], ["-L", "sources@hide"]):
            self.tool("record", *options, "./app")
            self.assertEqual(self.paths(), self.paths("-d", "whole", *options))
        self.assertEqual(self.paths(), {})

    def test_time(self):
        self.build("#include <unistd.h>\n void quick(void) {} void slow(void) { usleep(400000); }"
                   "int main(void) { quick(); slow(); quick(); }")
        self.tool("record", "-t", "300ms", "./app")
        self.assertEqual(self.paths(), {"main": 1, "main;slow": 1})
        self.assertEqual(self.json("info")["filters"], "-t 300000000ns")

    def test_filtered_calls_take_no_space(self):
        self.build("void leaf(void) {} int main(void) { for (int i = 0; i < 1e6; i++) leaf(); }")
        self.tool("record", "-N", "leaf", "./app")
        self.assertLess((self.dir / "ftrace.data").stat().st_size, 2000)

    def test_a_pattern_without_a_match_is_reported(self):
        self.build("maze.c")
        self.assertIn("-F 'mian' matches no function; did you mean 'main'?",
                      self.tool("record", "-F", "mian", "./app").stderr)


class Patterns(Case):
    def setUp(self):
        super().setUp()
        self.fake(">parse < >parse_all < >reparse < >parse@libx.so.1 < >_ZN2ns3BoxIiE3getEv < "
                  ">_ZN1AplEi < >parse.part.0 <")

    def matched(self, *options):
        return sorted(f"{row['function']}@{row['module']}".removesuffix("@app")
                      for row in self.json("report", *options)["functions"])

    def test_a_plain_name_matches_exactly(self):
        self.assertEqual(self.matched("-F", "parse"), ["parse", "parse@libx.so.1"])
        self.assertEqual(self.matched("-F", "A::operator+"), ["A::operator+"])

    def test_regular_expression(self):
        self.assertEqual(self.matched("-F", "^parse."), ["parse.part.0", "parse_all"])

    def test_glob(self):
        self.assertEqual(self.matched("--match=glob", "-F", "?e*"), ["reparse"])

    def test_module(self):
        self.assertEqual(self.matched("-F", "parse@libx"), ["parse@libx.so.1"])
        self.assertEqual(self.matched("-F", "parse@app"), ["parse"])

    def test_any_spelling_of_a_cxx_name(self):
        for name in ("ns::Box::get", "ns::Box<int>::get()", "_ZN2ns3BoxIiE3getEv"):
            self.assertEqual(self.matched("-F", name), ["ns::Box<int>::get"])

    def test_no_match_names_near_ones(self):
        self.assertIn("did you mean 'parse'", self.tool("replay", "-N", "prase").stderr)
        self.assertIn("--tid 7 matches no thread", self.tool("report", "--tid", "7").stderr)
        self.assertIn("outside the trace", self.tool("report", "-r", "5s~").stderr)

    def test_bad_patterns_and_ranges(self):
        self.assertIn("not a regular expression", self.refused("report", "-F", "a(b"))
        self.assertIn("empty", self.refused("report", "-F", ""))
        self.assertIn("FROM~TO", self.refused("report", "-r", "5ms"))
        self.assertIn("ends before it starts", self.refused("report", "-r", "5ms~1ms"))

    def test_option_files_as_people_save_them(self):
        text = "# Only the parser\n\n-F parse_all  # and\n--filter=reparse\n"
        for data in (text.encode(), b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(),
                     text.replace("\n", "\r").encode(), text.encode("utf-16"),
                     text.rstrip().encode()):
            (self.dir / "options").write_bytes(data)
            self.assertEqual(self.matched("--opt-file", "options"), ["parse_all", "reparse"])

    def test_bad_option_files(self):
        for text, message in (("-D 2\n--flter x", "line 2: unknown option '--flter'; did you"),
                              ("--opt-file options", "name itself"), ("-F a b", "put quotes")):
            (self.dir / "options").write_text(text)
            self.assertIn(message, self.refused("report", "--opt-file", "options"))
        self.assertIn("No such file", self.refused("report", "--opt-file", "absent"))
