"""The last line of `record` counts what is in the file, however little could be written."""

import re
import resource

from support import TOOL, Case

LIMIT_BYTES = 100000
CUT_RECORDER = "prlimit --pid $PPID --fsize=100"  # Less than it would start with.

# Makes so many calls, then so many threads. A third argument leaves time for an early saving.
SOURCE = """
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>
void leaf(void) {}
void *late(void *unused) { leaf(); return unused; }
int main(int argc, char **argv) {
    usleep(argc > 3 ? 700000 : 0);
    for (int i = atoi(argv[1]); i > 0; i--) leaf();
    for (int i = 0; i < atoi(argv[2]); i++) {
        pthread_t thread;
        pthread_create(&thread, 0, late, 0);
        pthread_join(thread, 0);
    }
    return 0;
}"""


class LastLine(Case):
    def setUp(self):
        super().setUp()
        self.build(SOURCE, "-pg", "-pthread")

    def record(self, *args, limit_bytes=resource.RLIM_INFINITY):
        """Holds the line against the file, and gives its counts."""
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (limit_bytes, limit_bytes))

        stderr = self.tool("record", *args, preexec_fn=limit).stderr
        is_cut = limit_bytes != resource.RLIM_INFINITY or CUT_RECORDER in args[-1]
        self.assertEqual("File too large" in stderr, is_cut, stderr)
        line = stderr.splitlines()[-1]
        said = {noun: int(count.replace(",", ""))
                for count, noun in re.findall(r"([\d,]+) (call|sample|thread)", line)}
        size_bytes = (self.dir / "ftrace.data").stat().st_size
        number, prefix = re.search(r"([\d.]+) ([kM]?)B in", line).groups()
        unit = {"": 1, "k": 1000, "M": 1000000}[prefix]
        self.assertAlmostEqual(float(number) * unit, size_bytes,
                               delta=unit / 10 ** len(number.partition(".")[2]) - 0.5)
        info = self.json("info") if size_bytes else {"calls": 0, "threads": []}
        self.assertEqual((said.get("call", 0), said["thread"]),
                         (info["calls"], len(info["threads"])), line)
        return said

    def test_a_ring_that_cannot_be_saved(self):
        for wait in ([], ["wait"]):
            said = self.record("--ring=8MB", "./app", "1000000", "9", *wait,
                               limit_bytes=LIMIT_BYTES)
            self.assertLess(said["call"], 1000000)

    def test_a_summary_that_stays_at_an_earlier_saving(self):
        said = self.record("--summary", "./app", "9", "10000", "wait", limit_bytes=LIMIT_BYTES)
        self.assertLess(said["thread"], 10000)

    def test_a_trace_that_is_cut(self):
        said = self.record("./app", "1000000", "9", limit_bytes=LIMIT_BYTES)
        self.assertLess(said["call"], 1000000)

    def test_counts_that_are_cut(self):
        self.need("prlimit")
        said = self.record("--count", "sh", "-c", f"{CUT_RECORDER}00; ./app 9 1000")
        self.assertLess(said["call"], 2000)

    def test_samples_that_are_cut(self):
        self.need_event("page-faults")
        self.need("prlimit")
        said = self.record("--sample", "sh", "-c", f"{CUT_RECORDER}; ./app 20000000 0")
        result = self.json("report")
        self.assertEqual(said["sample"], result.get("sampling", {}).get("samples", 0))

    def test_a_snapshot_is_not_the_trace(self):
        self.need("prlimit")
        said = self.record("--ring=8MB", "sh", "-c",
                           f"sleep 0.7; ./app 1000 0; '{TOOL}' ctl snapshot; {CUT_RECORDER}")
        self.assertEqual(self.calls("-d", "ftrace.data.1")["leaf"], 1000)
        self.assertLess(said["call"], 1000)

    def test_a_ring_that_dropped_calls(self):
        calls = 30_000_000  # Where the clock moves in even steps, a call takes about a bit.
        self.assertLess(self.record("--ring=1MB", "./app", str(calls), "9")["call"], calls)
