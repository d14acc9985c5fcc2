"""--waits against planted causes, and its views."""

import csv
import io
import json
import os
import random
import re
import shutil
import signal

from support import SOURCES, TOOL, Case

NAP_NS = 30_000_000  # As in planted.c.
NOBODY = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")
# Without hooks, with each kind, and optimised.
BUILDS = (["-g", "-O0"], ["-g", "-O2", "-pg"], ["-g", "-O1", "-finstrument-functions"],
          ["-g", "-O2", "-fno-optimize-sibling-calls"])
# By waiter: the kind, the object and the waker.
KINDS = {
    "take_token": ("semaphore", "tokens", "give_token"),
    "arrive_first": ("barrier", "start_line", "arrive_last"),
    "park": ("futex", "word", "unpark"),
    "read_pipe": ("pipe", r"pipe:\[\d+\]", "write_pipe"),
    "poll_pair": ("poll", r"socket:\[\d+\]", "send_pair"),
    "await_event": ("poll", r"anon_inode:\[eventpoll\]", "raise_event"),
    "admit": ("socket", "127.0.0.1:PORT", "dial"),
    "receive": ("socket", r"127.0.0.1:(?!PORT)\d+", "request"),
    "kinds": ("join", "thread of waker", "waker"),
}


class Waits(Case):
    def plant(self, *flags):
        self.build("planted.c", *(flags or BUILDS[1]))

    def record(self, scene, *options):
        return self.tool("record", "--waits", *options, "./app", scene).stdout

    def rows(self, *options):
        """Those of the followed calls. The scenes' own polling is of the kind "other"."""
        return [row for row in self.json("waits", *options)["waits"] if row.get("kind") != "other"]

    def row(self, *options, **wanted):
        found = [row for row in self.rows(*options) if wanted.items() <= row.items()]
        self.assertEqual(len(found), 1, (wanted, self.rows(*options)))
        return found[0]

    def assert_locks(self):
        rows = self.rows()
        member = self.row(object="store.shards[2].lock")
        made, = (row for row in rows if row["object"].startswith("initialised"))
        self.assertRegex(made["object"], r"^initialised in make_lock \(planted.c:\d+\) for locks$")
        for row in (member, made):
            self.assertEqual([row[key] for key in ("kind", "waiter", "waker", "count", "errors",
                                                   "inferred")], ["mutex", "want", "hold", 1, 0, 0])
            self.assertGreater(min(row["wait_ns"], row["hold_ns"]), NAP_NS)
            self.assertEqual(row["max_ns"], row["wait_ns"])
        self.row(kind="rwlock", object="store.index", waiter="look_up", waker="rebuild")
        idle = self.row(kind="condition", object="work", waiter="idler", waker="locks")
        self.assertGreater(idle["wait_ns"], member["wait_ns"])
        self.assertGreater(rows.index(idle), max(rows.index(member), rows.index(made)))
        self.assertEqual(self.row("--by=object", object="left")["uncontended"], 1000)

    def assert_kinds(self, port):
        for waiter, (kind, name, waker) in KINDS.items():
            row = self.row(waiter=waiter)
            self.assertEqual((row["kind"], row["waker"], row["count"], row["inferred"]),
                             (kind, waker, 1, 0), self.json("waits"))
            self.assertRegex(row["object"], f"^{name.replace('PORT', port.strip())}$")

    def need_other_user(self):
        if os.geteuid():
            self.skipTest("it takes root to become another user")
        self.need("setpriv")
        self.dir.chmod(0o777)
        if self.run_command(*NOBODY, "test", "-x", TOOL, status=None).returncode:
            self.skipTest("the build is in a directory that only root may enter")


