"""record -p and its like, on a server that reports whatever it notices."""

import itertools
import json
import os
import re
import shutil
import signal
import subprocess
import unittest
from contextlib import suppress
from pathlib import Path

from support import BUILD, PADDED, SANITIZED, SLOWDOWN, TIMEOUT_S, TOOL, Case

NOBODY = 65534
ATTACHES = int(os.environ.get("FTRACE_ATTACHES", 60 // SLOWDOWN))
PATCH = ["-P", "."]


class Attaching(Case):
    def setUp(self):
        super().setUp()
        self.need_to_attach()

    def make(self, *flags):
        self.build("server.c", "-O2", "-g", *flags)
        self.build("volatile int n; void plugged(void) { n++; }", "-O2", *flags, "-shared", "-fPIC",
                   output="plugin.so")

    def serve(self, *args, before=(), **options):
        self.server = subprocess.Popen([*before, "./app", *(args or "0")], cwd=self.dir, text=True,
                                       stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options)
        self.addCleanup(self.server.__exit__, None, None, None)
        self.addCleanup(self.server.kill)
        self.assertEqual(self.server.stdout.readline(), "ready\n")
        self.pid = self.server.pid

    def ask(self, line):
        with suppress(BrokenPipeError):  # Then its last words tell why.
            os.write(self.server.stdin.fileno(), f"{line}\n".encode())
        self.assertEqual(self.server.stdout.readline(), "done\n")

    def attach(self, *options, command="record"):
        recorder = self.start(command, "-p", str(self.pid), *options)
        while "attached to" not in (line := recorder.stderr.readline()):
            self.assertRegex(line, "warning|stopped",
                             self.server.poll() is not None and self.server.stdout.read())
        return recorder

    def finish(self, recorder):
        recorder.send_signal(signal.SIGINT)
        said = recorder.communicate(timeout=TIMEOUT_S)[1]
        self.assertEqual(recorder.returncode, 0, said)
        self.assertNotIn("not quite", said)
        return said

    def record(self, *options, lines=(100,)):
        recorder = self.attach(*options)
        for line in lines:
            self.ask(line)
        return self.finish(recorder)

    def proc(self, name):
        return Path(f"/proc/{self.pid}/{name}")

    def state(self):
        """The code and tables of the program and of libc, and its descriptors."""
        found = {"descriptors": sorted(os.listdir(self.proc("fd")))}
        maps = self.proc("maps").read_text()
        with self.proc("mem").open("rb", buffering=0) as memory:
            for start, end in re.findall(r"(?m)^(\w+)-(\w+) r-.p .*/(?:app|libc\.so|ld-)", maps):
                memory.seek(int(start, 16))
                found[start] = hash(memory.read(int(end, 16) - int(start, 16)))
        return found

    def size(self):
        return int(re.search(r"VmSize:\s+(\d+)", self.proc("status").read_text())[1])


class Recording(Attaching):
    def test_every_kind_of_build_is_counted_and_left_as_it_was(self):
        for flags, options in ((["-pg"], []), (["-finstrument-functions"], []), ([], PATCH),
                               ([PADDED], PATCH), (["-no-pie", "-fno-pie"], [*PATCH, "--libcall"])):
            with self.subTest(flags=flags):
                self.make(*flags, "-Wl,-z,now")
                self.serve("2")
                before = self.state()
                for count in (100, 7):
                    self.assertNotIn("warning: recording", self.record(*options, lines=[count]))
                    self.assertEqual(self.paths()["main;serve;obey;work;handle;parse"], count)
                    self.assertIn("serve() { /* began earlier */", self.out("replay"))
                    self.assertEqual(self.state(), before)
                self.ask(1)

    def test_functions_that_are_not_patched_do_not_show_as_open(self):
        self.make()
        self.serve()
        self.record("-P", "^(serve|parse)$")
        self.assertEqual(self.paths(), {"serve;parse": 100})

    def test_new_threads_and_children(self):
        self.make("-pg")
        self.serve()
        self.record(lines=["thread 10", "fork 200", "exec 0"])
        self.assertEqual(self.calls()["handle"], 10 + 200 + 5)

    def test_a_thread_that_is_blocked_at_the_end_was_not_running(self):
        self.need_event("page-faults")
        self.make("-pg")
        self.serve()
        recorder = self.attach("--sched")
        self.ask(1)

        def blocked_ns():
            return sum(row["blocked_ns"] for row in self.json("report")["functions"])
        self.wait_until(lambda: blocked_ns() > 1e8)
        before_ns = blocked_ns()
        self.finish(recorder)
        self.assertGreater(blocked_ns(), before_ns)

    def test_a_programs_own_tracer_is_waited_for(self):
        self.build(r"""
            #include <sched.h>
            #include <sys/prctl.h>
            #include <sys/ptrace.h>
            #include <sys/wait.h>
            #include <unistd.h>
            static _Alignas(16) char stack[1 << 16], line[9];
            __attribute__((no_instrument_function)) static int trace(void *unused) {
                if (!ptrace(PTRACE_SEIZE, getppid(), 0, 0) && write(1, "done\n", 5) == 5)
                    usleep(200000);
                return 0;
            }
            void check(void) { waitpid(clone(trace, (&stack)[1], CLONE_VM, 0), 0, __WALL); }
            int main(void) {
                prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
                for (write(1, "ready\n", 6); read(0, line, sizeof line) > 0;) check();
            }""")
        self.serve()
        self.record()
        self.assertEqual(self.calls()["check"], 1)

    def test_options_and_modes(self):
        self.make("-pg")
        self.serve()
        self.record("--libcall", "-a")
        self.assertEqual(self.calls()["getppid"], 100)
        self.assertRegex(self.out("replay"), r"parse\((number=)?99\)|parse\(\?\)")
        self.record("--heap", "-e", "page-faults,task-clock", "--sched")
        row = next(row for row in self.json("report")["functions"] if row["label"] == "handle")
        self.assertEqual(row["alloc_self"], 100 * 100)
        self.assertGreater(row["task-clock_self"], 0)
        self.assertGreater(row["cpu_ns"], 0)
        for options in (["--count"], ["--profile"], ["--summary"], ["--ring=1M"], ["--adaptive"],
                        ["--clock=coarse"], ["-H", "parse"], ["-F", "work"], []):
            with self.subTest(options=options):
                self.record(*options)
                self.assertEqual(self.calls()["handle"], 100)
                self.assertEqual(self.calls().get("parse"), None if "-H" in options else 100)
        self.assertEqual(len(os.listdir(self.proc("fd"))), 5)

    def test_a_library_that_is_loaded_later(self):
        for flags, options in ((["-pg"], []), ([], PATCH)):
            self.make(*flags)
            self.serve()
            self.record(*options, lines=["plug"] * 5)
            self.assertEqual(self.calls()["plugged"], 5)
            self.ask("plug")

    def test_ways_to_end(self):
        self.make("-pg")
        self.serve()
        recorder = self.attach()
        self.tool("ctl", "stop")
        self.assertEqual(recorder.wait(TIMEOUT_S), 0)
        self.assert_between(.2e9, self.timed("record", "-p", self.pid, "--duration=.2"), 9e9)
        self.assertIn("still running", self.out("info"))
        recorder = self.attach()
        self.ask(3)
        self.server.stdin.close()
        self.assertEqual(recorder.wait(TIMEOUT_S), 0)
        self.assertEqual(self.calls()["handle"], 3)
        self.assertRegex(self.out("info"), "status: +unknown")

    def test_several_processes(self):
        self.make("-pg")
        self.serve()
        first = self.server
        self.serve()
        recorder = self.attach("-p", str(first.pid))
        self.assertIn("attached to", recorder.stderr.readline())
        self.ask(1)
        self.server = first
        self.ask(10)
        self.finish(recorder)
        self.assertEqual(self.calls()["handle"], 11)

    def test_other_commands(self):
        self.make("-pg")
        self.serve("0", "busy")
        brief = ["-p", self.pid, f"--duration={200 * SLOWDOWN}ms"]
        self.assertIn("halve()", self.tool("live", *brief, "-F", "halve").stdout)
        self.assertIn("halve", self.tool("top", "-p", self.pid, "-n", 1).stdout)
        self.tool("stat", *brief, "-j", "-o", "out", "-e", "task-clock")
        result = json.loads((self.dir / "out").read_text())
        self.assertGreater(result["counters"][0]["count"], 0)
        self.assertTrue(result["top_functions"]["task-clock"])
        self.ask(1)

    def test_sampling_and_stat_load_nothing(self):
        self.make()
        self.serve("0", "busy")
        self.tool("record", "-p", self.pid, "--sample=5000", f"--duration={300 * SLOWDOWN}ms")
        self.assertRegex(" ".join(self.paths(weight="self")), r"\bload;.*dlopen")
        self.assertRegex(self.tool("stat", "-p", self.pid, "--duration=.1").stderr,
                         r"[1-9][\d,]* +page-faults")
        self.assertNotIn("ftrace-c", self.proc("maps").read_text())

    def test_a_program_ends_its_recording_at_the_time_too(self):
        self.build("#include <unistd.h>\nvoid tick(void) { usleep(10000 * SLOWDOWN); }\n"
                   "int main(void) { for (int i = 0; i < 100; i++) tick(); return 3; }",
                   "-pg", f"-DSLOWDOWN={SLOWDOWN}")
        self.tool("record", f"--duration={500 * SLOWDOWN}ms", "./app", status=3)
        self.assert_between(1, self.calls()["tick"], 99)


class Unnoticed(Attaching):
    def test_again_and_again_while_it_is_busy(self):
        for flags, choices in ((["-pg"], [[], ["--heap"], ["--libcall"], ["--count"]]),
                               ([], [PATCH, [*PATCH, "-l"], [*PATCH, "-H", "halve"]])):
            self.make(*flags, "-Wl,-z,now")
            self.serve("2", "busy")
            for options in itertools.islice(itertools.cycle(choices), ATTACHES // 2):
                self.record(*options, lines=[10])
                self.assertEqual(self.calls()["handle"], 10, options)
            self.ask(1)
            self.server.kill()

    def test_it_does_not_grow(self):
        self.make()
        self.serve()
        sizes = []
        for _ in range(6):
            self.record(*PATCH, "--libcall", lines=[100000])
            sizes.append(self.size())
        self.assertEqual(sizes[1:], sizes[:-1])

    def test_a_sleep_goes_on_and_a_signal_ends_a_wait(self):
        self.build("""
            #include <signal.h>
            #include <stdio.h>
            #include <time.h>
            #include <unistd.h>
            void catch(int number) {}
            int main(void) {
                sigaction(SIGUSR1, &(struct sigaction){.sa_handler = catch}, 0);
                puts("ready"), fflush(stdout);
                pause();
                printf("%d\\n", nanosleep(&(struct timespec){1}, 0));
            }""", "-O2")
        self.serve()
        self.record(*PATCH, lines=[])
        self.assertIsNone(self.server.poll())
        self.server.send_signal(signal.SIGUSR1)
        self.tool("record", "-p", self.pid, *PATCH, "--duration=1ms")
        self.assertEqual(self.server.stdout.read(), "0\n")

    def test_a_stopped_process_stays_stopped(self):
        def is_stopped():
            return self.proc("stat").read_text().split()[2] == "T"

        def stop():
            self.ask("stop")
            self.server.send_signal(signal.SIGSTOP)
            self.wait_until(is_stopped)

        self.make("-Wl,-z,now")
        self.serve()
        before = self.state()
        stop()
        self.assertIn("stopped",
                      self.tool("record", "-p", self.pid, *PATCH, "--duration=.1").stderr)
        self.assertTrue(is_stopped())
        self.server.send_signal(signal.SIGCONT)
        recorder = self.attach(*PATCH)
        stop()
        self.finish(recorder)
        self.wait_until(is_stopped)
        self.assertEqual(self.state(), before)
        self.server.send_signal(signal.SIGCONT)
        self.ask(1)

    @unittest.skipIf(SANITIZED, "a sanitizer must be the first library")
    def test_the_recorder_is_killed_at_each_step(self):
        self.build("mortal.c", "-shared", "-fPIC", output="mortal.so")
        self.build("""
            #include <stdio.h>
            #include <unistd.h>
            __attribute__((noipa)) double handle(double x) { return x / 2; }
            int main(void) {
                puts("ready"), fflush(stdout);
                for (char byte; read(0, &byte, 1) == 1;)
                    if (byte == '\\n') puts(handle(byte) == 5 ? "done" : "wrong"), fflush(stdout);
            }""", "-O2", PADDED)
        for step in itertools.count(1, SLOWDOWN ** 2):
            self.serve()
            status = self.tool("record", "-p", self.pid, *PATCH, "--duration=1us", status=None,
                               env={"LD_PRELOAD": "./mortal.so", "STEP": str(step)}).returncode
            self.ask(1)
            if step % 4 == 0:
                self.record(*PATCH, lines=[1, 1])
                self.assertEqual(self.calls()["handle"], 2, step)
            self.server.communicate()
            self.assertEqual(self.server.returncode, 0, step)
            if status != -signal.SIGKILL:
                break
        self.assertEqual(status, 0)
        self.assertGreater(step, 100)


class Surroundings(Attaching):
    def need_root(self):
        if os.getuid():
            self.skipTest("it takes root")
        self.dir.chmod(0o777)

    def assert_refused(self, pattern, tool=(TOOL,), **options):
        maps = self.proc("maps").read_text()
        result = self.run_command(*tool, "record", "-p", self.pid, *PATCH, status=2, **options)
        self.assertRegex(result.stderr, pattern)
        result = self.run_command(*tool, "check", "-p", self.pid, status=1, **options)
        self.assertRegex(result.stdout, pattern)
        self.assertEqual(self.proc("maps").read_text(), maps)
        self.ask(1)

    def test_a_container_of_another_user_whose_program_is_gone(self):
        self.need_root()
        self.make("-pg")
        enter = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups",
                 "unshare", "-Urmnpf", "--kill-child", "--mount-proc"]
        if self.run_command(*enter, "true", status=None).returncode:
            self.skipTest("a user may not make namespaces here")
        hide = f'mount -t tmpfs none {BUILD} 2>/dev/null; exec "$@"'
        self.serve(before=[*enter, "sh", "-c", hide, "sh"])
        self.pid = int(self.proc(f"task/{self.pid}/children").read_text())
        (self.dir / "app").unlink()
        self.assertNotIn("warning", self.record("--sched", lines=["thread 10", "fork 5"]))
        self.assertEqual(self.calls()["handle"], 15)

    def test_a_plain_user(self):
        self.need_root()
        self.make()
        for name in ("ftrace-c", "libftrace-c.so", "libftrace-c-audit.so"):
            shutil.copy(BUILD / name, self.dir)
        shutil.copytree(BUILD / "whole", self.dir / "whole")
        self.serve()
        self.assert_refused("another user's.*as root", ["./ftrace-c"], user=NOBODY)
        self.serve("0", "busy", user=NOBODY)
        self.run_command("./ftrace-c", "record", "-p", self.pid, *PATCH,
                         f"--duration={100 * SLOWDOWN}ms", user=NOBODY)
        self.assertGreater(self.calls()["halve"], 0)

    def test_what_is_refused(self):
        self.build("server.c", "-O2", "-static")
        self.serve()
        self.assert_refused("statically linked.*--sample")
        self.make()
        self.serve()
        self.assertIn("can be attached to", self.out("check", "-p", self.pid))
        recorder = self.attach(*PATCH, "-d", "other")
        self.assert_refused("under way")
        self.finish(recorder)
        self.assertIn("no process", self.refused("record", "-p", 2 ** 31 - 1))
        self.assertIn("no process id", self.refused("record", "-p", "redis"))
        self.assertIn("--duration", self.refused("record", "-p", self.pid, "sleep", "1"))

    def test_a_debugger(self):
        self.make()
        self.build("#include <sys/ptrace.h>\n#include <stdlib.h>\n#include <unistd.h>\n"
                   "int main(int n, char **a) { ptrace(PTRACE_SEIZE, atoi(a[1]), 0, 0); pause(); }",
                   "-O2", output="debugger")
        self.serve()
        with subprocess.Popen([self.dir / "debugger", str(self.pid)]) as debugger:
            try:
                line = f"TracerPid:\t{debugger.pid}"
                self.wait_until(lambda: line in self.proc("status").read_text())
                self.assert_refused(f"process {debugger.pid} is debugging")
            finally:
                debugger.kill()

    def test_a_filter_that_it_takes_while_attached(self):
        self.build("""
            #include <linux/filter.h>
            #include <linux/seccomp.h>
            #include <sys/prctl.h>
            #include <sys/syscall.h>
            #include <unistd.h>
            void answer(void) { write(1, "done\\n", 5); }
            int main(void) {
                struct sock_filter code[] = {
                    BPF_STMT(BPF_LD | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_munmap, 0, 1),
                    BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
                    BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
                write(1, "ready\\n", 6);
                for (char line[8]; read(0, line, sizeof line) > 0; answer()) {
                    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
                    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, code});
                }
            }""")
        self.serve()
        recorder = self.attach()
        self.ask(1)
        recorder.send_signal(signal.SIGINT)
        self.assertIn("its hooks stay", recorder.communicate(timeout=TIMEOUT_S)[1])
        self.ask(1)
        self.assertEqual(self.calls()["answer"], 1)

    def test_seccomp(self):
        self.need_root()
        if "Seccomp:\t0" not in Path("/proc/self/status").read_text():
            self.skipTest("filters cannot be read from inside a sandbox")
        self.make()
        for name in ("socketpair", "gettid"):
            self.build("""
                #include <linux/filter.h>
                #include <linux/seccomp.h>
                #include <sys/prctl.h>
                #include <sys/syscall.h>
                #include <unistd.h>
                int main(int argc, char **argv) {
                    struct sock_filter code[] = {
                        BPF_STMT(BPF_LD | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, FATAL, 0, 1),
                        BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
                        BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
                    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, code});
                    execv(argv[1], argv + 1);
                }""", f"-DFATAL=SYS_{name}", output="jail")
            self.serve(before=["./jail"])
            if name == "socketpair":
                self.assert_refused("seccomp filter forbids.*--sample")
        self.record(*PATCH)
        self.assertEqual(self.calls()["handle"], 100)


class Redis(Attaching):
    def cli(self, *words):
        return self.run_command("redis-cli", "-s", "socket", *words, status=None).stdout

    def test_our_counts_are_its_own(self):
        self.need("redis-server")
        self.server = server = subprocess.Popen(
            ["redis-server", "--port", "0", "--unixsocket", "socket", "--save", ""], cwd=self.dir,
            stdout=subprocess.DEVNULL)
        self.addCleanup(server.wait)
        self.addCleanup(server.kill)
        self.pid = server.pid
        self.wait_until(lambda: "PONG" in self.cli("ping"))
        recorder = self.attach(*PATCH, "--count")
        self.run_command("redis-benchmark", "-s", "socket", "-n", 5000, "-t", "set,get,incr", "-q")
        self.finish(recorder)
        theirs = dict(re.findall(r"cmdstat_(set|get|incr):calls=(\d+)",
                                 self.cli("info", "commandstats")))
        ours = self.calls()
        self.assertEqual({name: str(ours[f"{name}Command"]) for name in ("set", "get", "incr")},
                         theirs)
