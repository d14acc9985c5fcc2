// The floor for a tracer: the CPU's counter read twice for each of N calls. Usage: ticks N
#include <cpu.h>
#include <stdlib.h>

static volatile uint64_t sink;

int main(int argc, char **argv)
{
    for (long left = argc > 1 ? atol(argv[1]) : 0; left > 0; left--) {
        sink = cpu_ticks();
        sink = cpu_ticks();
    }
    return 0;
}
