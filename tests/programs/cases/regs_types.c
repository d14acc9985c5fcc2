// Arguments and results in every class of register, on a site's first call and while rings fill.
// calls: wide=30000 extended=30000 complex_pair=30000 mixed=30000 varied=30000
#include <complex.h>
#include <stdarg.h>
#include <stdio.h>

#include "case.h"

struct both {
  long number;
  double real;
};

TRACED __int128 wide(__int128 a, __int128 b, __int128 c) { return a * b + c; }

TRACED long double complex extended(long double a) { return a / 3 + a * I; }

TRACED double complex complex_pair(double complex a, double complex b) { return a + b + a; }

TRACED struct both mixed(double a, double b, double c, double d, double e, double f, double g,
                         double h) {
  return (struct both){(long)(a + 2 * b + 3 * c), d + 2 * e + 3 * f + 4 * g + 5 * h};
}

TRACED double varied(int count, ...) {
  va_list list;
  va_start(list, count);
  double sum = 0;
  REPEAT(count) sum += va_arg(list, double);
  va_end(list);
  return sum;
}

int main(void) {
  __int128 big = 1;
  long double complex sum = 0;
  REPEAT(30000) {
    double x = (double)repeat_;
    big = wide(big >> 8, 251, (__int128)repeat_ << 70);
    struct both both = mixed(x, 1, 2, 3, 4, 5, 6, x);
    sum += extended(x) + complex_pair(x + I, 2 + x * I) + both.number + both.real;
    sum += varied(3, x, 0.5, x);
  }
  printf("%lx %lx %La %La\n", (long)(big >> 64), (long)big, creall(sum), cimagl(sum));
}
