"""The flame graph, the page and the diagram in headless Chromium. The steps are in tests/web."""

import json

from support import HOSTILE, Case

TRACE = ("%faults % 0 >main >load 100000 >parse 200000 < 250000 < 300000 >draw "
         "400000 >parse 450000 >parse 500000 =0:7 < 600000 < 650000 _100000 850000 < 1000000 <")


class Browser(Case):
    def setUp(self):
        super().setUp()
        self.need("chromium")

    def test_picture(self):
        self.fake(TRACE)
        self.tool("flame")
        self.node("picture.js")

    def test_page(self):
        self.fake(TRACE)
        self.tool("html")
        self.node("page.js")

    def test_a_jump_from_a_wait_to_its_waker(self):
        self.build("planted.c", "-g", "-O0", "-pg")
        self.tool("record", "--waits", "./app", "chain")
        self.tool("html")
        self.node("waker.js")

    def test_no_calls(self):
        self.fake(TRACE)
        for command, file in (("flame", "flame.svg"), ("html", "trace.html")):
            self.tool(command, "-t", "1s")
            self.assertIn("all calls were filtered out",
                          self.node("texts.js", file, ".caption, #notes"))

    def test_names_stay_text(self):
        self.record_hostile("--sched")
        command = self.json("info")["command"]
        self.tool("html")
        names, source, heading = json.loads(
            self.node("texts.js", "trace.html", "#functions td.name", "pre", "h1"))
        self.assertEqual(set(names), {*HOSTILE.values(), "all", "main"})
        self.assertIn("f0(); // </script><!-- ]]>", source[0])
        self.assertEqual(heading, [command])
        self.tool("flame", "-F", "DROP.*")
        self.assertEqual(json.loads(self.node("texts.js", "flame.svg", ".frames text", "title")),
                         [["all", list(HOSTILE.values())[3]], [command]])
        self.tool("dump", "--mermaid", "-o", "diagram")
        texts = json.loads(self.node("mermaid.js", "diagram"))  # It wraps lines at spaces.
        self.assertEqual({text.replace(" ", "").split("1call")[0] for text in texts},
                         {name.replace(" ", "") for name in names})
