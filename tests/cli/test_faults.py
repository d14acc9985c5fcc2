"""What happens when the recorder, the disk, the file or the program fails."""

import os
import random
import resource
import shutil
import signal
import socket
import struct
import subprocess
import unittest

from support import BUILD, SANITIZED, TOOL, Case

VIEWS = (["replay", "-D", "1"], ["report"], ["dump", "--format=folded"], ["info"], ["graph"],
         ["gprof"], ["slowest", "main"])


class WhileRecording(Case):
    def setUp(self):
        super().setUp()
        self.build("waiter.c")

    def start_waiter(self, *args):
        recorder = self.start("record", "./app", *args)
        self.assertEqual(recorder.stdout.readline(), "ready\n")
        return recorder

    def assert_every_view_says_incomplete(self):
        for view in VIEWS:
            self.assertRegex(self.tool(*view).stderr, r"incomplete from \d+\.\d+ .?s on")
        self.assertIn("incomplete", self.json("report")["notes"][-1])

    def test_recorder_killed(self):
        recorder = self.start_waiter("1000000")
        self.wait_until(lambda: self.calls().get("leaf") == 1000000)
        recorder.kill()
        recorder.wait()
        self.assertEqual(recorder.communicate("\n")[0], "done 0\n")
        self.assertEqual(self.calls(), {"main": 1, "burst": 1, "leaf": 1000000})
        self.assert_every_view_says_incomplete()

    def test_recorder_stopped_for_a_while(self):
        recorder = self.start_waiter("1000000")
        recorder.send_signal(signal.SIGSTOP)
        with self.assertRaises(subprocess.TimeoutExpired):
            recorder.communicate("\n", timeout=0.3)
        recorder.send_signal(signal.SIGCONT)
        recorder.communicate()
        self.assertEqual(self.calls()["leaf"], 2000000)

    def assert_finished_but_incomplete(self, result, cause):
        self.assertEqual(result.stdout, "ready\ndone 0\n")
        self.assertIn(cause, result.stderr)
        # At least 100 kB were written, and a call takes well under 10 bytes.
        self.assert_between(10_000, self.calls()["leaf"], 9_999_999)
        self.assert_every_view_says_incomplete()

    def test_file_size_limit(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (200000, 200000))

        self.assert_finished_but_incomplete(
            self.tool("record", "./app", "5000000", preexec_fn=limit), "File too large")

    def record_on_a_disk(self, size, calls, *options):
        (self.dir / "disk").mkdir()
        mount = f"mount -t tmpfs -o size={size} none disk"
        if self.run_command("unshare", "-Urm", *mount.split(), status=None).returncode:
            self.skipTest("this system does not let a user mount a small file system")
        script = mount + f' && "$0" record -d disk/ftrace.data "$@" ./app {calls} && cp disk/* .'
        return self.run_command("unshare", "-Urm", "sh", "-c", script, TOOL, *options)

    def test_disk_full(self):
        self.assert_finished_but_incomplete(self.record_on_a_disk("100k", 5000000, "--limit=1GB"),
                                            "No space left")

    def test_the_default_limit_leaves_room_for_exact_counts(self):
        self.assertIn("went on as a summary", self.record_on_a_disk("1m", 15000000).stderr)
        self.assertEqual(self.calls()["leaf"], 30000000)

    def test_a_signal_leaves_a_complete_trace(self):
        for send, number in ((os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM),
                             (os.kill, signal.SIGHUP)):
            recorder = self.start_waiter("100000")
            send(recorder.pid, number)
            self.assertEqual(recorder.wait(), 128 + number)
            self.assertEqual(self.calls(), {"main": 1, "burst": 1, "leaf": 100000})
            self.assertEqual(self.json("info")["notes"], [])

    def test_a_signal_reaches_the_program_once(self):
        recorder = self.start_waiter("10", "survive")
        for send in (os.killpg, os.kill):
            send(recorder.pid, signal.SIGINT)
            self.assertEqual(recorder.stdout.readline(), "signal\n")
            os.kill(recorder.pid, signal.SIGTERM)  # Once this is through, so is any copy.
            self.assertEqual(recorder.stdout.readline(), "signal\n")
        self.assertEqual(recorder.communicate("\n")[0], "done 4\n")

    def test_scribbling_over_the_buffers(self):
        self.build("scribbler.c")
        for seed in range(12):
            with self.subTest(seed=seed):
                result = self.tool("record", "./app", seed)
                self.assertEqual(result.stdout, "scribbled: 1\n")
                self.assertIn("overwrote the tracer's buffers",
                              "".join(self.json("report")["notes"]))
                self.assertEqual(self.json("info")["exit_status"], 0)


class Joining(Case):
    """Only the recorder's descendants, and only with the password."""

    def test_an_outsider_is_refused_even_with_the_key(self):
        self.build("waiter.c")
        recorder = self.start("record", "sh", "-c", "echo $FTRACE_C_SESSION; ./app 5")
        key = recorder.stdout.readline().strip()
        stolen = {"FTRACE_C_SESSION": key, "LD_PRELOAD": str(BUILD / "libftrace-c.so")}
        self.assertEqual(self.run_command("./app", "700", env=stolen).stdout, "ready\ndone 0\n")
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as door:
            door.connect("\0" + key[:32])
            self.assertEqual(door.recv(100), b"")
        recorder.communicate("\n")
        self.assertEqual(self.calls()["leaf"], 10)

    def test_a_wrong_password_is_refused(self):
        self.build("waiter.c")
        self.tool("record", "bash", "-c", './app 5; key=$FTRACE_C_SESSION; '
                  'FTRACE_C_SESSION=${key:0:32}x${key:33} ./app 700')
        self.assertEqual(self.calls()["leaf"], 10)


