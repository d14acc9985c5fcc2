"""What can be done while a recording runs: reading, following, top and ctl."""

import os
import re
import shutil

from support import OTHER_PG, ROOT, SANITIZED, TOOL, Case


class Running(Case):
    def begin(self, *options, flags=("-pg",)):
        self.build("stepper.c", f"-I{ROOT / 'include'}", *flags)
        self.process = self.start("record", *options, "./app")
        self.step(".")

    def step(self, text):
        self.process.stdin.write(text)
        self.process.stdin.flush()
        self.assertEqual(self.process.stdout.read(len(text)), text)

    def end(self):
        self.process.stdin.close()
        self.assertEqual(self.process.wait(), 7)

    def busy_paths(self, *options):
        return {path: calls for path, calls in self.paths(*options).items() if "idle" not in path}


class Reading(Running):
    def test_views_keep_up_and_idle_threads_go_on(self):
        for options in ([], ["--summary"], ["--limit=1"]):
            with self.subTest(options=options):
                self.begin(*options)
                self.step("www")
                self.wait_until(lambda: self.calls().get("leaf") == 3 and "rest" in self.calls())

                def rest_ns():
                    return self.paths(weight="self").get("idle;rest", 0)
                before_ns = rest_ns()
                self.wait_until(lambda: rest_ns() > before_ns + 1e8)
                self.assertIn("still being recorded", self.tool("report").stderr)
                self.assertIn("still running", self.out("info"))
                self.end()

    def test_follow_streams_what_replay_would_show(self):
        self.begin("-N", "idle")
        follower = self.start("replay", "--follow", "-f", "duration", "--no-merge")
        lines = []
        for _ in range(2):
            self.step("w")
            while "/* work */" not in (line := follower.stdout.readline()):
                lines.append(line)
            lines.append(line)
        self.end()
        lines += follower.stdout.readlines()
        self.assertEqual(follower.wait(), 0)
        expected = self.out("replay", "-f", "duration", "--no-merge").splitlines(keepends=True)
        self.assertEqual([line[12:] for line in lines], [line[12:] for line in expected])
        self.assertEqual(lines[-1], expected[-1])

    def test_top_on_a_recording(self):
        self.begin()
        self.step("m")
        self.wait_until(lambda: self.calls().get("leaf") == 300000)
        for _ in range(2):  # The latest calls may lie after the checkpoint that comes with them.
            before_ns = self.paths(weight="self").get("idle;rest", 0)
            self.wait_until(lambda: self.paths(weight="self").get("idle;rest", 0) > before_ns)
        top = self.start("top")
        self.assertIn("600,004 in all", top.stdout.readline())
        self.end()
        first, *_, last = top.stdout.read().split("\n\n")
        self.assertRegex(first, r"[1-9]\d*  leaf")
        self.assertNotIn("leaf", last)
        self.assertRegex(last, r"[1-9]\d\.\d\d% +0  rest|100.00% +0  rest")

    def test_the_order_of_top(self):
        self.build("""
            #include <unistd.h>
            void idle(void) { sleep(1); }
            void busy(void) { for (volatile int i = 0; i < 10000000; i++); }
            void often(void) {}
            int main(void) { idle(); busy(); often(); often(); }""")

        def first(*options):
            return re.search(r"\b(main|idle|busy|often)$", self.out("top", *options), re.M)[1]
        self.tool("record", "--summary", "./app")
        self.assertEqual([first(), first("-s", "total"), first("-s", "calls")],
                         ["idle", "main", "often"])
        self.need_event("page-faults")
        self.tool("record", "--summary", "--sched", "./app")
        self.assertEqual([first(), first("-s", "self")], ["busy", "idle"], self.out("report"))

    def test_top_on_a_program(self):
        self.run_command("gcc", "-O2", "-pg", ROOT / "tests/bench/calls.c", "-o", "app")
        result = self.tool("top", "sh", "-c", "./app 1000000; exit 3", status=3,
                           env={"TMPDIR": "."})
        self.assertIn("1,000,001 in all", result.stdout)
        self.assertEqual(os.listdir(self.dir), ["app"])
        self.assertIn("not found", self.refused("top", "./none", status=127))
        self.assertIn("top records with --summary", self.refused("top", "-a", "./app"))