class Causes(Waits):
    def test_locks(self):
        for flags in BUILDS:
            with self.subTest(flags):
                self.plant(*flags)
                self.record("locks")
                self.assert_locks()

    def test_every_kind(self):
        for flags in BUILDS[:2]:
            with self.subTest(flags):
                self.plant(*flags)
                self.assert_kinds(self.record("kinds"))

    def test_without_debug_information(self):
        self.plant("-O0")
        self.record("locks")
        self.assertRegex(self.row(kind="rwlock")["object"], r"^store\+0x[0-9a-f]+$")

    def test_a_descriptor_is_what_it_was_at_that_moment(self):
        self.plant()
        self.record("files")
        found = {row["object"]: (row["kind"], row["waiter"], row["bytes"], row["errors"])
                 for row in self.rows()}
        self.assertEqual(found, {f"{self.dir}/first": ("file", "save", 1000, 1),
                                 f"{self.dir}/=2<b>\\x0a\\x1b[2J": ("file", "save", 300, 1),
                                 f"{self.dir}/printed": ("file", "print", 100000, 0)})
        for command in (["waits"], ["replay"], ["slowest", "save"], ["flame", "--chain", "-o-"]):
            self.assertNotIn("\x1b", self.out(*command))
        self.assertNotIn("<b>", self.out("flame", "--weight=io", "-o-"))
        sizes = self.paths(weight="io-bytes")
        self.assertEqual(sum(sizes.values()), 101300)
        self.assertEqual([size for path, size in sizes.items() if re.fullmatch(
            rf"main;files;save;write;.*\[file {self.dir}/first\]", path)], [1000])

    def test_waits_that_are_cancelled_left_or_refused(self):
        for flags in BUILDS[:2]:
            self.plant(*flags)
            self.record("oddly")
            self.row(kind="condition", waiter="cancelled", errors=1, unfinished=0)
            self.row(kind="sleep", waiter="oddly", errors=1, unfinished=0)
            self.row(kind="mutex", waiter="give_up", waker="give_up", errors=1)
            self.row(kind="poll", errors=1)
            self.row(kind="join", waiter="join_late", object="thread that had ended", waker="")
            self.assertEqual(self.json("waits")["deadlocks"], [])

    def test_the_standard_library_of_cxx(self):
        self.need("g++")
        for level in ("-O0", "-O2"):
            self.build("planted.cpp", "-g", level, "-std=c++20", cc="g++")
            self.record("")
            self.row(kind="mutex", object="db::tables[1].mutex", waiter="db::reader",
                     waker="db::writer")
            self.assertRegex(self.row(kind="condition", waiter="db::sleeper",
                                      waker="db::ringer")["object"],
                             r"^first used in db::sleeper \(planted.cpp:\d+\)$")
            self.row(kind="futex", waiter="db::spinner", waker="db::setter")

    def test_rust(self):
        self.need("rustc")
        self.run_command("rustc", "-g", SOURCES / "planted.rs", "-o", "app")
        self.record("")
        self.row(kind="futex", waiter="planted::want", waker="planted::hold", may_be_idle=0)

    def test_with_no_perf_events(self):
        self.plant()
        self.build("""#include <errno.h>
            #include <linux/filter.h>
            #include <linux/seccomp.h>
            #include <sys/prctl.h>
            #include <sys/syscall.h>
            #include <unistd.h>
            int main(int count, char **words) {
                struct sock_filter code[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                    BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_perf_event_open, 0, 1),
                    BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM),
                    BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
                prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
                prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, code});
                execv(words[1], words + 1);
            }""", "-O0", output="deny")
        denied = ("./deny", TOOL, "record", "--waits", "./app")
        self.assertIn("only the followed calls", self.run_command(*denied, "locks").stderr)
        self.assert_locks()
        self.assertIsNone(self.json("report", "--task")["threads"][0]["ready_ns"])
        self.assert_kinds(self.run_command(*denied, "kinds").stdout)
        self.run_command(*denied, "rivals")
        self.row(kind="condition", waker="signal_again", inferred=1)
        self.assertIn("signal_again ?", self.out("waits"))

    def test_a_plain_user(self):
        self.need_other_user()
        self.plant(*BUILDS[0])
        self.assert_kinds(self.run_command(*NOBODY, TOOL, "record", "--waits", "./app",
                                           "kinds").stdout)

    def test_the_kernel_tells_which_of_two_signals_woke(self):
        self.need_tracepoint("sched:sched_waking")
        self.plant()
        self.record("rivals")
        self.row(kind="condition", waker="signal_first", inferred=0)

    def test_the_kernel_tells_of_a_wait_that_is_not_followed(self):
        self.need_tracepoint("sched:sched_waking")
        self.plant()
        self.record("unseen")
        self.assertIn(("other", "park_unseen", "write_pipe"), [
            (row["kind"], row["waiter"], row["waker"]) for row in self.json("waits")["waits"]])
        self.assertRegex(self.out("dump", "--format=folded", "--weight=wait"),
                         r"park_unseen;\[kernel\];.*pipe_read")

    def test_against_the_kernels_own_record(self):
        """perf sees who wakes whom, while a plain user's recording works it out."""
        self.need_tracepoint("sched:sched_waking")
        self.need("perf")
        self.need_other_user()
        self.build("crowded.c", "-O1")
        perf = ("perf", "record", "-operf.data", "-kCLOCK_MONOTONIC", "-esched:sched_waking")
        if (tried := self.run_command(*perf, "true", status=None)).returncode:
            self.skipTest(f"perf cannot record: {tried.stderr}")
        self.run_command(*perf, *NOBODY, TOOL, "record", "--waits", "./app")
        script = self.run_command(*"perf script -i perf.data --ns -F tid,time,trace".split()).stdout
        wakes = [(int(seconds + fraction), waker, woken) for waker, seconds, fraction, woken
                 in re.findall(r"(\d+) +(\d+)\.(\d+):.*? pid=(\d+)", script)]
        began, agreed, compared = {}, 0, 0
        for seconds, fraction, tid, text in re.findall(r"(\d+)\.(\d+) \[ *(\d+)\] \| (.*)",
                                                       self.out("replay", "-f", "time,tid")):
            if text.startswith("pthread_mutex_lock"):
                began[tid] = int(seconds + fraction)
            said = re.search(r"^}.*released by thread \S+ \((\d+)\)", text)
            told = said and [waker for time, waker, woken in wakes
                             if woken == tid and began[tid] <= time <= int(seconds + fraction)]
            if told:
                compared += 1
                agreed += told[-1] == said[1]
        if wakes and not {woken for _, _, woken in wakes} & began.keys():
            self.skipTest("the tracepoint has the ids of another PID namespace")
        self.assertGreater(compared, 50)
        self.assertGreater(agreed, 0.9 * compared)


