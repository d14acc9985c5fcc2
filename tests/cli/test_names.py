"""Every name of a function selects it, and no two functions are shown alike."""

import html
import re

from support import PADDED, Case

ALIASED = """
    int leaf(int x) { return x + 1; }
    int parse(int x) { return leaf(x) * 3; }
    int old_parse(int) __attribute__((alias("parse")));
    int __parse(int) __attribute__((alias("parse")));
    int main(void) { return parse(1) + old_parse(2) != 15; }"""
NAMES = ("parse", "old_parse", "__parse")
ALL = {"main": 1, "parse": 2, "leaf": 2}


class Aliases(Case):
    def test_it_shows_under_the_name_it_was_defined_with(self):
        for cc in ("gcc", "clang"):
            self.build(ALIASED, cc=cc)
            for options in ([], ["-a"], ["--count"], ["--summary"], ["-L", "app.c"]):
                with self.subTest(cc=cc, options=options):
                    self.tool("record", *options, "./app")
                    self.assertEqual(self.calls(), ALL)

    def test_a_static_function_with_a_public_alias(self):
        self.build('namespace n { static int parse(int x) { return x; } }'
                   'extern "C" int entry(int) __attribute__((alias("_ZN1nL5parseEi")));'
                   'int main() { return entry(0); }', cc="g++")
        self.tool("record", "./app")
        self.assertEqual(self.calls("-F", "entry"), {"n::parse": 1})

    def test_filters_take_any_name_when_recording_and_reading(self):
        self.build(ALIASED)
        self.tool("record", "-a", "-d", "whole", "./app")
        for name in (*NAMES, "^old_"):
            for options, expected in (
                (["-F", name], {"parse": 2, "leaf": 2}), (["-N", name], {"main": 1}),
                (["-H", name], {"main": 1, "leaf": 2}), (["-C", name], {"main": 1, "parse": 2}),
                (["-T", f"{name}@depth=1"], {"main": 1, "parse": 2}),
                (["--where", f"{name}@x==2"], {"parse": 1, "leaf": 1}),
            ):
                with self.subTest(options=options):
                    self.assertEqual(self.calls("-d", "whole", *options), expected)
                    self.assertNotIn("warning", self.tool("record", *options, "./app").stderr)
                    self.assertEqual(self.calls(), expected)

    def test_commands_take_any_name(self):
        self.build(ALIASED)
        for name in NAMES:
            self.tool("record", "-A", name, "-R", name, "./app")
            self.assertIn("parse(2) = 9", self.out("slowest", name))
            self.assertIn("leaf", self.out("graph", name))
            self.assertEqual(self.calls("--by-arg", f"{name}@x")["parse{x=2}"], 1)

    def test_patching_takes_any_name(self):
        self.build(ALIASED, "-g", PADDED)
        for name in NAMES:
            self.tool("record", "-P", name, "./app")
            self.assertEqual(self.calls(), {"parse": 2})
            self.tool("record", "-P", ".", "-U", name, "./app")
            self.assertEqual(self.calls(), {"main": 1, "leaf": 2})

    def test_a_pattern_passes_over_reserved_aliases(self):
        self.build(ALIASED)
        self.tool("record", "./app")
        self.assertEqual(self.calls("-N", "^_"), ALL)

    def test_a_library_call_keeps_the_name_it_was_made_by(self):
        self.build('int parse(int x) { return x; } int old(int) __attribute__((alias("parse")));',
                   "-g", "-shared", "-fPIC", output="libp.so")
        self.build("int old(int); int main(void) { return old(0); }", "-g", "./libp.so")
        self.tool("record", "--libcall", "./app")
        self.assertEqual(self.calls("-F", "parse"), {"old": 1})

    def test_a_version_may_be_left_off(self):
        (self.dir / "versions").write_text("V1 { global: *; };")
        self.build('int parse(int x) { return x; } __asm__(".symver parse, old@V1");', "-g", "-pg",
                   "-shared", "-fPIC", "-Wl,--version-script=versions", output="libp.so")
        self.build("int parse(int); int main(void) { return parse(0); }", "./libp.so")
        self.tool("record", "./app")
        self.assertEqual(self.calls("-F", "old"), {"parse": 1})

    def test_functions_that_the_linker_has_folded(self):
        self.need("ld.lld")
        names = [f"{'long' * 20}{i}" for i in range(1000)]  # More than a string's limit.
        self.build("".join(f"int {name}(int x) {{ return x * 7; }}" for name in names)
                   + f"int main(void) {{ return {'+'.join(f'{name}(0)' for name in names)}; }}",
                   "-g", "-pg", "-ffunction-sections", "-fuse-ld=lld", "-Wl,--icf=all")
        self.tool("record", "./app")
        for name in (names[0], names[500], names[999]):
            self.assertEqual(list(self.calls("-F", name).values()), [1000])


def instance(argument):
    """The symbol of `Box<Wrap<argument, Pad...> >::run()`, whose name is too long for a line."""
    return f"_ZN3BoxI4WrapI{len(argument)}{argument}103Pad{'d' * 100}EE3runEv"


class Labels(Case):
    def setUp(self):
        super().setUp()
        symbols = ["_Z1fi", "_Z1fd", "g", "g#2", instance("Apple"), instance("Pear")]
        self.fake("0 >main " + " ".join(f">{symbol} {1000 * i} <"
                                        for i, symbol in enumerate(symbols, 1)) + " <")

    def assert_apart(self, labels):
        labels = [label for label in labels if not label.startswith(("main", "all"))]
        self.assertEqual((len(labels), len(set(labels))), (6, 6), labels)

    def test_replay(self):
        self.assertEqual(self.out("replay", "-f", "none").splitlines()[5:7],
                         ["  Box<…>::run [Apple]();", "  Box<…>::run [Pear]();"])

    def test_report(self):
        self.assert_apart(re.findall(r"^ +1  (.*)", self.out("report", "-f", "calls"), re.M))

    def test_diagrams(self):
        self.assert_apart(re.findall(r'f\d+\["(.*?)<br>', self.out("dump", "--format=mermaid")))
        self.assert_apart(re.findall(r'^  "[^"]*" \[label = "(.*?)\\n',
                                     self.out("dump", "--format=graphviz"), re.M))

    def test_flame_graph(self):
        briefs = re.findall(r'data-brief="(.*?)"', self.out("flame", "-o", "-"))
        self.assertEqual(sorted(map(html.unescape, briefs)),
                         ["Box<…>::run [Apple]", "Box<…>::run [Pear]"])

    def test_an_abridged_label_names_its_function(self):
        self.assertEqual(len(self.json("slowest", "Box<…>::run [Pear]")["slowest"]), 1)


class Rust(Case):
    def test_names_that_are_not_ascii(self):
        self.need("rustc")
        (self.dir / "app.rs").write_text(
            "#[inline(never)] fn größe(n: usize) -> usize { n + 1 }"
            "#[inline(never)] fn 大小(n: usize) -> usize { n + 2 }"
            'fn main() { println!("{}", größe(1) + 大小(1)); }', encoding="utf-8")
        for flags in ([], ["-Csymbol-mangling-version=v0"]):
            self.run_command("rustc", *flags, "app.rs")
            self.tool("record", "-P", "app::größe", "-P", "app::大小", "./app")
            self.assertEqual(self.calls(), {"app::größe": 1, "app::大小": 1})
