"""uftrace's command lines, beside the real thing."""

import os
import re
import shlex
import subprocess

from support import Case

COMMANDS = ("record", "live", "replay", "report", "graph", "info", "dump", "tui", "script")

# Each option of uftrace's, with a value if it takes one.
ACCEPTED = """
    --argument=a@arg1 --retval=a@retval --auto-args --patch=. --unpatch=c --event=linux:schedule
    --script=empty.py --nest-libcall --clock=mono --signal=SIGUSR1@finish --nop --force --filter=a
    --notrace=c --caller-filter=c --trigger=a@depth=1 --depth=2 --time-filter=1us --size-filter=10
    --loc-filter=abc.c --no-libcall --no-event --no-sched --no-sched-preempt --match=glob --disable
    --buffer=1M --kernel-buffer=1M --no-pltbind --max-stack=100 --num-thread=1 --libmcount-single
    --rt-prio=1 --srcline --output-fields=none --flat --column-view --column-offset=4 --task-newline
    --no-comment --libname --format=normal --no-args --hide=b --kernel-full --event-full --tid=TID
    --demangle=full --time-range=~1s --list-event --report --record --task --sort=total --avg-total
    --avg-self --diff=ftrace.data --diff-policy=full --sort-column=1 --chrome --flame-graph
    --graphviz --mermaid --debug --sample-time=1ms --color=no --no-pager --data=ftrace.data
    --debug-domain=filter --no-merge --verbose --agent --kernel-skip-out --opt-file=empty.py
"""
# What the refusal offers.
REFUSED = {
    "--kernel": "--sample", "--kernel-depth=2": "--sample", "--kernel-only": "--sample",
    "--host=example": "ssh", "--port=1": "ssh", "--run-cmd=true": "ssh",
    "--watch=cpu": "cpu-migrations", "--time": "stat", "--estimate-return": "entry_only",
    "--with-syms=.": "--debug-dir", "--libmcount-path=.": "beside ftrace-c", "--keep-pid": "-p",
    "--no-randomize-addr": "setarch", "--symbols": "nm", "--logfile=log": "2>FILE",
    "--format=html": "ftrace-c html", "--clock=boot": "CLOCK_MONOTONIC",
    "--trigger=a@read=proc/statm": "--heap", "--trigger=a@hide,if:arg1>1": "--where",
    "--script=a.lua": "Python",
}
NEEDS = {"--diff-policy": "--diff=ftrace.data", "--sort-column": "--diff=ftrace.data",
         "--sample-time": "--flame-graph", "--column-offset": "--column-view"}

# Both print the same, but for times and ids.
SAME_WHEN_READING = """
    replay
    replay --flat
    replay --libname --no-pager
    replay --column-view --column-offset=4
    replay -f none --no-merge --no-comment
    replay -F b
    replay -N b
    replay -H b
    replay -C c
    replay -D 2
    replay -t 100ms
    replay -t 100ms -T c@trace
    replay -T a@size=1000
    replay -F b@app -D 1
    replay -F b@ap
    replay -T b@app,depth=1
    replay -T b@filter -T c@notrace
    replay --match=glob -F [bc]
    report
    report --avg-total
    report -s call,func
    report -F nap --avg-self -s self_max
    report -f total-avg,self-max
"""
SAME_WHEN_LIVE = """
    app
    --force -F a app
    live -D 2 app
    live -T b@arg1,retval app
    live -A c@arg1/x -R b@retval app
    live -a -F a app
    live -t 100ms -T c@trace app
    live --max-stack=100 --no-pltbind app
"""

# uftrace's own text has a fault here, or it lacks what its manual says. So these are held to ours.
AS_OURS = [
    ("dump --format=flame-graph", "dump --format=folded"),
    ("replay --trace=off -T b@trace-on -T c@trace-off",
     "replay --disable -T b@trace_on -T c@trace_off"),
    ("replay --max-stack=2", "replay -D 2"),
    ("info --task", "graph --task"),
    ("live -T b@filter,if:arg1>3 app", "live --where b@arg1>3 ./app"),
    ("live -F b@arg1 app", "live -F b -A b@arg1 ./app"),
    ("live -T c@callsite app", "live --callsite ./app"),
    ("live -F .*@plt app", "live --libcall -F ^(getpid|usleep)$ ./app"),
]


def shape(text):
    text = re.sub(r"[ \d]{3}\.\d{3} [ mu]s", "TIME", text)
    return re.sub(r"\[ *\d+\]|\d+/|time \([\d:]+\)", "ID", text).strip("\n")


def lines_of(table):
    return [line.split() for line in table.strip().splitlines()]


class WithProgram(Case):
    def setUp(self):
        super().setUp()
        self.build("abc.c")
        (self.dir / "empty.py").touch()
        self.tool("record", "app")


