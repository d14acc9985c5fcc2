"""The exports that have every call, read back as other tools would read them."""

import ast
import json
import re
import sqlite3
from collections import Counter, defaultdict
from decimal import Decimal

import model
from support import HOSTILE, HOSTILE_THREAD, ROOT, SOURCES, Case

FORMATS = ("chrome", "perfetto", "speedscope", "jsonl", "sqlite")
PERFETTO_DEPTH = 512


def parse_text_proto(text):
    """Each message is a dict of lists."""
    stack = [defaultdict(list)]
    for line in map(str.strip, text.splitlines()):
        key, _, value = line.partition(": ")
        if line == "}":
            stack.pop()
        elif line.endswith(" {"):
            stack[-1][line[:-2]].append(defaultdict(list))
            stack.append(stack[-1][line[:-2]][-1])
        else:
            assert not key.isdigit(), f"unknown field: {line}"
            stack[-1][key].append(ast.literal_eval("b" + value).decode() if value[0] == '"'
                                  else int(value) if value.isdigit() else value)
    return stack[0]


class Reading(Case):
    """Each reader gives (tid, name, start, end) for every slice."""

    def export(self, kind, *options):
        self.notes = self.tool("dump", f"--format={kind}", "-o", kind, *options).stderr
        self.thread_names = set()
        self.counts = defaultdict(list)
        return sorted(getattr(self, "read_" + kind)(self.dir / kind))

    def read_chrome(self, path):
        self.document = json.loads(path.read_text(), parse_float=Decimal, parse_constant=self.fail)
        for event in self.document["traceEvents"]:
            start = int(event["ts"] * 1000)
            if event["ph"] == "X":
                yield event["tid"], event["name"], start, start + int(event["dur"] * 1000)
            elif event["ph"] == "C":
                self.counts[event["name"]].append((start, event["args"]["count"]))
            elif event["name"] == "thread_name":
                self.thread_names.add(event["args"]["name"])

    def read_perfetto(self, path):
        self.need("protoc")
        with open(path, "rb") as file:
            text = self.run_command("protoc", f"-I{SOURCES}", "--decode=Trace",
                                    SOURCES / "perfetto.proto", stdin=file).stdout
        first, *packets = parse_text_proto(text)["packet"]
        self.assertEqual(first["flags"], [1])
        names = {name["iid"][0]: name["name"][0] for name in first["interned"][0]["event_name"]}
        tracks, stacks = {}, defaultdict(list)
        for packet in packets:
            for track in packet["track"]:
                tracks[track["uuid"][0]] = track
                self.thread_names.update(thread["name"][0] for thread in track["thread"])
            for event in packet["event"]:
                uuid, time = event["track"][0], packet["timestamp"][0]
                if event["type"] == ["BEGIN"]:
                    stacks[uuid].append((names[event["name_iid"][0]], time))
                elif event["type"] == ["END"]:
                    yield tracks[uuid]["thread"][0]["tid"][0], *stacks[uuid].pop(), time
                elif event["type"] == ["COUNTER"]:
                    tid = tracks[tracks[uuid]["parent"][0]]["thread"][0]["tid"][0]
                    name = f"{tracks[uuid]['name'][0]} of {tid}"
                    self.counts[name].append((time, event["count"][0]))
        self.assertFalse(any(stacks.values()))

    def read_speedscope(self, path):
        document = json.loads(path.read_text())
        for profile in document["profiles"]:
            name, tid = re.fullmatch(r"(.*) \((\d+)\)", profile["name"]).groups()
            self.thread_names.add(name)
            times = [profile["startValue"], *(event["at"] for event in profile["events"]),
                     profile["endValue"]]
            self.assertEqual(times, sorted(times))
            stack = []
            for event in profile["events"]:
                if event["type"] == "O":
                    stack.append(event)
                    continue
                self.assertEqual(stack[-1]["frame"], event["frame"])
                name = document["shared"]["frames"][event["frame"]]["name"]
                yield int(tid), name, stack.pop()["at"], event["at"]
            self.assertEqual(stack, [])

    def check_rows(self, rows):
        self.rows = rows
        by_id = {row["id"]: row for row in rows}
        for row in rows:
            parent = by_id[row["parent_id"]] if row["depth"] else {**row, "depth": -1}
            self.assertEqual(parent["depth"], row["depth"] - 1)
            self.assertTrue(parent["start_ns"] <= row["start_ns"] <= row["end_ns"]
                            <= parent["end_ns"])
            yield row["tid"], row["function"], row["start_ns"], row["start_ns"] + row["total_ns"]

    def read_jsonl(self, path):
        return self.check_rows([json.loads(line) for line in path.read_text().splitlines()])

    def query(self, sql):
        database = sqlite3.connect(self.dir / "sqlite")
        self.addCleanup(database.close)
        database.row_factory = sqlite3.Row
        return [dict(row) for row in database.execute(sql)]

    def read_sqlite(self, path):
        self.thread_names = {row["name"] for row in self.query("SELECT name FROM threads")}
        return self.check_rows(self.query(
            "SELECT c.*, tid, f.name AS function FROM calls c JOIN threads t ON t.id = thread_id "
            "JOIN functions f ON f.id = function_id"))


