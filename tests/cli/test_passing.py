"""A value is shown only if the way in which it is passed is known."""

import re

from support import Case, only_on

FORTRAN = """
subroutine scale(n, w, k)
  integer :: n
  real(8) :: w
  integer, value :: k
  print *, n, w, k
end subroutine
program p
  interface
    subroutine scale(n, w, k)
      integer :: n
      real(8) :: w
      integer, value :: k
    end subroutine
  end interface
  call scale(200, 0.5d0, 7)
end program
"""
CONVENTIONS = """
    #define OTHER __attribute__((noinline, %s))
    volatile long sink;
    OTHER long one(long a) { return sink = a; }
    OTHER long mixed(long a, double x, long b) { return sink = a + 2 * x + b; }
    OTHER long six(long a, long b, long c, long d, long e, long f) {
        return sink = a + b + c + d + e + f;
    }
    int puts(const char *);
    OTHER void say(const char *text) { puts(text); }
    __attribute__((noinline)) long usual(long a, long b) { return sink = a + b; }
    int main(int n, char **argv) {
        one(n + 10), mixed(n + 20, n * 1.5, n + 22), six(n, n + 1, n + 2, n + 3, n + 4, n + 5);
        usual(n + 30, n + 31), say(*argv);
        return 0;
    }"""


class Passing(Case):
    def shown(self, *options):
        self.tool("record", *options, "./app")
        return self.out("replay", "-f", "none")

    def assert_true_or_unknown(self, text, function, *values):
        found = re.search(rf"\b{function}\((.*?)\)", text)[1].split(", ")
        self.assertEqual([value if it == "?" else it
                          for it, value in zip(found, values, strict=True)], list(values))

    def test_fortran(self):
        self.need("gfortran")
        (self.dir / "app.f90").write_text(FORTRAN)
        for flags in (["-O0"], ["-O2", "-fno-inline", "-fno-ipa-cp", "-fno-ipa-sra"]):
            with self.subTest(flags=flags):
                self.run_command("gfortran", "-g", "-pg", *flags, "app.f90", "-o", "app")
                self.assert_true_or_unknown(self.shown("-a"), "scale", "200", "0.5", "7")

    @only_on("x86_64", "Microsoft's convention")
    def test_other_conventions(self):
        for cc, attribute in (("gcc", "ms_abi"), ("clang", "ms_abi"), ("clang", "regcall")):
            for flags in (["-O0"], ["-O2"], *[["-O2", "-fno-var-tracking"]] * (cc == "gcc")):
                with self.subTest(cc=cc, attribute=attribute, flags=flags):
                    self.build(CONVENTIONS % attribute, "-g", "-pg", "-mfentry", *flags, cc=cc)
                    text = self.shown("-a").replace("__regcall3__", "")
                    self.assert_true_or_unknown(text, "one", "11")
                    self.assert_true_or_unknown(text, "mixed", "21", "1.5", "23")
                    self.assert_true_or_unknown(text, "six", *"123456")
                    self.assert_true_or_unknown(text, "say", '"./app"')
                    self.assertIn("usual(31, 32) = 63;", text)

    @only_on("x86_64", "gcc has decimal floats")
    def test_a_type_that_is_not_understood_does_not_shift_the_rest(self):
        self.build("void f(_Decimal64 d, int n) {} int main(void) { f(1.5dd, 7); }")
        self.assert_true_or_unknown(self.shown("-a"), "f", "1.5", "7")

    def test_an_argument_that_is_named_twice_shows_once(self):
        self.build("int add(int a, int b) { return a + b; } int main(void) { add(-1, 2); }")
        for first, second, line in (("a,b", "a/x", "add(0xffffffff, 2);"),
                                    ("a/x,b", "arg1", "add(0xffffffff, 2);"),
                                    ("arg1,arg2", "arg1/i32", "add(-1, 2);")):
            self.assertIn(line, self.shown("-A", f"^add@{first}", "-A", f"add@{second}"))

    def test_an_argument_that_is_not_there_is_unknown(self):
        self.build("void f(int a) {} int main(void) { f(1); }")
        self.assertIn("f(1, ?);", self.shown("-A", "f@arg1,arg2"))
