// The cost of a library call: N calls of a near-empty function of libc. Usage: imports N
#include <stdlib.h>

static volatile long sink;

int main(int argc, char **argv)
{
    long calls = argc > 1 ? atol(argv[1]) : 1000;
    for (long i = 0; i < calls; i++)
        sink += labs(i);
    return 0;
}
