"""The flame graph, the page and the diagram in headless Chromium. The steps are in tests/web."""

import json
import os
import re
import shutil
from unittest import mock

from support import HOSTILE, ROOT, Case

TRACE = ("%faults % 0 >main >load 100000 >parse 200000 < 250000 < 300000 >draw "
         "400000 >parse 450000 >parse 500000 =0:7 < 600000 < 650000 _100000 850000 < 1000000 <")
TEMPLATE = f"_ZN5table6lookupI{''.join(f'{len(it)}{it}' for it in ['Long' * 20, 'Key' * 20])}EEvv"


def crowd():
    """A deep path, many functions, ten callers of one, awkward names, and a pause."""
    words = ["0 >main >paused 2000 ~2000000 2004000 <", *(f">d{i}" for i in range(40)), "3000000",
             "<" + " <" * 39, ">operator| 3100000 <", f">{TEMPLATE} 3200000 <",
             f">{TEMPLATE.replace('6lookup', '4find')} <"]
    for i in range(700):
        leaves = f">leaf {3200000 + 1000 * i + 900 - i} < " + ">leaf < " * i if i < 10 else ""
        words.append(f"{3200000 + 1000 * i} >f{i} {leaves} {3200950 + 1000 * i} <")
    return " ".join([*words, "<"])


class InBrowser(Case):
    browser = "chromium"

    def setUp(self):
        super().setUp()
        self.need(self.browser)
        choice = mock.patch.dict(os.environ, FTRACE_BROWSER=self.browser)
        choice.start()
        self.addCleanup(choice.stop)

    def texts(self, *selectors, file="trace.html"):
        return json.loads(self.node("texts.js", file, *selectors))


class Using(InBrowser):
    def test_picture(self):
        self.fake(TRACE)
        self.tool("flame")
        self.node("picture.js")

    def test_page(self):
        self.fake(TRACE)
        self.tool("html")
        self.node("page.js")

    def test_a_large_page(self):
        self.fake(crowd())
        self.tool("html")
        self.node("crowd.js")

    def test_a_jump_from_a_wait_to_its_waker(self):
        self.build("planted.c", "-g", "-O0", "-pg")
        self.tool("record", "--waits", "./app", "chain")
        self.tool("html")
        self.node("waker.js")


class UsingFirefox(Using):
    browser = "firefox-esr"


class Content(InBrowser):
    def test_no_calls(self):
        self.fake(TRACE)
        for command, file in (("flame", "flame.svg"), ("html", "trace.html")):
            self.tool(command, "-t", "1s")
            self.assertIn("all calls were filtered out",
                          " ".join(self.texts(".caption, #notes", file=file)[0]))

    def test_a_missing_timeline_is_explained(self):
        self.tool("html", "-d", ROOT / "tests/formats/1/profile.data")
        kind, timeline, notes = (it[0] for it in self.texts("#kind", "#timeline", "#notes"))
        self.assertEqual(kind, "Exact counts, sampled times")
        self.assertRegex(timeline, "no timeline.*record plainly")
        self.assertIn("too few samples", notes)
        self.fake(">f#untimed < >g 9 <")
        self.tool("html", "ftrace.data", shutil.copy(self.dir / "ftrace.data", self.dir / "other"))
        timeline, notes = (it[0] for it in self.texts("#timeline", "#notes"))
        self.assertIn("Several traces", timeline)
        self.assertIn("n/a marks", notes)

    def test_two_runs(self):
        self.fake("0 >main >same 100 < >slower 200 < >gone 250 < <", "old")
        self.fake("0 >main >slower 500 < >same 600 < >new 620 < <")
        self.tool("html", "--diff", "old")
        titles, cells, chosen = self.texts("#functions th", "#functions td", ".chosen text")
        self.assertEqual(
            list(zip(cells[::len(titles)], cells[titles.index("Self change")::len(titles)])),
            [("slower", "+0.400 us"), ("new", "+0.020 us"), ("main", "0.000 us"),
             ("same", "0.000 us"), ("gone", "-0.050 us")])
        self.assertEqual(chosen, ["slower"])

    def test_labels_lose_their_scopes_first(self):
        self.fake("0 >main >outer_space::inner::run 95 < >space::walk_a_long_way 167 < 1000 <")
        self.tool("flame")
        expected = ["all", "main", "\u2026inner::run", "walk_a_lon\u2026"]
        self.assertEqual(re.findall(r'<text x=.*?>(.*?)<', (self.dir / "flame.svg").read_text()),
                         expected)
        self.assertEqual(self.texts(".frames text", file="flame.svg"), [expected])

    def test_names_stay_text(self):
        self.record_hostile("--sched")
        command = self.json("info")["command"]
        self.tool("html")
        names, source, heading = self.texts("#functions td.name", "pre", "h1")
        self.assertEqual(set(names), {*HOSTILE.values(), "all", "main"})
        self.assertIn("f0(); // </script><!-- ]]>", source[0])
        self.assertEqual(heading, [command])
        self.tool("flame", "-F", "DROP.*")
        self.assertEqual(self.texts(".frames text", "title", file="flame.svg"),
                         [["all", list(HOSTILE.values())[3]], [command]])
        self.tool("dump", "--mermaid", "-o", "diagram")
        texts = json.loads(self.node("mermaid.js", "diagram"))  # It wraps lines at spaces.
        self.assertEqual({text.replace(" ", "").split("1call")[0] for text in texts},
                         {name.replace(" ", "") for name in names})