class Options(WithProgram):
    def manual(self, command):
        """The long options in the manual's page for a command."""
        self.need("uftrace")
        page = f"/usr/share/man/man1/uftrace-{command}.1.gz"
        if not os.path.exists(page):
            self.skipTest("uftrace's manual is not installed")
        text = subprocess.check_output(["zcat", page], text=True).replace("\\", "")
        heads = re.findall(r"(?m)^\.TP\n(.*)", text)
        return {name for head in heads for name in re.findall(r"--[a-z][a-z-]+", head)}

    def test_the_tables_have_every_option(self):
        self.need("uftrace")
        listed = {word.split("=")[0] for word in [*ACCEPTED.split(), *REFUSED]}
        helped = re.findall(r"(?m)^ +(?:-\w,? +)?(--[\w-]+)",
                            self.run_command("uftrace", "--help").stdout)
        every = {name.lower() for name in helped}.union(*map(self.manual, COMMANDS))
        self.assertEqual(every - listed, {"--help", "--usage", "--version", "--pid"})

    def test_each_works_where_the_manual_has_it(self):
        self.build("int a(int n) { return n; } int main(void) { return a(0); }", output="quick")
        tid = str(self.json("report", "--task")["threads"][0]["tid"])
        for command in COMMANDS:
            names = self.manual(command) | {"--no-pager", "--srcline", "--verbose", "--color"}
            for word in ACCEPTED.replace("TID", tid).split():
                name = word.split("=")[0]
                if name not in names:
                    continue
                with self.subTest(command=command, option=word):
                    self.check(command, word, *NEEDS.get(name, "").split())

    def check(self, command, *words):
        if command == "tui":  # It gets as far as wanting a terminal.
            self.assertIn("terminal", self.refused(command, *words))
        elif command == "script":
            self.tool(command, "-S", "empty.py", *words, *["true"] * ("--record" in words))
        elif command in ("record", "live"):
            self.tool(command, "-d", "other.data", *words, "quick")
        else:
            self.tool(command, *words)

    def test_a_refusal_names_our_way(self):
        for word, advice in REFUSED.items():
            with self.subTest(word):
                message = self.refused("live", word, "app")
                self.assertIn(advice, message)
                self.assertNotIn("did you mean", message)
        self.assertIn("ssh", self.refused("recv"))

    def test_help_has_none_of_its_spellings(self):
        text = "".join(self.out(command, "--help") for command in COMMANDS)
        for word in ("--force", "--no-pltbind", "--max-stack", "--avg-self", "--num-thread",
                     "--kernel", "--no-event"):
            self.assertNotIn(word, text)


class Texts(WithProgram):
    def test_reading(self):
        self.need("uftrace")
        self.run_command("uftrace", "record", "--no-libcall", "--no-event", "app")
        for words in lines_of(SAME_WHEN_READING):
            with self.subTest(shlex.join(words)):
                theirs = shape(self.run_command("uftrace", *words).stdout)
                ours = shape(self.out(*words))
                if words[0] == "report":  # Times decide the order.
                    theirs, ours = (sorted(it.splitlines()) for it in (theirs, ours))
                self.assertEqual(ours, theirs)

    def test_live(self):
        self.need("uftrace")
        for words in lines_of(SAME_WHEN_LIVE):
            words[-1:-1] = ["--no-libcall", "--no-event"]
            with self.subTest(shlex.join(words)):
                self.assertEqual(shape(self.out(*words)),
                                 shape(self.run_command("uftrace", *words).stdout))

    def test_other_spellings(self):
        for theirs, ours in AS_OURS:
            with self.subTest(theirs):
                self.assertEqual(shape(self.out(*theirs.split())), shape(self.out(*ours.split())))

    def test_turning_on_and_off_when_reading(self):
        self.assertEqual(self.paths("--trace=off", "-T", "c@trace-on", "-T", "nap@trace-off"),
                         {"main;a;b": 1, "main;a;b;c": 2})

    def test_events_and_counters(self):
        self.need_event("page-faults")
        self.assertIn("/* blocked */", self.out("-F", "nap", "-E", "linux:schedule", "app"))
        self.assertRegex(self.out("-T", "nap@read=page-fault", "app"),
                         r"\} /\* a \*/\n.*nap\(\); /\* page-faults=\d+ \*/\n")

    def test_fields_and_order_of_a_graph(self):
        rows = self.out("graph", "-f", "self", "-s", "call").splitlines()
        self.assertEqual(rows[0].split(), ["Self", "time", "Calls", "Function"])
        self.assertEqual([row.split()[-1].lstrip("|`-") for row in rows[2:]],
                         ["main", "a", "b", "c", "nap"])

    def test_an_empty_result_names_our_way(self):
        self.assertIn("give it to -F too", self.tool("graph", "-D", "2", "b").stderr)
        self.assertIn("--libcall", self.tool("-F", "usleep", "app").stderr)

    def test_a_dump_with_no_format(self):
        self.assertRegex(self.out("dump", "-F", "nap"),
                         r"^\d+\.\d{9} +\d+: \[entry\] nap\(\w+\) depth: 0\n"
                         r"\d+\.\d{9} +\d+: \[exit \] nap\(\w+\) depth: 0\n$")

    def test_a_report_before_the_calls(self):
        self.assertRegex(self.out("--report", "app"), r"(?s)Total time.* 2  b\n.*main\(\) \{")

    def test_notes_are_on_standard_error(self):
        for view in ("report", "graph"):
            result = self.tool(view)
            self.assertNotIn("#", result.stdout)
            self.assertIn("# The tracer took", result.stderr)
