"""Source that is elsewhere, or nowhere."""

from support import Case

APP = """
#include <unistd.h>
int work(int n) { return n + 41; /* the marker */ }
int main(void) { return work(getpid()) < 0; }
"""


class Sources(Case):
    def test_a_tree_that_has_moved(self):
        self.build(APP, "-g", "-pg", f"-fdebug-prefix-map={self.dir}=/build/app")
        self.tool("record", "--count", "./app")
        for view in (["html", "-o-"], ["annotate", "work"]):
            result = self.tool(*view)
            self.assertNotIn("the marker", result.stdout)
            self.assertRegex(result.stderr, "/build/app/app.c cannot be read.*--source-map")
            for mappings in (["/build/app=."], [f"/build/app/={self.dir}/"],
                             ["/build=nowhere", "/build/app=.", "/build/app=nowhere"]):
                result = self.tool(*view, *(f"--source-map={it}" for it in mappings))
                self.assertIn("the marker", result.stdout, mappings)
                self.assertNotIn("source", result.stderr)
            self.assertNotIn("the marker", self.out(*view, "--source-map=/build/ap=."))
        self.assertIn("2 of 2 functions have no source", self.tool("html").stderr)
        self.assertIn("lacks '='", self.refused("html", "--source-map=src"))

    def test_advice_fits_the_cause(self):
        self.build(APP)
        self.tool("record", "--libcall", "./app")
        result = self.tool("html", "-o-")
        self.assertIn("1 of 3 functions have no source", result.stdout)
        self.assertNotIn("build with -g", result.stdout)
        self.assertEqual(result.stderr, "")
        self.build(APP, "-pg")
        self.tool("record", "./app")
        self.assertIn("build with -g", self.tool("html").stderr)