def slices_of(threads):
    return sorted((tid, call.name, call.start, call.end)
                  for tid, calls in threads.items() for _, call in model.descend(calls))


def without_waits(slices):
    return [it for it in slices if it[1] not in ("[blocked]", "[pre-empted]")]


class AgainstTheModel(Reading):
    def test_every_call_under_every_filter(self):
        for seed, script, options, threads in model.random_cases(60):
            self.fake(script)
            for kind in FORMATS:
                with self.subTest(seed=seed, options=options, kind=kind):
                    self.assertEqual(self.export(kind, *options), slices_of(threads))

    def test_chrome_puts_callers_first_among_equal_times(self):
        for seed, script, options, threads in model.random_cases(60):
            self.fake(script)
            self.export("chrome", *options)
            written = [(it["tid"], it["name"], int(it["ts"] * 1000), int(it["dur"] * 1000))
                       for it in self.document["traceEvents"] if it["ph"] == "X"]
            expected = [(tid, call.name, call.start, call.total) for tid, calls in threads.items()
                        for _, call in model.descend(calls)]
            for events in (written, expected):
                events.sort(key=lambda it: (it[0], it[2], -it[3]))  # Ties keep their order.
            self.assertEqual(written, expected, seed)

    def test_rows_add_up_to_the_report(self):
        for seed, script, options, threads in model.random_cases(25, with_counters=True):
            self.fake(script)
            report = self.json("report", *options)["functions"]
            self.assertEqual({row["label"] for row in report}, set(model.report(threads)), seed)
            keys = [key for key in (report or [{}])[0]
                    if re.search("self|^(cpu|blocked|preempted)_ns", key)]
            for kind in ("jsonl", "sqlite"):
                self.export(kind, *options)
                for row in report:
                    with self.subTest(seed=seed, kind=kind, function=row["label"]):
                        own = [it for it in self.rows if it["function"] == row["label"]]
                        self.assertEqual(sum(not it.get("opened") for it in own), row["calls"])
                        self.assertEqual({key: sum(it[key] for it in own) for key in keys},
                                         {key: row[key] for key in keys})
            self.assertEqual(
                self.query("SELECT name, calls, total_ns FROM functions ORDER BY name"),
                [{"name": row["label"], "calls": row["calls"], "total_ns": row["total_ns"]}
                 for row in sorted(report, key=lambda row: row["label"])])

    def test_the_shortest_calls_go_first(self):
        lengths = [5 + 7919 * i % 3000 for i in range(3000)]
        starts = [3100 * i for i in range(len(lengths))]
        self.fake("%faults 0 >main " + " ".join(
            f"{start} >f{length % 9} {start + length} =0:{i // 3 + 1} <"
            for i, (start, length) in enumerate(zip(starts, lengths))) + " 9999999 <")
        for kind in FORMATS:
            whole = self.export(kind, "--max-size=none")
            self.assertEqual(len(whole), 3001)
            limit = (self.dir / kind).stat().st_size * 2 // 3
            with self.subTest(kind=kind):
                kept = self.export(kind, f"--max-size={limit}")
                self.assertLessEqual((self.dir / kind).stat().st_size, limit)
                shortest = min(end - start for _, _, start, end in kept)
                self.assertEqual(kept, [it for it in whole if it[3] - it[2] >= shortest])
                self.assertGreater(len(kept), 300 if kind == "sqlite" else 1500)
                note = f"leaves out {3001 - len(kept):,} calls shorter than"
                self.assertIn(note, self.notes)
                if kind != "jsonl":
                    self.assertIn(note.encode(), (self.dir / kind).read_bytes())
        self.assertIn("names and notes alone", self.refused("dump", "--chrome", "--max-size=100"))

    def test_a_deep_recursion_stays_under_the_limit(self):
        self.fake(" ".join(f"{i} >f" for i in range(50000))
                  + "".join(f" {50000 + i} <" for i in range(50000)))
        for kind in FORMATS:
            count = len(self.export(kind, "--max-size=500kB"))
            if kind == "perfetto":
                self.assertEqual(count, PERFETTO_DEPTH)
            else:
                self.assertGreater(count, 2000)
            self.assertLessEqual((self.dir / kind).stat().st_size, 500000)


