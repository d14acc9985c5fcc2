"""Man pages and completion."""

import os
import re

from support import BUILD, ROOT, Case


class Helping(Case):
    def setUp(self):
        super().setUp()
        self.fake("0 >main >_ZN2ns5parseEv 1 < >print 2 < 3 <", "my.data")
        self.fake("0 >_ZN2ns1fIiEEvv 1 <", "two.data")
        self.env = {"PATH": f"{BUILD}:{os.environ['PATH']}", "HOME": os.devnull}

    def test_each_man_page_has_every_option_of_the_help(self):
        self.need("groff")
        names = re.findall(r"^## (\w+)$", (ROOT / "docs/commands.md").read_text(), re.M)
        self.assertIn("record", names)
        self.assertEqual(re.findall(r"^\w+", self.out("complete", "--", ""), re.M), names)
        for name in names:
            page = self.run_command("groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rHY=0",
                                    BUILD / f"cli/install/man1/ftrace-c-{name}.1")
            self.assertEqual(page.stderr, "")
            options = re.findall(r"^ +((?:-., )?--\S+)", self.out(name, "--help"), re.M)
            self.assertTrue(options or name == "complete", name)
            self.assertEqual([word for word in options if word not in page.stdout], [])

    def test_uftraces_script_command_is_not_run_as_a_program(self):
        self.assertIn("ftrace-c live script", self.refused("script"))

    def test_candidates(self):
        for words, expected in (
            (["rep"], ["replay", "report"]), (["report", "--by"], ["--by", "--by-arg"]),
            (["report", "--by=m"], ["--by=module"]),
            (["dump", "--format", "p"], ["perfetto", "pprof"]),
            (["ctl", "s"], ["snapshot", "stop", "status"]), (["record", "./app", "--s"], []),
            (["graph", "-d", "my.data", "ns"], ["ns::parse"]), (["graph", "ns"], []),
            (["report", "my.data", "-F", "n"], ["ns::parse"]),
            (["record", "-e", "cs,page-f"], ["cs,page-faults"]),
            (["stat", "--event=task-c"], ["--event=task-clock"]),
            (["report", "my.data", "-f", "+p9"], ["+p90", "+p99"]),
            (["tui", "my.data", "-s", "p5"], ["p50"]),
            (["replay", "my.data", "-f", "tid,el"], ["tid,elapsed"]),
            (["diff", "my.data", "my.data", "-s", "p5"], ["p50"]),
            *(([command, "my.data", "--weight", "c"], ["calls"])
              for command in ("flame", "html", "graph", "dump")),
            (["replay", "--data=my.data", "-F", ""], ["main", "ns::parse", "print"]),
        ):
            lines = self.out("complete", "--", *words).splitlines()
            self.assertEqual([line.split("\t")[0] for line in lines], expected)

    def test_tab_in_each_shell(self):
        self.need("tmux")
        scripts = ROOT / "cli/install"
        for shell, setup in (
            ("bash --norc", f". {scripts}/ftrace-c.bash"),
            ("zsh -f", f"fpath+={scripts}; autoload compinit; compinit -u"),
            ("fish --no-config", f"source {scripts}/ftrace-c.fish"),
        ):
            with self.subTest(shell=shell):
                name = shell.split()[0]
                self.need(name)

                def tmux(*words, status=0, socket=self.dir / name):
                    return self.run_command("tmux", "-S", socket, *words, env=self.env,
                                            status=status).stdout
                tmux("new-session", "-d", "-x", "200", shell)
                self.addCleanup(tmux, "kill-server", status=None)
                tmux("send-keys", f"{setup}; echo rea''dy", "Enter")
                self.wait_until(lambda: "ready" in tmux("capture-pane", "-p"))
                for typed, whole in (("ftrace-c repo", "report"), ("-d my.d", "my.data"),
                                     ("--by=mo", "--by=module"), ("-F ns::p", "-F ns::parse"),
                                     ("-d two.data -N ns::f\\<i", "-N ns::f\\<int\\>")):
                    tmux("send-keys", "--", typed, "Tab")
                    self.wait_until(lambda: whole in tmux("capture-pane", "-p"))
