"""The flame graph and the page, as files."""

import json
import re
from collections import Counter
from xml.etree import ElementTree

import model
from support import HOSTILE, HOSTILE_THREAD, Case

SVG = "{http://www.w3.org/2000/svg}"


class Flames(Case):
    def draw(self, *options):
        """Each path's width. Also keeps its tooltip and colour."""
        self.text = self.out("flame", "-o", "-", *options)
        widths, self.tips, self.colors, path = {}, {}, {}, []
        for frame in ElementTree.fromstring(self.text).iterfind(f".//{SVG}g[@data-box]"):
            level, start, width = map(int, frame.get("data-box").split())
            name, *lines = frame.find(SVG + "title").text.split("\n")
            path[level:] = [(name, start, start + width)]
            if level:
                self.assertTrue(path[-2][1] <= start and start + width <= path[-2][2])
            key = ";".join(name for name, _, _ in path[1:])
            widths[key] = width
            self.tips[key] = dict(line.split(": ", 1) for line in lines)
            self.colors[key] = bytes.fromhex(frame.find(SVG + "rect").get("fill")[1:])
        return widths

    def totals(self, folded):
        totals = Counter()
        for path, weight in folded:
            for depth in range(len(path) + 1):
                totals[";".join(path[:depth])] += weight
        return +totals

    def test_against_folded_stacks(self):
        weights = ("self", "calls", "faults", "off-cpu", "cpu")
        for seed, script, options, threads in model.random_cases(40, with_counters=True):
            weight = weights[seed % len(weights)]
            with self.subTest(seed=seed, options=options, weight=weight):
                self.fake(script)
                folded = [(path.split(";"), count)
                          for path, count in self.paths(*options, weight=weight).items()]
                # In a wider picture the thinnest frames would be merged; see below.
                self.assertLess(self.totals(folded)[""], 24000)
                if weight in ("self", "calls"):
                    self.assertEqual({";".join(path): count for path, count in folded},
                                     model.folded(threads, weight))
                self.assertEqual(self.draw(f"--weight={weight}", *options), self.totals(folded))
                self.assertEqual(self.draw(f"--weight={weight}", "--reverse", "--icicle", *options),
                                 self.totals((path[::-1], count) for path, count in folded))

    def test_tooltips_collapse_and_threads(self):
        self.fake("0 >a 100 >b 200 >a 1500 < 1700 < 2000 < @2 0 >b 2000 <")
        self.assertEqual(self.draw("--collapse"), {"": 4000, "a": 2000, "a;b": 300, "b": 2000})
        self.assertEqual(self.tips["a"], {"calls": "2 (1 recursive, depth 2)",
                                          "total": "2.000 us = 2,000 ns (50.00%)",
                                          "self": "1.700 us = 1,700 ns (42.50%)"})
        self.assertEqual(self.draw("--per-thread", "-D", "1"), {
            "": 4000, "thread1 (101)": 2000, "thread1 (101);a": 2000, "thread2 (102)": 2000,
            "thread2 (102);b": 2000})

    def test_hot_and_cold(self):
        self.fake("% 0 >a 10 >nap _80 &5 100 < 100 >spin 400 < <")
        self.assertEqual(self.draw("--hot-cold"), {
            "": 400, "a": 400, "a;nap": 90, "a;nap;[blocked]": 80, "a;nap;[pre-empted]": 5,
            "a;spin": 300})
        self.assertEqual(self.tips["a;nap"]["self"], "90 ns (22.50%)")
        self.assertEqual({path for path, (red, _, blue) in self.colors.items() if blue > red + 30},
                         {"a;nap", "a;nap;[blocked]", "a;nap;[pre-empted]"})
        self.fake("0 >a 5 <")
        self.assertIn("--sched", self.refused("flame", "--hot-cold"))

    def test_diff(self):
        self.fake("0 >m >gone 100 < >up 200 < >down 700 < >same.part.1 1000 < <", "old")
        self.fake("0 >m >up 500 < >down 600 < >same.part.2 900 < >new 950 < <")
        self.assertEqual(self.draw("--diff", "old")["m;up"], 500)
        self.assertEqual(self.tips["m;up"]["self before"], "100 ns (now +400.00%)")
        self.assertEqual({path: (red > blue + 30) - (blue > red + 30)
                          for path, (red, _, blue) in self.colors.items() if ";" in path},
                         {"m;up": 1, "m;new": 1, "m;down": -1, "m;same.part": 0})
        self.assertIn("had 10.00% of that run",
                      " ".join(re.findall('"caption".*>(.*)<', self.text)))
        self.assertEqual(self.draw("--diff", "old", "--per-thread", "--reverse")["up;m;thread1"],
                         500)

    def test_thin_and_deep_frames_are_merged_and_keep_their_time(self):
        self.fake("0 >main " + " ".join(f">{'f' * 200}{i} {100 * i + i % 90} < {100 * i + 99}"
                                        for i in range(9000)) + " <")
        widths = self.draw()
        self.assertLess(len(self.text.encode()), 2_000_000)
        self.assertGreater(len(widths), 500)
        main = self.json("report")["functions"][0]
        self.assertEqual(sum(width for path, width in widths.items() if ";" in path),
                         main["total_ns"] - main["self_ns"])
        self.fake(">f " * 100000 + "1000 " + "< " * 100000)
        self.assertEqual(self.draw()["f;" * 499 + "(1 deeper frame)"], 1000)

    def test_names_stay_text(self):
        self.record_hostile()
        names = {path.split("main;all;")[1] for path in self.draw("--per-thread")
                 if "main;all;" in path}
        self.assertEqual(names, set(HOSTILE.values()))
        self.assertTrue(any(path.startswith(HOSTILE_THREAD) for path in self.tips))

    def test_the_picture_says_what_it_lacks(self):
        self.fake("0 >a 5 >b 8 < 10 <")
        data = (self.dir / "ftrace.data").read_bytes()
        (self.dir / "ftrace.data").write_bytes(data[:-5])
        self.draw("-N", "nothing", "-r", "1ns~")
        for words in ("incomplete", "-N nothing", "from 0.001 us"):
            self.assertIn(words, self.text)


