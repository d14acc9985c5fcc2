"""Installing from a clone and from the package, man pages and completion."""

import os
import re
import shlex
import shutil

from support import BUILD, ROOT, Case

APP = """
    #include <ftrace-c/ftrace.h>
    void work(void) { ftrace_mark("mark"); }
    int main(void) { work(); }
"""


class Installing(Case):
    def assert_works(self, prefix):
        """Records with each part of the runtime, as a user without privileges."""
        os.chmod(self.dir, 0o777)
        user = {} if os.geteuid() else {"user": 65534, "group": 65534, "extra_groups": []}
        flags = self.run_command("pkg-config", "--cflags", "ftrace-c",
                                 env={"PKG_CONFIG_PATH": f"{prefix}/share/pkgconfig"}).stdout
        tool = prefix / "bin/ftrace-c"
        for hooks, *options in (["-pg"], ["-pg", "--heap"], ["-O0", "-P", "."]):
            self.build(APP, hooks, *shlex.split(flags))
            self.run_command(tool, "record", *options, "./app", **user)
            self.assertRegex(self.run_command(tool, "report", **user).stdout,
                             r"(?s)main.*work.*mark")

    def test_from_a_clone_to_a_prefix_that_then_moves(self):
        if not (ROOT / ".git").exists():
            self.skipTest("this is not a git repository")
        self.run_command("git", "-c", "safe.directory=*", "clone", "-q", ROOT.as_uri(), "clone")
        self.run_command("cmake", "-S", "clone", "-B", "clone/build", "-DCMAKE_BUILD_TYPE=None")
        self.run_command("cmake", "--build", "clone/build", "--parallel", "2")
        self.run_command("cmake", "--install", "clone/build", "--prefix", self.dir / "first")
        shutil.rmtree(self.dir / "clone")
        prefix = (self.dir / "first").rename(self.dir / "my tools")
        self.assert_works(prefix)
        (self.dir / "CMakeLists.txt").write_text("""
            cmake_minimum_required(VERSION 3.18)
            project(app C)
            find_package(ftrace-c 0.1 REQUIRED)
            add_executable(app app.c)
            target_link_libraries(app ftrace-c::api)
            add_custom_target(trace ALL ftrace-c::ftrace-c live $<TARGET_FILE:app>)""")
        self.run_command("cmake", "-B", "user", f"-DCMAKE_PREFIX_PATH={prefix}")
        self.assertIn("mark();", self.run_command("cmake", "--build", "user").stdout)

    def test_from_the_package(self):
        self.need("dpkg-shlibdeps")
        self.run_command("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", "out")
        package, = self.dir.glob("out/ftrace-c_*.deb")
        depends = self.run_command("dpkg-deb", "--field", package, "Depends").stdout
        for name in ("libc6 (>= 2.3", "libdw1", "libzstd1", "libzydis", "libgcc-s1"):
            self.assertIn(name, depends)
        self.run_command("dpkg-deb", "--extract", package, "root")
        self.assert_works(self.dir / "root/usr")
        tarball, = self.dir.glob("out/ftrace-c-*.tar.gz")
        self.assertIn("/bin/ftrace-c\n", self.run_command("tar", "tf", tarball).stdout)


class Helping(Case):
    def setUp(self):
        super().setUp()
        self.fake("0 >main >_ZN2ns5parseEv 1 < >print 2 < 3 <", "my.data")
        self.fake("0 >_ZN2ns1fIiEEvv 1 <", "two.data")
        self.env = {"PATH": f"{BUILD}:{os.environ['PATH']}", "HOME": os.devnull}

    def test_each_man_page_has_every_option_of_the_help(self):
        self.need("groff")
        for line in self.out("complete", "--", "").splitlines():
            name = line.split("\t")[0]
            page = self.run_command("groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rHY=0",
                                    BUILD / f"cli/install/man1/ftrace-c-{name}.1")
            self.assertEqual(page.stderr, "")
            options = re.findall(r"^ +((?:-., )?--\S+)", self.out(name, "--help"), re.M)
            self.assertEqual([word for word in options if word not in page.stdout], [])

    def test_uftraces_script_command_is_not_run_as_a_program(self):
        self.assertIn("dump --format=jsonl", self.refused("script"))

    def test_candidates(self):
        for words, expected in (
            (["rep"], ["replay", "report"]), (["report", "--by"], ["--by", "--by-arg"]),
            (["report", "--by=m"], ["--by=module"]),
            (["dump", "--format", "p"], ["perfetto", "pprof"]),
            (["ctl", "s"], ["snapshot", "stop", "status"]), (["record", "./app", "--s"], []),
            (["graph", "-d", "my.data", "ns"], ["ns::parse"]), (["graph", "ns"], []),
            (["report", "my.data", "-F", "n"], ["ns::parse"]),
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
