"""Installing from a clone and from the package."""

import os
import shlex
import shutil

from support import BUILD, ROOT, Case

APP = """
    #include <ftrace-c/ftrace.h>
    void work(void) { ftrace_mark("mark"); }
    int main(void) { work(); }
"""
READER = """
    #include <ftrace-c/reader.h>
    #include <stdio.h>
    int main(void) {
        struct ftrace_trace *trace;
        struct ftrace_table *table;
        size_t count;
        if (ftrace_trace_open("ftrace.data", &trace) ||
            ftrace_table_open(trace, "report", NULL, &table) || ftrace_table_read(table, &count))
            return 1;
        puts(ftrace_table_text(table, ftrace_table_find(table, "function"), 0));
    }
"""


class Installing(Case):
    def assert_works(self, prefix):
        """Records with each part of the runtime, as a user without privileges."""
        os.chmod(self.dir, 0o777)
        user = {} if os.geteuid() else {"user": 65534, "group": 65534, "extra_groups": []}
        paths = {"PKG_CONFIG_PATH": f"{prefix}/share/pkgconfig", "LD_LIBRARY_PATH": f"{prefix}/lib"}
        flags = self.run_command("pkg-config", "--cflags", "ftrace-c", env=paths).stdout
        tool = prefix / "bin/ftrace-c"
        for hooks, *options in (["-pg"], ["-pg", "--heap"], ["-O0", "-P", "."]):
            self.build(APP, hooks, *shlex.split(flags))
            self.run_command(tool, "record", *options, "./app", **user)
            self.assertRegex(self.run_command(tool, "report", **user).stdout,
                             r"(?s)main.*work.*mark")

        flags = self.run_command("pkg-config", "--cflags", "--libs", "ftrace-c-reader", env=paths)
        self.build(READER, *shlex.split(flags.stdout), cc="g++", output="reader")
        self.assertEqual(self.run_command("./reader", env=paths).stdout, "main\n")
        (self.dir / "count.py").write_text(
            "import ftrace_c\ndef uftrace_end(): print(ftrace_c.open().info().calls)")
        self.assertEqual(self.run_command(tool, "script", "-S", "count.py").stdout, "3\n")
        self.assertTrue((prefix / "lib/python3/dist-packages/ftrace_c/py.typed").exists())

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
            add_executable(reader reader.c)
            target_link_libraries(reader ftrace-c::reader)
            add_custom_target(trace ALL ftrace-c::ftrace-c live $<TARGET_FILE:app>)""")
        (self.dir / "reader.c").write_text(READER)
        self.run_command("cmake", "-B", "user", f"-DCMAKE_PREFIX_PATH={prefix}")
        self.assertIn("mark();", self.run_command("cmake", "--build", "user").stdout)
        self.assertEqual(self.run_command("user/reader").stdout, "main\n")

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
