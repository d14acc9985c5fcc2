"""Binaries as distributions ship them: without symbols, which a debug file may give back."""

import http.server
import lzma
import re
import shutil
import threading
from functools import partial
from pathlib import Path

from support import Case

# At -O2, gcc gives `leaf` a .cold part that shares its red zone.
SOURCE = """
    #define KEPT __attribute__((noipa))
    KEPT static int leaf(int n) {
        volatile int kept[4] = {n, n, n, n};
        if (__builtin_expect(n == 3, 0)) {
        rare: __attribute__((cold, unused));
            kept[0] += kept[1] * kept[2] / (kept[3] - 2);
        }
        return kept[0] + kept[1] + kept[2] + kept[3];
    }
    KEPT static int branch(int n) { return leaf(n) + leaf(n + 1); }
    int main(void) {
        int sum = 0;
        for (int i = 0; i < 5; i++) sum += branch(i);
        return sum != 118;
    }"""
CALLS = {"main": 1, "branch": 5, "leaf": 10}


class Stripped(Case):
    def setUp(self):
        super().setUp()
        self.build(SOURCE, "-O2", "-g", "-Wl,--build-id")
        symbols = self.run_command("nm", "app").stdout
        self.names = {name: f"app+{int(address, 16):#x}"
                      for address, name in re.findall(r"(?m)^(\w+) [tT] (\w+)$", symbols)}
        self.id = re.search(r"Build ID: (\w+)", self.run_command("readelf", "-n", "app").stdout)[1]
        self.run_command("objcopy", "--only-keep-debug", "app", "hidden")
        self.run_command("objcopy", "--strip-all", "app")

    def calls(self, *args):
        """Without the start-up code, which has a frame table on some CPUs."""
        start_up = {form for name, offset in self.names.items()
                    if re.search("dummy|_tm_|dtors|weak_fn", name) for form in (name, offset)}
        return {name: n for name, n in super().calls(*args).items() if name not in start_up}

    def put_debug_file(self, path):
        (self.dir / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(self.dir / "hidden", self.dir / path)

    def test_patching_takes_what_the_frame_table_shows(self):
        self.tool("record", "-P", ".", "./app")
        self.assertEqual(self.calls(), {self.names[name]: n for name, n in CALLS.items()})
        self.tool("record", "-P", self.names["leaf"], "./app")
        self.assertEqual(self.calls(), {self.names["leaf"]: 10})
        self.tool("record", "-P", ".", "-U", self.names["leaf"], "./app")
        self.assertEqual(sorted(self.calls().values()), [1, 5])

    def test_names_are_added_when_reading(self):
        self.tool("record", "-P", ".", "./app")
        self.put_debug_file(f"by-id/.build-id/{self.id[:2]}/{self.id[2:]}.debug")
        self.put_debug_file("by-name/app.debug")
        for _ in ("with the program", "without it"):
            for directory in ("by-id", "by-name"):
                self.assertEqual(self.calls("--debug-dir", directory), CALLS)
            result = self.tool("report", "--debug-dir=by-id", "-F", "leaf", "--format=json")
            self.assertIn("app.c:3", result.stdout)
            self.assertEqual(result.stderr, "")
            (self.dir / "app").unlink(missing_ok=True)
        self.build(SOURCE, "-O1", "-g", output="by-name/app.debug")
        self.assertNotIn("leaf", self.calls("--debug-dir=by-name"))

    def test_debuginfod(self):
        if not any(Path("/usr/lib").glob("*/libdebuginfod.so.1")):
            self.skipTest("libdebuginfod is not installed")
        self.put_debug_file(f"served/buildid/{self.id}/debuginfo")
        handler = type("Quiet", (http.server.SimpleHTTPRequestHandler,),
                       {"log_message": lambda *_: None})
        server = http.server.HTTPServer(("127.0.0.1", 0),
                                        partial(handler, directory=self.dir / "served"))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)

        def env(cache):
            return {"DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}", "no_proxy": "*",
                    "DEBUGINFOD_CACHE_PATH": str(self.dir / cache)}

        self.tool("record", "--debuginfod", "-P", "leaf", "./app", env=env("first"))
        self.assertEqual(self.calls(), {"leaf": 10})
        self.tool("record", "-P", ".", "./app", env=env("second"))
        (self.dir / "app").unlink()
        self.assertIn("branch", self.tool("report", "--debuginfod", env=env("second")).stdout)
        result = self.tool("report", "--debuginfod", env={"DEBUGINFOD_URLS": ""}, status=2)
        self.assertIn("DEBUGINFOD_URLS", result.stderr)

    def test_a_system_library_that_is_passed_over_is_named_once(self):
        self.build("unsigned crc32(long, const char *, int);\n"
                   "int main(void) { return !crc32(0, \"a\", 1); }", "-O0", "-l:libz.so.1")
        said = self.tool("record", "-P", ".", "sh", "-c", "./app; ./app").stderr
        option, = re.findall(r"passed over the system's .*libz\.so.*add -P (\S+)", said)
        self.assertRegex(option, r"^\.@")
        self.assertNotIn("libz", self.tool("record", "-P", ".", "-P", ".@libz", "./app").stderr
                         .partition("passed over")[2])
        self.assertEqual(self.calls()["crc32"], 1)

    def test_xz(self):
        if b"liblzma" not in Path(shutil.which("xz") or "/dev/null").read_bytes():
            self.skipTest("XZ Utils is not installed")
        data = bytes(range(256)) * 400
        (self.dir / "data").write_bytes(data)
        self.tool("record", "-P", ".@liblzma", "-P", ".@xz", "xz", "-1", "data")
        self.assertEqual(lzma.decompress((self.dir / "data.xz").read_bytes()), data)
        self.assertGreater(sum(name.startswith("liblzma.so") for name in self.calls()), 20)
