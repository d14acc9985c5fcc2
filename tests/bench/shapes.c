// N calls, each with a call path of its own: one recursion, or a balanced tree.
// Usage: shapes deep|wide N
#include <stdlib.h>
#include <string.h>

static volatile long sink;

__attribute__((noinline)) void deep(long calls)
{
    if (calls > 1)
        deep(calls - 1);
    sink++;
}

void right(long calls);

__attribute__((noinline)) void left(long calls)
{
    if (calls > 1)
        left(calls / 2);
    if (calls > 2)
        right((calls - 1) / 2);
    sink++;
}

__attribute__((noinline)) void right(long calls)
{
    if (calls > 1)
        left(calls / 2);
    if (calls > 2)
        right((calls - 1) / 2);
    sink--;
}

int main(int argc, char **argv)
{
    if (argc == 3)
        (strcmp(argv[1], "deep") == 0 ? deep : left)(atol(argv[2]));
    return 0;
}