class Chains(Waits):
    def test_through_threads_and_a_process(self):
        self.plant()
        self.record("chain")
        call, = self.json("slowest", "put")["slowest"]
        self.assertEqual([(link["kind"], link["call"], link["function"], link.get("waker"))
                          for link in call["chain"]],
                         [("condition", "pthread_cond_wait", "make_room", "background_call"),
                          ("pipe", "read", "fetch", "supply"), ("sleep", "usleep", "supply", None)])
        self.assertRegex(self.out("slowest", "put"),
                         r"waited .* for condition bg_done, in make_room,\n *signalled by thread "
                         r"compact \(\d+\) in background_call,\n *which spent .* in read of pipe")
        self.assertEqual([part["label"] for part in call["parts"][:2]],
                         ["make_room", "pthread_cond_wait"])
        self.row(kind="child", waiter="reap", object="process app")

        wait_ns = self.row(kind="condition")["wait_ns"]
        waker = "compactor;background_call;pthread_cond_signal;[condition bg_done]"
        self.assertEqual(self.paths(weight="wakeup")[waker], wait_ns)
        self.assertRegex(self.out("dump", "--format=folded", "--chain"),
                         r"main;chain;put;make_room;pthread_cond_wait;.*\[condition bg_done\];--;"
                         rf"pthread_cond_signal;background_call;compactor;\S+ compact\] {wait_ns}")
        for options in (["--chain"], ["--weight=wakeup", "--reverse", "--per-thread"],
                        ["--weight=wait", "--collapse", "--diff=ftrace.data"]):
            self.assertIn("bg_done", self.out("flame", "-o-", *options))

    def test_a_holder_that_was_busy(self):
        self.plant()
        self.record("busy")
        wait, cause = self.json("slowest", "want")["slowest"][0]["chain"]
        self.assertEqual((wait["object"], wait["waker"]), ("left", "spinner"))
        self.assertIn((cause["kind"], cause["function"]), (("running", "spin"), ("ready", "spin")))

    def test_lives_add_up(self):
        self.plant(*BUILDS[0])
        self.record("chain")
        threads = self.json("report", "--task")["threads"]
        parts = ("running", "ready", "lock", "io", "sleep", "other")
        for thread in threads:
            self.assertEqual(sum(thread[f"{part}_ns"] or 0 for part in parts), thread["life_ns"])
        self.assertCountEqual([max(parts[2:5], key=lambda part: thread[f"{part}_ns"])
                               for thread in threads], ["lock", "io", "sleep"])

    def test_timelines(self):
        self.plant()
        self.record("chain")
        tid, = (row["tid"] for row in self.json("report", "--task")["threads"]
                if row["task"] == "compact")
        self.assertIn("pthread_cond_wait(bg_done)", self.out("replay"))
        said = re.search(rf"signalled by thread compact \({tid}\) in background_call at (.*?) \*/",
                         self.out("replay"))
        self.assertIn("background_call",
                      self.out("replay", f"--tid={tid}", f"-r{said[1].replace(' ', '')}~"))

        self.tool("dump", "--format=chrome", "-o", "out")
        events = json.loads((self.dir / "out").read_text())["traceEvents"]
        wait, = (event for event in events if event["name"] == "pthread_cond_wait")
        end, = (event for event in events if event["ph"] == "f" and event["tid"] == wait["tid"]
                and wait["ts"] <= event["ts"] <= wait["ts"] + wait["dur"])
        start, = (event for event in events if event["ph"] == "s" and event["id"] == end["id"])
        self.assertEqual(start["tid"], tid)
        self.assert_between(wait["ts"], start["ts"], end["ts"])

        self.need("protoc")
        self.tool("dump", "--format=perfetto", "-o", "out")
        with open(self.dir / "out", "rb") as file:
            text = self.run_command("protoc", f"-I{SOURCES}", "--decode=Trace",
                                    SOURCES / "perfetto.proto", stdin=file).stdout
        self.assertEqual(re.findall(r" flow: (\d+)", text), re.findall(r"ending_flow: (\d+)", text))
        self.assertEqual(text.count(" flow: "), sum(event["ph"] == "s" for event in events))