class Details(Reading):
    def test_pauses_are_cut_out_unless_threads_must_stay_in_line(self):
        self.fake("0 >a 10 >b 20 ~500 530 < 540 < 600 >a 610 < @2 5 >c 9 <")
        for kind in FORMATS[:3]:
            self.assertEqual(self.export(kind)[:3],
                             [(101, "a", 0, 40), (101, "a", 600, 610), (101, "b", 10, 30)])
            self.assertIn("up to 0.500 us early", self.notes)
            self.assertEqual(self.export(kind, "--wall-clock")[0], (101, "a", 0, 540))
            self.assertNotIn("warning", self.notes)
        self.export("jsonl")
        self.assertEqual((self.rows[1]["end_ns"], self.rows[1]["total_ns"]), (540, 40))

    def test_a_wait_that_fills_its_call_comes_after_it(self):
        self.fake("% 0 >a >b _30 < <")
        self.export("chrome")
        self.assertEqual([it["name"] for it in self.document["traceEvents"] if it["ph"] == "X"],
                         ["a", "b", "[blocked]"])

    def test_what_is_too_deep_for_perfetto(self):
        for depth in (PERFETTO_DEPTH, PERFETTO_DEPTH + 3):
            self.fake(" ".join(f"{i} >f" for i in range(depth))
                      + "".join(f" {2000 - i} <" for i in reversed(range(depth))))
            self.assertEqual(self.export("perfetto"),
                             [(101, "f", i, 2000 - i) for i in range(PERFETTO_DEPTH)])
            self.assertEqual("3 deeper slices are folded" in self.notes, depth > PERFETTO_DEPTH)
            self.assertEqual(len(self.export("chrome")), depth)
            self.assertEqual("Perfetto takes 512" in self.notes, depth > PERFETTO_DEPTH)
        self.assertEqual(len(self.export("speedscope")), depth)
        self.assertNotIn("warning", self.notes)

    def test_waits_and_counter_tracks(self):
        self.fake("%faults % 0 >a 10 =0:2 >b 20 _30 60 =0:7 < 90 >b 95 < 100 <")
        for kind in FORMATS[:2]:
            self.assertIn((101, "[blocked]", 20, 50), self.export(kind))
            self.assertEqual(self.counts["faults of 101"], [(0, 0), (10, 2), (60, 7)])
            self.assertEqual(self.counts["blocked of 101"], [(0, 0), (20, 0), (50, 30)])
        arguments = [event["args"] for event in self.document["traceEvents"]
                     if event["name"] == "b"]
        self.assertEqual([(it["faults_total"], it["blocked_total_ns"]) for it in arguments],
                         [(5, 30), (0, 0)])

    def test_names_stay_text(self):
        self.record_hostile("--sched", "-e", "page-faults")
        for kind in FORMATS:
            with self.subTest(kind=kind):
                names = Counter(it[1] for it in without_waits(self.export(kind)))
                self.assertEqual(names, Counter([*HOSTILE.values(), "all", "main"]))
                self.assertEqual(self.thread_names, {HOSTILE_THREAD} if kind != "jsonl" else set())
        self.node("speedscope.js", "speedscope")

    def test_the_queries_in_the_manual(self):
        self.fake("0 >main 10 >parse 15 >read 30 < 40 < 50 >parse 150 < 200 <")
        self.export("sqlite")
        blocks = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/exports.md").read_text(), re.S)
        results = [[tuple(row.values()) for row in self.query(sql)] for sql in blocks]
        self.assertEqual(results, [[(101, 50, 100), (101, 10, 30)], [("main", 2, 130)]])
        line, = re.findall(r"^ftrace-c dump --format=jsonl \| (.*)",
                           (ROOT / "docs/exports.md").read_text(), re.M)
        self.need("jq")
        found = self.run_command("sh", "-c", line, input=self.out("dump", "--format=jsonl"))
        self.assertEqual(found.stdout.split(), ["30", "100"])


class Files(Case):
    def setUp(self):
        super().setUp()
        self.fake("0 >a 5 <")

    def test_spellings_of_uftrace(self):
        for flag, kind, sign in (("chrome", "chrome", "traceEvents"),
                                 ("flame-graph", "folded", "a 5"),
                                 ("graphviz", "graphviz", "digraph"),
                                 ("mermaid", "mermaid", "flowchart")):
            text = self.out("dump", f"--{flag}")
            self.assertIn(sign, text)
            self.assertEqual(text, self.out("dump", f"--format={kind}"))

    def test_a_trace_is_never_replaced(self):
        for command in (["dump", "--chrome"], ["flame"], ["html"]):
            self.assertIn("is a trace", self.refused(*command, "-o", "ftrace.data"))
        self.assertEqual(self.calls(), {"a": 1})

    def test_a_failure_leaves_the_old_file(self):
        (self.dir / "old").write_text("old")
        self.refused("dump", "--chrome", "--max-size=9", "-o", "old")
        self.assertIn("File too large", self.run_command(
            "sh", "-c", 'ulimit -f 1; "$0" html -o old', self.tool("--version").args[0],
            status=2).stderr)
        self.assertEqual((self.dir / "old").read_text(), "old")
        self.assertEqual(sorted(path.name for path in self.dir.iterdir()), ["ftrace.data", "old"])
        self.assertIn("No space left", self.refused("flame", "-o", "/dev/full"))
        self.assertIn("No such file", self.refused("flame", "-o", "missing/x.svg"))

    def test_an_option_that_would_do_nothing_is_refused(self):
        for option in ("--weight=calls", "--max-size=1MB", "--min-percent=1", "--wall-clock"):
            self.assertIn("no effect", self.refused("dump", "--format=pprof", option))
