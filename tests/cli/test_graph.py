"""graph."""

import model
from support import ROOT, Case

ALL = ("calls", "total_ns", "self_ns", "recursive_calls", "greatest_depth")
REACH = ("calls", "total_ns")


def by_path(nodes):
    paths = {None: ()}
    for node in nodes:
        paths[node["id"]] = (*paths[node["parent"]], node["function"])
    return {paths[node["id"]]: node for node in nodes}


class AgainstTheModel(Case):
    def assert_tree(self, nodes, expected, keys):
        actual = by_path(nodes)
        self.assertEqual({path: [node[key] for key in keys] for path, node in actual.items()},
                         {path: [node[key] for key in keys] for path, node in expected.items()})

    def test_whole_tree(self):
        for seed, script, options, threads in model.random_cases(80):
            with self.subTest(seed=seed):
                self.fake(script)
                collapse = seed % 4 > 0
                options += [] if collapse else ["--no-collapse"]
                tree = model.tree(model.every_call(threads), collapse)
                self.assert_tree(self.json("graph", *options)["nodes"], tree, ALL)
                ends = [(path[::-1], node["calls"], node["self_ns"]) for path, node in tree.items()]
                self.assert_tree(self.json("graph", "--callers", *options)["nodes"],
                                 model.by_way_of(ends), REACH)

    def test_one_function(self):
        for seed, script, options, threads in model.random_cases(60):
            if calls := model.outermost(threads, "bb"):
                with self.subTest(seed=seed):
                    self.fake(script)
                    graph = self.json("graph", "bb", *options)
                    self.assert_tree(graph["nodes"], model.tree(
                        model.descend([call for _, call in calls])), ALL)
                    ends = [(model.place((*path, "bb")), call.counts, call.total)
                            for path, call in calls]
                    self.assert_tree(graph["paths"], model.by_way_of(ends), REACH)
                    self.assert_tree(self.json("graph", "bb", "--callers", *options)["nodes"],
                                     model.by_way_of((path[::-1], *rest) for path, *rest in ends),
                                     REACH)


class Text(Case):
    def test_recursion_is_collapsed_and_the_hottest_come_first(self):
        self.fake("0 >main >init 10 < >a 20 >b 30 >a 50 >leaf 90 < < 95 < 100 < <")
        self.assertEqual(self.out("graph").splitlines(), [
            "  Total time  Total %   Self time  Self %  Calls  Function",
            "  ==========  =======  ==========  ======  =====  ====================",
            "    0.100 us  100.00%    0.000 us   0.00%      1  main",
            "    0.090 us   90.00%    0.035 us  35.00%      2  |-a (1 recursive, depth 2)",
            "    0.040 us   40.00%    0.040 us  40.00%      1  | |-leaf",
            "    0.015 us   15.00%    0.015 us  15.00%      1  | `-b",
            "    0.010 us   10.00%    0.010 us  10.00%      1  `-init",
        ])

    def fake_crumbs(self, count):
        self.fake("0 >main " + "".join(f">f{i} {i + 1} < " for i in range(count)) + ">big 9000 < <")

    def test_light_branches_are_summed_only_in_a_long_text(self):
        self.fake_crumbs(20)
        self.assertEqual(len(self.out("graph").splitlines()), 24)
        self.assertIn("(20 more, each under 2.5%)", self.out("graph", "--min-percent=2.5"))
        self.fake_crumbs(300)
        self.assertEqual(self.out("graph").splitlines()[-1].split(None, 7), [
            "0.300", "us", "3.33%", "0.300", "us", "3.33%", "300", "`-(300 more, each under 0.5%)"])
        self.assertEqual(len(self.out("graph", "--min-percent=0").splitlines()), 304)
        self.assertEqual(len(self.json("graph")["nodes"]), 302)
        nodes = self.json("graph", "--min-percent=1")["nodes"]
        self.assertEqual([node["summed_branches"] for node in nodes], [0, 0, 300])

    def test_an_unknown_function_is_an_error(self):
        self.fake(">parse <")
        self.assertIn("did you mean 'parse'", self.refused("graph", "prase"))

    def test_processes_and_threads(self):
        self.build("#include <pthread.h>\n#include <sys/wait.h>\n#include <unistd.h>\n"
                   "void *work(void *x) { return x; } int main(int argc, char **argv) {"
                   "if (argc > 1) return 0; pthread_t t; pthread_create(&t, 0, work, 0);"
                   'pthread_join(t, 0); if (!vfork()) execl(*argv, *argv, "child", NULL);'
                   "wait(NULL); }")
        self.tool("record", "./app")
        nodes = self.json("graph", "--task")["nodes"]
        self.assertEqual(sorted((node["depth"], node["name"], node["calls"]) for node in nodes), [
            (0, "./app", 3), (1, "./app child", 1), (1, "app", 1), (1, "app", 1), (2, "app", 1)])


class Sizes(Case):
    def record_shape(self, shape):
        self.run_command("gcc", "-O1", "-pg", ROOT / "tests/bench/shapes.c", "-o", "app")
        self.tool("record", "sh", "-c", f"ulimit -s 200000; ./app {shape} 1000000")

    def test_a_million_deep(self):
        self.record_shape("deep")
        node = self.json("graph")["nodes"][1]
        self.assertEqual((node["calls"], node["greatest_depth"]), (1000000, 1000000))
        self.assertIn("1+999999", self.out("gprof"))
        self.assertEqual(self.json("slowest", "deep")["recursive_calls"], 999999)
        self.assertIn("(depth 400) deep",
                      self.out("graph", "--no-collapse", "--weight=calls", "--min-percent=99"))
        self.assertIn("takes at most", self.refused("graph", "--no-collapse", "--callers"))

    def test_a_million_paths(self):
        self.record_shape("wide")
        self.assertEqual(sum(node["calls"] for node in self.json("graph")["nodes"]), 1000001)
        self.assertEqual(self.json("gprof")["cycles"][0]["calls"], 1)
        # By calls, as one stall makes any path heavy by time. Eight levels hold 0.5% a node.
        text = self.out("graph", "--no-collapse", "--weight=calls")
        self.assertEqual(text.count("left") + text.count("right"), 255)
        self.assertEqual(text.count("(2 more, each under 0.5%)"), 128)


class Weights(Case):
    def setUp(self):
        super().setUp()
        self.fake("%faults 0 >main >big 10 =0:90 < >nap 900 =0:100 < >nap 1000 < <")

    def shares(self, *options):
        nodes = by_path(self.json("graph", *options)["nodes"])
        return {" ".join(path): float(node["weight_percent"]) for path, node in nodes.items()}

    def test_shares_are_of_the_weight(self):
        self.assertEqual(self.shares("--weight=faults"),
                         {"main": 100, "main big": 90, "main nap": 10})
        self.assertEqual(self.shares("--weight=faults", "--callers"),
                         {"big": 90, "big main": 90, "nap": 10, "nap main": 10, "main": 0})
        self.assertEqual(self.shares("--weight=calls"),
                         {"main": 100, "main big": 25, "main nap": 50})
        self.assertEqual(self.shares("--weight=calls", "--callers"),
                         {"big": 25, "big main": 25, "nap": 50, "nap main": 50, "main": 25})

    def test_text_has_no_shares_of_time(self):
        for options in ([], ["--callers"]):
            text = self.out("graph", "--weight=faults", *options)
            self.assertIn("faults %", text)
            self.assertRegex(text, r"(?m)^[^%]* 90.00% [^%]*big$")
        nodes = self.json("graph", "--weight=faults")["nodes"]
        self.assertEqual([it["total_percent"] for it in nodes], [100, 1, 99])
