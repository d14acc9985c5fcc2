"""Percentiles, slowest, and the tracer's own cost."""

import math
import random
import shlex
import statistics
from collections import Counter

import model
from support import Case


def percentile(values, percent):
    return sorted(values)[math.ceil(len(values) * percent / 100) - 1]


class Percentiles(Case):
    def assert_spread(self, row, values):
        if not values:
            return self.assertIsNone(row["p50_ns"])
        self.assertEqual((row["min_ns"], row["max_ns"], row["avg_ns"]),
                         (min(values), max(values), sum(values) // len(values)))
        self.assertAlmostEqual(row["stddev_ns"], statistics.pstdev(values), delta=0.51)
        for percent in (50, 90, 99):
            exact = percentile(values, percent)
            self.assertAlmostEqual(row[f"p{percent}_ns"], exact, delta=exact * 0.008)

    def test_against_the_model(self):
        for seed, script, options, threads in model.random_cases(40):
            self.fake(script)
            rows = self.json("report", "-f", "all", *options)["functions"]
            self.assertEqual({row["function"] for row in rows}, set(model.report(threads)), seed)
            for row in rows:
                with self.subTest(seed=seed):
                    self.assert_spread(row, model.durations(threads, row["function"]))

    def test_at_every_scale(self):
        for power in range(0, 44, 3):
            rng = random.Random(power)
            values = [2**power + int(rng.lognormvariate(0, 2) * 2**power / 8) for _ in range(500)]
            self.fake(" ".join(f">f {sum(values[:i + 1])} <" for i in range(len(values))))
            self.assert_spread(self.json("report", "-f", "all")["functions"][0], values)


class Slowest(Case):
    def fake_requests(self):
        words, time = ["0 >main"], 0
        for i in range(20):
            words += [f"{time} >handle >parse {time + 100} < >store"]
            time += 150
            if i == 12:
                words += [f"{time} >flush {time + 3000} < >flush {time + 5000} <"]
                time += 5000
            words += [f"{time} < {time + 10} ^"]
            time += 10
        self.fake(" ".join(words) + " <")

    def test_it_names_the_cause(self):
        self.fake_requests()
        lines = self.out("slowest", "handle", "-n", "1").splitlines()
        self.assertEqual(lines[0], "handle: 20 calls")
        self.assertEqual(lines[5].split(), ["0.128", "us", "0.256", "us", "19", "#" * 40])
        self.assertEqual(lines[-5:], [
            "#1  5.160 us in thread 101 (thread1), at 1.920 us, left without returning",
            "    path:   main > handle",
            "    longer: +5.000 us in store: 5.050 us, usually 0.050 us",
            "            +5.000 us in flush: 5.000 us in 2 calls, usually not called",
            "    show:   ftrace-c replay -d ftrace.data --tid 101 -r 1920ns~7080ns --no-outer"])

    def test_its_command_shows_just_that_call(self):
        self.fake_requests()
        (self.dir / "ftrace.data").rename(self.dir / "it's mine")
        command = self.json("slowest", "handle", "-d", "it's mine")["slowest"][0]["replay"]
        self.assertEqual(self.out(*shlex.split(command)[1:], "-f", "none", "--no-comment").split(),
                         "handle() { parse(); store() { flush(); flush(); } }".split())

    def test_showing_a_call_reads_only_its_part_of_the_file(self):
        self.fake("0 >main >f 10 < | >f 20 < | 30 >f 900 < 910 >f < | >f 920 < <")
        command = shlex.split(self.json("slowest", "f")["slowest"][0]["replay"])[1:]
        data = bytearray((self.dir / "ftrace.data").read_bytes())
        first_events = data.index(b"\x28\xb5\x2f\xfd")  # A zstd frame begins so.
        data[first_events] ^= 1
        (self.dir / "ftrace.data").write_bytes(data)
        self.assertIn("damaged", self.tool("report").stderr)
        result = self.tool(*command, "-f", "duration")
        self.assertEqual((result.stdout.splitlines()[1:], result.stderr),
                         (["   0.870 us | f();"], ""))

    def test_against_the_model(self):
        for seed, script, options, threads in model.random_cases(60):
            if not (calls := list(model.whole_calls(sum(threads.values(), []), "a"))):
                continue
            with self.subTest(seed=seed):
                self.fake(script)
                result = self.json("slowest", "a", "-n", "3", *options)
                totals = sorted((call.total for _, call in calls), reverse=True)
                self.assertEqual([it["duration_ns"] for it in result["slowest"]], totals[:3])
                self.assertEqual({bar["from_ns"]: bar["calls"] for bar in result["histogram"]
                                  if bar["calls"]},
                                 Counter(1 << total.bit_length() >> 1 & ~1 for total in totals))
                for slow in result["slowest"]:
                    self.assert_explained(slow, calls)

    def assert_explained(self, slow, calls):
        def parts(call):
            rows = model.report({0: call.callees})
            return Counter({"(self)": call.own, **{it: rows[it]["total_ns"] for it in rows}})

        longer = {part["label"]: part["total_ns"] for part in slow["longer"]}
        self.assertTrue(any(
            [[*path, "a"], call.start, call.total] == [slow["path"], slow["start_ns"],
                                                       slow["duration_ns"]]
            and longer.items() <= parts(call).items() for path, call in calls))
        for part in slow["longer"]:
            usual = percentile([parts(call)[part["label"]] for _, call in calls], 50)
            self.assertAlmostEqual(part["usual_ns"], usual, delta=usual * 0.008)
            self.assertGreater(part["total_ns"], usual)


class TracersCost(Case):
    def test_pauses_are_no_part_of_the_run(self):
        self.fake("$40 0 >f ~9000 9100 <")
        self.assertEqual(self.json("report")["tracer_percent"], 40)

    def test_its_share_is_stated_and_rows_are_marked(self):
        self.fake("$40 0 >main " + "".join(f"{40 * i} >tiny {40 * i + 25} < " for i in range(10))
                  + "4400 <")
        report = self.json("report", "-f", "tracer,tracer%")
        self.assertEqual((report["call_cost_ns"], report["tracer_percent"]), (40, 10.0))
        self.assertEqual([(row["self_ns"], row["tracer_ns"]) for row in report["functions"]],
                         [(4150, 220), (250, 200)])
        for view in ("report", "graph"):
            self.assertRegex(self.shown(view), r"main\n.*tiny \*\n.*estimated 10.0%.*\n.*\* Most")
        self.assertIn("estimated 10.0%", self.out("gprof"))

    def test_an_unknown_cost_is_not_zero(self):
        self.fake(">f 10 <")
        report = self.json("report", "-f", "tracer")
        self.assertIsNone(report["tracer_percent"])
        self.assertIsNone(report["functions"][0]["tracer_ns"])

    def test_the_recorder_measures_it(self):
        for flag in ("-pg", "-finstrument-functions"):
            self.build("int main(void) {}", flag)
            for clock in ("auto", "mono"):
                self.tool("record", "--clock", clock, "./app")
                # Two readings of a clock: at best a nanosecond each, at worst a slow system call.
                self.assert_between(2000, self.json("info")["call_cost_ps"], 10_000_000)


class Causes(Case):
    def test_the_tracers_pause_is_said(self):
        self.fake("0 >f 1000 ~5000000 5002000 <")
        self.assertRegex(self.out("slowest", "f"),
                         r"(?s)#1  2.000 us.*held it up for 5.000 ms more")