class Pages(Case):
    def data(self, *options):
        self.tool("html", *options)
        text = (self.dir / "trace.html").read_text()
        return json.loads(re.search('"application/json">(.*?)</script>', text, re.S)[1])

    def test_against_the_report(self):
        keys = ("calls", "total_ns", "self_ns", "faults_total", "faults_self")
        for seed, script, options, threads in model.random_cases(20, with_counters=True):
            with self.subTest(seed=seed, options=options):
                self.fake(script)
                data = self.data(*options)
                self.assertEqual({row["brief"]: row["values"][:5] for row in data["functions"]},
                                 {row["label"]: [row[key] for key in keys]
                                  for row in self.json("report", *options)["functions"]})
                self.assertEqual(sum(len(item) > 7 for thread in data["threads"]
                                     for item in thread["items"]),
                                 len(list(model.every_call(threads))))

    def test_the_timeline_says_what_it_leaves_out(self):
        self.fake("0 >main " + " ".join(f"{1000 * i} >f {1000 * i + i % 999} <"
                                        for i in range(20000)) + " <")
        data = self.data("--max-size=200kB", "--no-source")
        self.assertLessEqual((self.dir / "trace.html").stat().st_size, 200000)
        left_out = 20001 - len(data["threads"][0]["items"])
        self.assertIn(f"leaves out {left_out:,} calls shorter than", data["notes"][0])
        self.assertEqual(data["calls"], 20001)

    def test_source(self):
        lines = ["int f(void)", "{", "\t/* } */ if (1) { return '}' + *\"}\\\"}\"; } // }", "}"]
        self.build("\r\n".join(["", *lines, "int main(void) { f(); }"]))
        self.tool("record", "./app")
        sources = {row["brief"]: row.get("source") for row in self.data()["functions"]}
        self.assertEqual(sources, {"f": [line.expandtabs(4) for line in lines],
                                   "main": ["int main(void) { f(); }"]})
        self.assertNotIn("source", self.data("--no-source")["functions"][0])
        self.run_command("touch", "-d", "1 hour", "app.c")
        self.assertTrue(self.data()["functions"][0]["stale"])
        (self.dir / "app.c").unlink()
        self.assertNotIn("source", self.data()["functions"][0])