class OpenWaits(Running):
    """A thread that is still blocked has no event to say so, and must not pass for running."""

    def setUp(self):
        super().setUp()
        self.need_event("page-faults")

    def states(self, *options):
        rows = self.json("report", *options)["functions"]
        return next(((row["cpu_ns"], row["blocked_ns"]) for row in rows if row["label"] == "rest"),
                    (0, 0))

    def await_block(self, least_ns):
        self.wait_until(lambda: self.states()[1] > least_ns)
        return self.states()

    def test_while_it_runs(self):
        for options in ([], ["--summary"], ["--limit=1"], ["--clock=coarse"]):
            with self.subTest(options):
                self.begin("--sched", *options)
                cpu_ns, blocked_ns = self.await_block(1e8)
                self.assertEqual(self.await_block(blocked_ns)[0], cpu_ns)
                self.assertRegex(self.out("top", "-n", "1"), r"\n +\d\.\d\d% .*  rest\n")
                self.end()
                row, = (it for it in self.json("report")["functions"] if it["label"] == "rest")
                self.assertGreater(row["blocked_ns"], blocked_ns)
                self.assertEqual(row["cpu_ns"] + row["blocked_ns"] + row["preempted_ns"],
                                 row["self_ns"])

    def test_waits_that_have_ended_with_no_event_after_them(self):
        self.build("""
            #include <poll.h>
            #include <unistd.h>
            void nap(void) { usleep(10000); }
            void rest(void) { while (!poll(&(struct pollfd){0, POLLIN, 0}, 1, 0)) NAP; }
            int main(void) { rest(); return 7; }""", "-pg", "-DNAP=usleep(10000)")
        self.run_command("gcc", "-pg", "-DNAP=nap()", "app.c", "-o", "napper")
        for command in (["./app"], ["--summary", "./app"], ["-N", "nap", "./napper"]):
            with self.subTest(command):
                (self.dir / "ftrace.data").unlink(missing_ok=True)
                self.process = self.start("record", "--sched", *command)
                self.wait_until((self.dir / "ftrace.data").exists)
                cpu_ns, blocked_ns = self.await_block(6e8)
                self.end()
                whole = self.states()
                self.assertLessEqual(blocked_ns, whole[1])
                self.assertLessEqual(cpu_ns, whole[0])

    def test_in_a_snapshot(self):
        for option in ("--ring=100kB", "--summary"):
            with self.subTest(option):
                self.begin("--sched", option)

                def snapshot():
                    return self.states("-d", self.out("ctl", "snapshot").strip())
                self.wait_until(lambda: snapshot()[1] > 1e8)
                first, second = snapshot(), snapshot()
                self.assertEqual(second[0], first[0])
                self.assertGreater(second[1], first[1])
                self.end()

    def test_where_the_recording_stops_or_changes(self):
        for order in (["stop"], ["-N", "idle"]):
            with self.subTest(order):
                self.begin("--sched")
                cpu_ns, blocked_ns = self.await_block(1e8)
                self.tool("ctl", *order)
                self.end()
                self.assertEqual(self.states()[0], cpu_ns)
                self.assertGreater(self.states()[1], blocked_ns)


