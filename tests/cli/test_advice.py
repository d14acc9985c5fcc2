"""Advice names the true cause, and never what has just been tried."""

import http.server
import shutil
import threading

from support import PADDED, Case

TWICE = "int twice(int a) { return 2 * a; } int main(void) { return twice(4) != 8; }"


class DebugInformation(Case):
    def live(self, *options):
        return self.tool("live", "-a", "-f", "none", *options, "./app")

    def split_off(self, *options):
        self.run_command("objcopy", "--only-keep-debug", *options, "app", "app.dbg")
        self.run_command("objcopy", "-g", "--add-gnu-debuglink=app.dbg", "app")

    def test_zstd_sections_are_read(self):
        if "zstd" not in self.run_command("objcopy", "--help").stdout:
            self.skipTest("this objcopy cannot compress with zstd")
        self.build(TWICE)
        self.run_command("objcopy", "--compress-debug-sections=zstd", "app")
        self.assertIn("twice(4) = 8", self.live().stdout)
        self.assertIn("has names and source lines", self.out("check", "./app"))
        self.build(TWICE)
        self.split_off("--compress-debug-sections=zstd")
        self.assertIn("twice(4) = 8", self.live().stdout)

    def test_a_debug_file_is_found_or_named(self):
        self.build(TWICE)
        self.split_off()
        self.assertIn("twice(4) = 8", self.live().stdout)
        (self.dir / "debug").mkdir()
        (self.dir / "app.dbg").rename(self.dir / "debug/app.dbg")
        self.assertIn("twice(4) = 8", self.live("--debug-dir=debug").stdout)
        for text in (self.live().stderr, self.out("check", "./app")):
            self.assertIn("'app.dbg' is missing", text)
            self.assertNotIn(" -g", text)

    def test_another_builds_debug_file_is_not_used(self):
        self.build(TWICE)
        self.split_off()
        self.build(TWICE.replace("int a", "char a"), output="app.dbg")
        self.assertIn("from another build", self.live().stderr)

    def test_split_dwarf(self):
        self.need("dwp")
        self.build(TWICE, "-gdwarf-4", "-gsplit-dwarf", "-pg")
        self.assertIn("twice(4) = 8", self.live().stdout)
        self.run_command("dwp", "-e", "app")
        for path in self.dir.glob("*.dwo"):
            path.unlink()
        result = self.live()  # Only newer versions of elfutils read the package.
        self.assertRegex(result.stdout + result.stderr, r"twice\(4\) = 8|'app.dwp' has it")
        self.assertNotIn("with -g", result.stderr)
        (self.dir / "app.dwp").unlink()
        self.assertRegex(self.live().stderr, r"\.dwo' is missing")

    def test_nothing_is_downloaded(self):
        asked = []

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                asked.append(self.path)
                self.send_error(404)

        server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        url = f"http://127.0.0.1:{server.server_port}"
        env = {"DEBUGINFOD_URLS": url, "DEBUGINFOD_CACHE_PATH": str(self.dir / "cache")}
        self.build(TWICE)
        self.split_off()
        (self.dir / "app.dbg").unlink()
        for command in ("check ./app", "record -a ./app", "html -o app.html",
                        "record --count ./app", "annotate main"):
            self.tool(*command.split(), env=env)
        self.assertEqual(asked, [])
        self.assertEqual(self.tool("record", "printenv", "DEBUGINFOD_URLS", env=env).stdout,
                         url + "\n")


class Ways(Case):
    def test_check_offers_what_fits_the_file(self):
        for flags, ending in ((["-O2"], "with -P ., --libcall or --sample\n"),
                              (["-s"], "with -P ., --libcall or --sample\n"),
                              (["-s", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables"],
                               "with --libcall or --sample\n"),
                              (["-static"], "or use --sample\n")):
            self.build(TWICE, *flags)
            self.assertIn(ending, self.tool("check", "./app", status=1).stdout)

    def test_what_was_tried_is_not_offered(self):
        self.build(TWICE, "-O2")
        self.assertIn("with -P . or --sample\n", self.tool("record", "--libcall", "./app").stderr)
        self.build(TWICE, "-s")
        self.assertNotIn("--libcall", self.tool("record", "-P.", "--libcall", "./app").stderr)

    def test_a_stripped_program_that_exports_its_functions(self):
        self.build(TWICE + "void never(void) {}", "-s", "-rdynamic", PADDED)
        self.assertIn("-P .", self.tool("check", "./app", status=1).stdout)
        self.assertIn("none of the functions that -P found ran",
                      self.tool("record", "-P", "never", "./app").stderr)
        self.assertNotIn("warning", self.tool("record", "-P", "twice", "--count", "./app").stderr)

    def test_a_wrapper_around_a_system_program(self):
        (self.dir / "wrap").write_text(f"#!/bin/sh\nexec {shutil.which('true', path='/bin')}\n")
        (self.dir / "wrap").chmod(0o755)
        self.assertRegex(self.tool("record", "-P", ".", "./wrap").stderr,
                         r"passed over '.*/true'.* -P \.@true")

    def test_rust(self):
        self.need("rustc")
        (self.dir / "app.rs").write_text("#[inline(never)] fn twice(i: i32) -> i32 { i * 2 }"
                                         'fn main() { println!("{}", twice(21)); }')
        self.run_command("rustc", "app.rs")
        text = self.tool("check", "./app", status=1).stdout
        self.assertIn("-P .", text)
        self.assertNotIn("-pg", text)
        self.assertIn("rustc -g", self.tool("record", "-P", "^app::", "-a", "./app").stderr)
        self.run_command("rustc", "-g", "app.rs")
        self.assertNotIn("-g", self.tool("record", "-P", ".", "-a", "./app").stderr)


class Arguments(Case):
    def test_a_bad_parameter_is_said_once_before_the_program_runs(self):
        self.build('#include <stdio.h>\n void never(int size) {}'
                   'int main(void) { fputs("running\\n", stderr); }')
        message = "never has no parameter 'sise'; it has size\n"
        text = self.tool("record", "-A", "never@sise", "./app").stderr
        self.assertIn(message + "running\n", text)
        self.assertEqual(text.count(message), 1)
        self.assertIn(message, self.out("info"))

    def test_a_bad_parameter_in_a_library_that_is_loaded_later(self):
        self.build("void never(int size) {} void used(void) {}", "-g", "-pg", "-shared", "-fPIC",
                   output="libf.so")
        self.build('#include <dlfcn.h>\n int main(void) {'
                   '((void (*)(void))dlsym(dlopen("./libf.so", RTLD_NOW), "used"))(); }')
        self.assertIn("no parameter 'sise'",
                      self.tool("record", "-A", "never@sise", "./app").stderr)

    def test_reading_does_not_ask_for_what_was_given(self):
        self.build(TWICE, "-pg")
        self.tool("record", "-A", "twice@a,retval", "./app")
        self.assertNotIn("record it with", self.refused("report", "--by-arg=twice@a"))
        self.assertIn("twice{retval=", self.out("report", "--by-arg=twice@retval"))
