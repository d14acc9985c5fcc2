"""The terminal view, in tmux."""

import re
import shlex
import time

from support import HOSTILE, TIMEOUT_S, TOOL, Case

TRACE = ("0 >main 10 >load 20 >parse 30 < 40 >parse 140 >read 150 < 160 < 200 < "
         "300 >draw 310 >dot 311 < 900 < 1000 < @2 5 >work 6 >parse 8 < 50 <")


class Tui(Case):
    def tmux(self, *args, **options):
        return self.run_command("tmux", "-u", "-f", "/dev/null", "-S", "socket", *args,
                                env={"LC_ALL": "C.UTF-8"}, **options).stdout

    def open(self, *options, editor="false"):
        self.need("tmux")
        command = shlex.join(["env", "VISUAL=", f"EDITOR={editor}", TOOL, "tui", *options])
        self.addCleanup(self.tmux, "kill-server", status=None)
        self.tmux("new-session", "-d", "-x", "100", "-y", "20", "sh", "-c",
                  f"{command}; echo status $?; read line")
        self.see("[1 report]")

    def see(self, *wanted, keys=""):
        """Waits for a screen with these texts, and gives the names on its lines."""
        if keys:
            self.tmux("send-keys", *keys.split())
        deadline = time.monotonic() + TIMEOUT_S / 4
        while True:
            self.screen = self.tmux("capture-pane", "-p")
            words = " ".join(self.screen.split())
            if all(text in words for text in wanted) and "Reading..." not in words:
                return [re.sub(r"^( *[\d.]+(%| .?s)?(?= ))*", "", line).strip()
                        for line in self.screen.splitlines()[2:-1] if line]
            self.assertLess(time.monotonic(), deadline, f"no {wanted} in\n{self.screen}")
            time.sleep(0.02)

    def quit(self):
        self.see("status 0", keys="q")

    def test_report_sorts_and_searches(self):
        self.fake(TRACE)
        self.open()
        self.assertEqual(self.see("1.000 us 0.210 us 20.10% 1 main")[:3], ["main", "draw", "load"])
        self.assertEqual(self.see("by Self time", keys="s")[0], "draw")
        self.assertEqual(self.see("by Calls", keys="s")[0], "parse")
        self.see("q quit w.c", keys="/ o r Enter")
        self.see("did you mean 'parse'", keys="/ p r a s e Enter")
        self.see("its slowest call", keys="?")
        self.see("[1 report]", keys="x")
        self.quit()

    def test_replay_goes_to_a_time(self):
        self.fake(TRACE)
        self.open()
        self.see("[3 replay]", keys="3")
        self.see("q quit d.c:5 draw", keys="@ 2 5 0 n s Enter")
        self.see("q quit r.c:4 read", keys="@ 1 4 0 n s Enter")
        self.see("q quit m.c:1 main", keys="@ 1 s Enter")
        self.see("'soon'", keys="@ s o o n Enter")

    def test_another_thread_shows_the_same_moment(self):
        self.fake("0 >main 500 >stall 600 < 900 < @2 0 " + ">early < " * 50 + "450 >late 550 <")
        self.open()
        self.see("[3 replay]", keys="3")
        self.see("q quit s.c:2 stall", keys="/ s t a l l Enter")
        self.see("q quit l.c", keys="t")

    def test_it_says_when_it_drops_columns(self):
        self.fake("%faults %cycles %instructions % 0 >main 10 =0:1 =1:2 =2:3 <")
        self.open()
        self.see("more columns", "main")
        self.see("[2 graph]", "more columns", "main", keys="2")

    def test_it_follows_deep_calls_sideways(self):
        self.fake("0 " + "".join(f">f{i} " for i in range(150)) + ">deepest 10" + " <" * 151)
        self.open()
        self.see("[3 replay]", keys="3")
        self.see("deepest();", "(depth 1", keys="/ d e e p Enter")

    def test_elapsed_times_keep_their_microseconds(self):
        self.fake("0 >main 2000123000 >late 2000124000 < <")
        self.assertRegex(self.out("replay", "-f", "elapsed"), r"2\.000123.*late")
        self.open()
        self.see("2.000123", keys="3")

    def test_fields_and_order(self):
        self.fake(TRACE)
        self.open("-f", "self,max", "-s", "self")
        self.assertEqual(self.see("by Self time", "Max Function")[0], "draw")

    def test_a_table_fits_the_terminal(self):
        self.need("tmux")
        self.fake("%faults %cycles %instructions % 0 >main 10 =0:1 =1:2 =2:3 <")
        self.addCleanup(self.tmux, "kill-server", status=None)
        self.tmux("new-session", "-d", "-x", "100", "-y", "20", "sh", "-c",
                  f"{shlex.quote(TOOL)} report --no-pager; read line")
        self.see("The terminal has no room for")
        self.assertRegex(self.screen, r"^ +Total time.*Function\n.*\n.* main\n")

    def test_a_jump_from_a_wait_to_its_waker(self):
        self.build("planted.c", "-g", "-O0", "-pg")
        self.tool("record", "--waits", "./app", "chain")
        self.open()
        self.see("[3 replay]", keys="3")
        self.see("no wait with a known waker", keys="J")
        self.see("pthread_cond_wait(bg_done)", keys="/ c o n d _ w a i t Enter")
        self.see("Here it was signalled by thread compact", "background_call() {", keys="J")

    def test_a_coarse_clock(self):
        self.fake(":100 0 >main >f (1 < >f (2 100 < >f (3 < >f (4 600 < <")
        self.open()
        self.see("Self error", "q quit f.c", keys="/ f Enter")
        self.see("took 0.500 us; the median is <2 ticks", keys="w")
        self.assertEqual(re.findall(r"(?m)^ +([\d.]+) us +[\d.]+ us +(f.*\))", self.screen),
                         [("0.500", "f(4)")])
        self.see("q quit m.c", keys="Down")

    def test_graph_folds_and_finds_callers(self):
        self.fake(TRACE)
        self.open()
        self.assertEqual(self.see("[2 graph]", keys="2"),
                         ["- main", "- draw", "dot", "- load", "- parse", "read", "+ work"])
        self.assertEqual(self.see("+ main", keys="Enter"), ["+ main", "+ work"])
        self.see("- main", "- parse", keys="/ p a r s e Enter")
        self.assertEqual(self.see("callers of parse", "0.132 us 100.00% 3", keys="c"),
                         ["- parse", "- load", "main", "work"])
        self.see("[2 graph]", keys="Escape")
        self.quit()

    def test_graph_has_the_columns_that_the_trace_has(self):
        self.fake("%faults 0 >main >a 90 < >b =0:77 100 < <")
        self.open()
        self.see("by Total time", "0.010 us 10.00% 0.010 us 77 1 b", keys="2")
        self.assertEqual(self.see("by faults total", keys="s s"), ["- main", "b", "a"])

    def test_graph_of_counts_alone(self):
        self.fake("/1 ?>main:1 ?main>a:5")
        self.open()
        self.see("by Calls", "Calls Function 1 - main 5 a", keys="2")

    def test_replay_folds_and_finds_the_slowest_call(self):
        self.fake(TRACE)
        self.open()
        self.see("slowest call of parse took 0.120 us", "0.040 us parse() {",
                 keys="/ p a r s e Enter w")
        self.see("0.120 us 0.040 us parse() { ... }", keys="Enter")
        self.assertEqual(self.see("load() { ... }", "main() {", keys="Left Left g"),
                         ["main() {", "load() { ... }", "draw() {", "dot();", "} /* draw */",
                          "} /* main */"])
        self.see("read();", keys="*")
        self.assertEqual(self.see("thread2 (102)", keys="t"), ["work() {", "parse();",
                                                               "} /* work */"])
        self.quit()

    def test_replay_of_many_chunks_under_a_filter(self):
        def call(i):
            length = 90 if i == 77777 else 20 + i % 2 * 10
            return f"{100 * i} >f {100 * i + 1} >g {100 * i + 2} < {100 * i + length} <"
        self.fake("0 >main " + " ".join(map(call, range(100000))) + " 10000000 <")
        self.open("-t", "25ns")
        self.assertEqual(self.see("10.000 ms 10.000 ms } /* main */", keys="3 G"),
                         ["f();"] * 16 + ["} /* main */"])
        self.see("0.090 us 7.777 ms f();", keys="Up w")
        self.assertEqual(self.see("10.000 ms 0.000 us main() { ... }", keys="Left Left"),
                         ["main() { ... }"])
        self.quit()

    def test_resize(self):
        self.fake(TRACE)
        self.open()
        self.tmux("resize-window", "-x", "3", "-y", "2")
        self.tmux("send-keys", "3", "G", "NPage")
        self.tmux("resize-window", "-x", "70", "-y", "5")
        self.see("} /* main */", "q quit")
        self.assertEqual(self.see("main() {", keys="g"), ["main() {", "load() {"])
        self.quit()

    def test_editor_and_names(self):
        self.record_hostile()
        (self.dir / "edit").write_text('echo "$@" >edited')
        self.open(editor="sh edit")
        self.see(*HOSTILE.values())
        self.tmux("send-keys", "e")
        self.wait_until(lambda: (self.dir / "edited").exists())
        self.see("[3 replay]", *HOSTILE.values(), keys="3")
        self.assertRegex((self.dir / "edited").read_text(), r"^\+28 /.*/hostile.c\n")
        self.quit()

    def test_no_calls_and_no_terminal(self):
        self.fake(TRACE)
        self.open("-t", "1s")
        self.see("[3 replay]", "no calls", keys="w c e Enter 2 G 3 t")
        self.see("status 0", "all calls were filtered out", keys="q")
        self.assertIn("needs a terminal", self.refused("tui"))
