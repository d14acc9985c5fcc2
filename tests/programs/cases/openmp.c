// A pool of threads that outlives main, with tasks.
// flags: -fopenmp
// calls: item=40000 leaf=40100
// edge: item>leaf=40000
#include <stdio.h>

#include "case.h"

TRACED long leaf(long i) {
  WORK();
  return i % 7;
}

TRACED long item(long i) { return leaf(i) + 1; }

int main(void) {
  long sum = 0;
#pragma omp parallel for reduction(+ : sum) num_threads(4) schedule(dynamic, 100)
  for (long i = 0; i < 40000; i++) sum += item(i);
#pragma omp parallel num_threads(4)
#pragma omp single
  for (long i = 0; i < 100; i++) {
#pragma omp task
    leaf(i);
  }
  printf("%ld\n", sum);
}
