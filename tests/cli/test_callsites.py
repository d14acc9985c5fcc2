"""Calls told apart by the line that makes them."""

import json

from support import PADDED, SOURCES, Case

LINES = (SOURCES / "lines.c").read_text().splitlines()


def at(mark):
    return f"lines.c:{next(n for n, text in enumerate(LINES, 1) if text.endswith(mark))}"


SHORT, LONG = (f"pause_for{{{at(mark)}}}" for mark in ("// short", "// long"))
INLINED = f"pause_for{{{at('// inlined')} > flush at {at('// in flush')}}}"
LOOP, LAST = (f"serve{{{at(mark)}}}" for mark in ("// loop", "// last"))
EXPECTED = {"main": 1, LOOP: 3, LAST: 1, SHORT: 4, LONG: 4, INLINED: 4}


class Callsites(Case):
    def record(self, *options, flags=("-pg",), cc="gcc"):
        self.build("lines.c", "-g", "-fno-optimize-sibling-calls", *flags, cc=cc)
        self.tool("record", "--callsite", *options, "./app")

    def test_each_kind_of_hook(self):
        for cc, flags, options in (("gcc", ["-pg"], []), ("gcc", ["-O2", "-pg", "-no-pie"], []),
                                   ("clang", ["-O2", "-pg"], []), ("gcc", ["-O2", PADDED], ["-P."]),
                                   ("gcc", ["-O2", "-finstrument-functions"], [])):
            with self.subTest(cc=cc, flags=flags):
                self.record(*options, flags=flags, cc=cc)
                self.assertEqual(self.calls("--callsite"), EXPECTED)
                self.assertEqual(self.calls(), {"main": 1, "serve": 4, "pause_for": 12})

    def test_with_other_options(self):
        for options in (["--summary"], ["--ring=1M"], ["--clock=coarse"], ["--heap"],
                        ["-F", "main"]):
            with self.subTest(options):
                self.record(*options)
                self.assertEqual(self.calls("--callsite"), EXPECTED)

    def test_a_library_call(self):
        self.record("--libcall")
        self.assertEqual(self.calls("--callsite")[f"usleep{{{at('(microseconds);')}}}"], 12)

    def test_views(self):
        self.record("-A", "pause_for@arg1")
        self.assertIn(f"{LONG}(20000);", self.out("replay", "--callsite"))
        self.assertRegex(self.out("graph", "--callsite"), r"3 .*-serve.*\n.* 3 .*" + LONG)
        self.assertIn(LONG, self.out("slowest", "--callsite", "-n1", "pause_for"))
        self.assertEqual(self.paths("--callsite")[f"main;{LOOP};{INLINED}"], 3)
        self.assertEqual(self.calls("--callsite", "-F", "pause_for"),
                         {SHORT: 4, LONG: 4, INLINED: 4})

    def test_the_page_has_time_beside_each_calling_line(self):
        self.need("chromium")
        self.record()
        self.tool("html")
        shown = json.loads(self.node("lines.js", "serve"))
        self.assertEqual([f"lines.c:{line}" for line, _ in shown],
                         [at("// short"), at("// long"), at("// inlined")])
        self.assertRegex(shown[1][1], r"^(\d{2,3}\.\d+ ms|\d+\.\d+ s)$")

    def test_a_trace_without_them_says_so(self):
        self.fake("0 >main 5 <")
        self.assertIn("give --callsite to record", self.tool("graph", "--callsite").stderr)