class Table(Waits):
    def test_groupings_filters_and_formats(self):
        self.plant()
        self.record("locks")
        total_ns = sum(row["wait_ns"] for row in self.json("waits")["waits"])
        for key in ("object", "waiter", "waker", "kind", "waiter,waker"):
            rows = self.json("waits", f"--by={key}")["waits"]
            self.assertEqual(sum(row["wait_ns"] for row in rows), total_ns)
        self.assertGreaterEqual(self.row("--by=waker", waker="hold")["count"], 2)
        self.assertEqual({row["waiter"] for row in self.rows("-F", "want")}, {"want"})
        self.assertNotIn("want", [row["waiter"] for row in self.rows("-N", "want")])
        self.row("-H", "want", "-H", "hold", object="store.shards[2].lock", waiter="locks",
                 waker="holder")
        self.assertEqual(self.rows("-t", "1000s"), [])
        idle, = self.json("slowest", "-n1", "pthread_cond_wait")["slowest"]
        late_ns = idle["start_ns"] + idle["duration_ns"] // 2
        self.assert_between(
            1, self.row(f"-r{late_ns}ns~{late_ns + 1000}ns", object="work")["wait_ns"], 1000)
        copy = shutil.copy(self.dir / "ftrace.data", self.dir / "copy")
        self.row("-d", "ftrace.data", "-d", copy, object="store.index", count=2, waker="rebuild")

        table = list(csv.DictReader(io.StringIO(self.out("waits", "--format=csv"))))
        self.assertEqual(list(table[0])[:11], ["kind", "object", "waiter", "waker", "count",
                                               "wait_ns", "max_ns", "hold_ns", "bytes", "errors",
                                               "inferred"])
        self.assertEqual(sum(int(row["wait_ns"]) for row in table), total_ns)
        self.assertIn("'object'", self.refused("waits", "--by=objet"))

    def test_a_trace_without_them(self):
        self.fake(">main 10 <")
        for command in (["waits"], ["flame", "--chain"], ["dump", "--flame-graph", "--weight=io"]):
            self.assertIn("record with --waits", self.refused(*command))