class Steering(Running):
    def test_on_and_off_find_the_calls_that_began_meanwhile(self):
        for options, *flags in (([], "-pg"), ([], "-O2", "-finstrument-functions"),
                                (["-P", "."], "-O2"), ([], "-O2", "-pg", OTHER_PG)):
            with self.subTest(flags=flags):
                self.begin("--trace=off", *options, flags=flags)
                self.assertIn("recording: off", self.out("ctl", "status"))
                for order, text in (("on", "ww"), ("off", "wrw"), ("on", "w")):
                    self.tool("ctl", order)
                    self.step(text)
                self.end()
                self.assertEqual(self.busy_paths(), {
                    "main;serve;work": 2, "main;serve;work;leaf": 2,
                    "main;other;serve;work": 1, "main;other;serve;work;leaf": 1})

    def test_filters_change(self):
        self.begin("-F", "leaf")
        self.step("w")
        for options in (["-F", "serve", "-N", "leaf"], ["--clear", "-D", "2"], ["--clear"]):
            self.tool("ctl", *options)
            self.step("w")
        self.assertIn("did you mean 'work'", self.out("ctl", "-N", "wrok"))
        self.assertIn("-F '('", self.refused("ctl", "-F", "("))
        self.end()
        self.assertEqual(self.busy_paths(), {"leaf": 1, "serve;work": 1, "main;serve;work": 1,
                                             "main;serve;work;leaf": 1})
        self.assertIn("the filters became: -D 2", self.out("info"))

    def test_an_idle_thread_keeps_its_time_up_to_a_change(self):
        self.begin()
        self.wait_until(lambda: self.paths(weight="self").get("idle;rest", 0) > 1e8)
        self.tool("ctl", "-N", "idle")
        self.end()
        self.assertGreater(self.paths(weight="self")["idle;rest"], 1e8)

    def test_waking_in_the_middle_of_an_exception(self):
        for options, *flags in (([], "-pg"), (["-P", "."], "-O0")):
            self.build("""#include <ftrace-c/ftrace.h>
                void leaf() {}
                struct Guard { ~Guard() { ftrace_start(); leaf(); } };
                void thrower() { Guard guard; throw 1; }
                void middle() { thrower(); }
                int main() { try { middle(); } catch (int) { leaf(); } }""",
                       f"-I{ROOT / 'include'}", *flags, cc="g++")
            self.tool("record", "--trace=off", *options, "./app")
            self.assertEqual(self.paths(),
                             {"main;middle;thrower;Guard::~Guard;leaf": 1, "main;leaf": 1})

    def test_no_other_file_is_replaced(self):
        self.begin("--summary")
        self.assertIn("still being recorded", self.refused("record", "true"))
        (self.dir / "mine").write_text("mine")
        os.rename(self.dir / "mine", self.dir / "ftrace.data")
        self.step("w")
        self.end()
        self.assertEqual((self.dir / "ftrace.data").read_text(), "mine")
        self.assertEqual(self.calls("-d", self.process.stderr.read().split()[-1])["work"], 1)

    def test_stop_completes_the_trace_and_the_program_runs_on(self):
        self.begin()
        self.step("w")
        self.tool("ctl", "stop")
        self.assertTrue(self.json("report")["complete"])
        self.step("mrw")
        self.assertIn("is over", self.refused("ctl", "on"))
        self.end()
        self.assertEqual(self.calls()["work"], 1)

    def test_snapshots_of_a_ring(self):
        self.begin("--ring=100kB")
        self.step("mmm")
        self.assertIn("ctl snapshot", self.tool("report").stderr)
        self.assertEqual(self.out("ctl", "snapshot"), "ftrace.data.1\n")
        self.assertLessEqual({"idle;rest", "main;serve;work;leaf"},
                             set(self.paths("-d", "ftrace.data.1", weight="self")))
        self.step("s")
        self.assertIn("ftrace.data.2", self.process.stderr.readline())
        self.end()

    def test_what_a_mode_cannot_do(self):
        self.begin("--count")
        self.assertIn("counts every call", self.refused("ctl", "off"))
        self.assertIn("needs --ring", self.refused("ctl", "snapshot"))
        self.assertRegex(self.out("ctl"), r"pid: \d+")
        self.end()

    def test_only_the_same_user_may(self):
        if os.geteuid() or SANITIZED:
            self.skipTest("it takes root, and no sanitizer, to be another user")
        self.begin()
        for path, mode in ((self.dir, 0o755), (self.dir / "ftrace.data", 0o644)):
            os.chmod(path, mode)
        shutil.copy(TOOL, self.dir)
        self.assertIn("another user",
                      self.run_command("./ftrace-c", "ctl", "stop", status=2, user=65534).stderr)
        name = re.search(rb"[0-9a-f]{32}", (self.dir / "ftrace.data").read_bytes())[0].decode()
        self.run_command("/usr/bin/python3", "-c", f"""if True:
            import contextlib, socket
            door = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
            door.connect("\\x00{name}")
            with contextlib.suppress(OSError):
                door.send(bytes([4, 0, 0, 0, 0, 0]))
                assert not door.recv(9)""", user=65534)
        self.assertIn("recording: on", self.out("ctl", "status"))
        self.end()