class DamagedFiles(Case):
    def setUp(self):
        super().setUp()
        self.fake("0 >main " + " | ".join(
            " ".join(f"{1000 * part + i} >{name} <" for i in range(100))
            for part, name in enumerate("abc")) + " <")
        self.whole = (self.dir / "ftrace.data").read_bytes()

    def save(self, data):
        (self.dir / "ftrace.data").write_bytes(data)

    def test_cut_at_any_byte(self):
        shown = 0
        for size in range(16, len(self.whole)):
            self.save(self.whole[:size])
            report = self.json("report")
            self.assertIn("incomplete", report["notes"][-1], size)
            self.assertGreaterEqual(report["calls"], shown, size)
            shown = report["calls"]
        self.assertEqual(shown, 301)

    def test_any_damaged_byte_costs_one_chunk_and_is_reported(self):
        for at in random.Random(1).sample(range(16, len(self.whole)), 150):
            self.save(self.whole[:at] + bytes([self.whole[at] ^ 0x40]) + self.whole[at + 1:])
            report = self.json("report")
            self.assertGreaterEqual(report["calls"], 200, at)
            self.assertRegex(report["notes"][0], "damaged|incomplete", at)

    def test_every_view_warns_of_damage(self):
        at = self.whole.rindex(b"CHNK") - 3
        self.save(self.whole[:at] + b"???" + self.whole[at + 3:])
        for view in VIEWS:
            self.assertIn("the calls in 1 chunk are left out", self.tool(*view).stderr)
        self.assertEqual(self.calls(), {"main": 1, "a": 100, "b": 100})

    def test_files_that_are_not_traces(self):
        newer = self.whole[:12] + struct.pack("<I", 999) + self.whole[16:]
        for data, message in ((b"", "is empty"), (b"\x7fELF" * 9, "is not a trace"),
                              (self.whole[:9], "cut short"), (newer, "newer version")):
            self.save(data)
            for view in VIEWS:
                self.assertIn(message, self.refused(*view))
        self.assertIn("is a directory", self.refused("report", "-d", "."))
        self.assertIn("ftrace-c record", self.refused("report", "-d", "absent"))


class Surroundings(Case):
    SOURCE = "int getpid(void); void f(void) {} int main(void) { f(); return getpid() != -5; }"

    def test_the_users_own_preload_stays(self):
        self.build("int getpid(void) { return -5; }", "-shared", "-fPIC", "-pg", output="mine.so")
        self.build(self.SOURCE)
        self.tool("record", "sh", "-c", 'LD_PRELOAD="./mine.so $LD_PRELOAD" ./app')
        self.assertEqual(self.paths(), {"main": 1, "main;f": 1, "main;getpid": 1})
        self.build("int mine(void) { return 0; }", "-shared", "-fPIC", "-pg", output="mine.so")
        self.build("int mine(void) __attribute__((weak)); int main(void) { return mine(); }")
        self.tool("record", "./app", env={"LD_PRELOAD": "./mine.so",
                                          "ASAN_OPTIONS": "verify_asan_link_order=0"})
        self.assertEqual(self.paths(), {"main": 1, "main;mine": 1})

    def test_every_linker(self):
        for linker in ("bfd", "gold", "lld", "mold"):
            for flag in ("-pg", "-finstrument-functions"):
                with self.subTest(linker=linker, flag=flag):
                    if not shutil.which(f"ld.{linker}"):
                        self.skipTest(f"ld.{linker} is not installed")
                    flags = (flag, f"-fuse-ld={linker}")
                    self.build("void g(void) {}", *flags, "-shared", "-fPIC", output="libg.so")
                    self.build("void g(void); int main(void) { g(); }", *flags, "./libg.so")
                    self.tool("record", "./app")
                    self.assertEqual(self.paths(), {"main": 1, "main;g": 1})

    def test_libunwind_in_a_program_that_a_script_runs(self):
        self.build("void f() { throw 0; } int main() { try { f(); } catch (int) {} }", "-pg",
                   "-l:libunwind.so.8", cc="g++")
        self.tool("record", "sh", "-c", "./app")
        self.assertEqual(self.paths(), {"main": 1, "main;f": 1})

    def test_without_restartable_sequences(self):
        self.build("waiter.c")
        self.tool("record", "./app", "300000", env={"GLIBC_TUNABLES": "glibc.pthread.rseq=0"})
        self.assertEqual(self.calls()["leaf"], 600000)

    @unittest.skipIf(SANITIZED, "AddressSanitizer needs terabytes of address space")
    def test_the_recorder_itself_under_a_memory_limit(self):
        self.build("waiter.c")
        self.run_command("sh", "-c", 'ulimit -v 100000; "$0" record ./app 300000', TOOL)
        self.assertEqual(self.calls()["leaf"], 600000)

    @unittest.skipUnless(os.getuid() == 0, "every other test already runs without privileges")
    def test_as_an_ordinary_user(self):
        self.build("waiter.c")
        for name in ("ftrace-c", "libftrace-c.so"):
            shutil.copy(BUILD / name, self.dir)
        os.chown(self.dir, 65534, 65534)
        self.run_command("./ftrace-c", "record", "./app", "300000", user=65534, group=65534)
        self.assertEqual(self.calls()["leaf"], 600000)