class Modes(Waits):
    def test_each(self):
        self.plant()
        for options in (["--summary"], ["--ring=10MB"], ["--clock=coarse"], ["--clock=mono"],
                        ["--adaptive"], ["--heap"], ["--libcall"], ["--limit=1kB"], ["-a"]):
            with self.subTest(options):
                self.record("locks", *options)
                self.assert_locks()

    def test_filters_while_recording(self):
        self.plant()
        self.record("locks", "-F", "look_up")
        self.assertEqual([(row["object"], row["waker"]) for row in self.rows()],
                         [("store.index", "rebuild")])
        self.record("locks", "--trace=off", "-T", "look_up@trace_on")
        self.row(object="store.index", waker="rebuild")
        self.assertNotIn("want", [row["waiter"] for row in self.rows()])

    def assert_deadlock(self, *options):
        cycle, = self.json("waits", *options)["deadlocks"]
        self.assertCountEqual([(edge["object"], edge["waiter"]) for edge in cycle],
                              [("left", "take_both"), ("right", "take_both")])
        self.assertEqual([edge["holder_tid"] for edge in cycle],
                         [edge["tid"] for edge in reversed(cycle)])
        self.assertIn("Deadlock", self.out("waits", *options))
        self.assertIn("deadlock", self.tool("waits", "--format=csv", *options).stderr)

    def get_stuck(self, program):
        print(file=program.stdin, flush=True)
        self.assertEqual(program.stdout.readline(), "stuck\n")

    def test_a_deadlock_at_an_exit_a_kill_and_a_snapshot(self):
        self.plant()
        self.record("deadlock")
        self.assert_deadlock()
        for mode in ("--ring=10MB", "--summary"):
            recorder = self.start("record", "--waits", mode, "./app", "deadlock")
            self.assertEqual(recorder.stdout.readline(), "ready\n")
            self.get_stuck(recorder)
            self.tool("ctl", "snapshot")
            self.assert_deadlock("-d", max(self.dir.glob("ftrace.data.[0-9]")))
            recorder.send_signal(signal.SIGTERM)
            recorder.wait()
            self.assert_deadlock()

    def test_attached_before_a_deadlock_and_after(self):
        self.plant(*BUILDS[0])
        for attaches_first in (True, False):
            program = self.start_program("./app", "deadlock")
            self.assertEqual(program.stdout.readline(), "ready\n")
            if not attaches_first:
                self.get_stuck(program)
            recorder = self.start("record", "--waits", "-p", str(program.pid))
            self.assertIn("attached", recorder.stderr.readline())
            if attaches_first:
                self.get_stuck(program)
            recorder.send_signal(signal.SIGINT)
            self.assertNotIn("not quite", recorder.stderr.read())
            self.assert_deadlock()
            program.stdin.close()
            self.assertEqual(program.wait(), 0)


class Sampled(Case):
    def test_off_cpu_stacks_with_no_hooks(self):
        self.need_event("page-faults")
        for level in ("-O0", "-O2"):
            self.build("planted.c", level, "-fno-optimize-sibling-calls")
            run_ns = self.timed("record", "--sample", "--sched", "./app", "chain")
            paths = self.paths(weight="off-cpu")
            for path in ("main;chain;put;make_room;", "compactor;background_call;fetch;",
                         "main;chain;supply;usleep;"):
                self.assert_between(10 * NAP_NS, sum(ns for stack, ns in paths.items()
                                                     if stack.startswith(path)), run_ns)


class Invented(Waits):
    def test_a_chain_follows_only_the_time_that_was_waited(self):
        self.fake(""">put >wait 1000 w2:done:900:2:finish:100 < <
                     @2 >compact 50 w7:early:50 >sync 400 w7:a:300 700 w7:b:200 < 800 w0:m:100
                     2000 w7:late:1100 <""")
        first, second = self.json("slowest", "put")["slowest"][0]["chain"]
        self.assertEqual((first["object"], first["time_ns"], first["waker"]),
                         ("done", 900, "finish"))
        self.assertEqual((second["object"], second["time_ns"], second["count"]), ("a", 500, 2))
        self.assertIn("of a and 1 other file, in sync (2 times)", self.out("slowest", "put"))

    def test_cycles_against_a_search(self):
        for seed in range(60):
            rng = random.Random(seed)
            holders = {thread: rng.randint(1, 9) for thread in rng.sample(range(1, 10), 7)}
            self.fake(" ".join(f"@{thread} >f 10" + (f" w!0:m:5:{holders[thread]}:g"
                                                     if thread in holders else "")
                               for thread in range(1, 10)))
            cycles = set()
            for thread in holders:
                seen = [thread]
                while holders.get(seen[-1]) not in (None, *seen):
                    seen.append(holders[seen[-1]])
                if holders.get(seen[-1]) == thread:
                    cycles.add(frozenset(100 + it for it in seen))
            self.assertCountEqual([{edge["tid"] for edge in cycle}
                                   for cycle in self.json("waits")["deadlocks"]], cycles, seed)
            self.tool("slowest", "f")
