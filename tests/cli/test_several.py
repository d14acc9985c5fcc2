"""Many processes and machines: names for -d, standard output, and several traces at once."""

import os
import socket

from support import TOOL, Case

RANKS = """
    #include <mpi.h>
    void step(void) {}
    int main(int argc, char **argv) {
        int rank;
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        for (int i = 0; i < 10 + 20 * rank; i++)
            step();
        MPI_Barrier(MPI_COMM_WORLD);
        return MPI_Finalize();
    }
"""


class Naming(Case):
    def setUp(self):
        super().setUp()
        self.build('#include <stdio.h>\n#include <unistd.h>\n'
                   'int main(void) { printf("%d", getpid()); }')

    def test_pid_host_and_rank(self):
        pid = self.tool("record", "-d", "t.%h.%r.%p.%%p.%x", "./app",
                        env={"SLURM_PROCID": "4"}).stdout
        self.assertEqual(self.calls("-d", f"t.{socket.gethostname()}.4.{pid}.%p.%x"), {"main": 1})

    def test_through_a_pipe(self):
        for mode in ("", "--summary", "--ring=1MB"):
            result = self.run_command("sh", "-c", f'"$0" record {mode} -d - ./app | '
                                                  '"$0" dump -d - --format=folded --weight=calls',
                                      TOOL)
            self.assertEqual(result.stdout, "main 1\n")
            self.assertRegex(result.stderr, r"^\d+ftrace-c: 1 call, .* in standard output\n$")


class Adding(Case):
    def setUp(self):
        super().setUp()
        self.fake("%cycles 0 >main >a =0:5 10 < >b =0:7 30 < 40 <", "one.data")
        self.fake("%cycles 0 >main >c 5 < >b =0:100 65 < >b#2 66 < 70 <", "two.data")

    def test_figures_add_up_by_name(self):
        for names in (["-d", "one.data", "-d", "two.data"], ["one.data", "two.data"],
                      ["-d", "*.data"]):
            rows = self.json("report", *names)["functions"]
            self.assertEqual(
                sorted((row["function"], row["calls"], row["self_ns"],
                        row["cycles_self"]) for row in rows),
                [("a", 1, 10, 5), ("b", 1, 1, 0), ("b", 2, 80, 102), ("c", 1, 5, 0),
                 ("main", 2, 14, 0)])
        self.assertEqual(self.paths("one.data", "two.data", "-F", "c"), {"c": 1})
        self.assertIn("from 2 traces", self.out("flame", "one.data", "two.data", "-o", "-"))
        for view in (["graph", "main"], ["gprof"], ["flame"], ["html"], ["report", "--task"]):
            self.tool(*view, "one.data", "two.data")

    def test_by_trace(self):
        rows = self.json("report", "--by=trace", "one.data", "two.data", "-F", "^(main|a)$", "-D1")
        self.assertEqual([[row[key] for key in ("function", "trace", "calls", "total_ns")]
                          for row in rows["traces"]],
                         [["main", "one.data", 1, 40], ["main", "two.data", 1, 70],
                          ["a", "one.data", 1, 10], ["a", "two.data", 0, 0]])

    def test_what_cannot_be_added(self):
        self.assertIn("no common timeline", self.refused("replay", "one.data", "two.data"))
        self.fake("0 >main 1 <", "bare")
        self.assertIn("use diff", self.refused("report", "one.data", "bare"))
        os.truncate(self.dir / "two.data", (self.dir / "two.data").stat().st_size - 5)
        self.assertIn("two.data: the trace is incomplete",
                      self.tool("report", "-d", "*.data").stderr)

    def test_two_ranks_of_open_mpi(self):
        self.need("mpirun")
        self.build(RANKS, cc="mpicc")
        self.run_command("mpirun", "--allow-run-as-root", "--oversubscribe", "--mca", "btl",
                         "self,vader",
                         "-n", "2", TOOL, "record", "-d", "rank.%r", "./app")
        self.assertEqual(self.calls("-d", "rank.*"), {"main": 2, "step": 40})
        rows = self.json("report", "--by=trace", "-F", "step", "rank.0", "rank.1")["traces"]
        self.assertEqual([row["calls"] for row in rows], [10, 30])
