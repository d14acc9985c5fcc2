// The small program of a manual's examples.
#include <unistd.h>

int c(int n)
{
    return getpid() % 1 + n;
}

int b(int n)
{
    return c(n) + 1;
}

int a(int n)
{
    return b(n) + b(n + 5) - 1;
}

void nap(void)
{
    usleep(200000);
}

int main(void)
{
    a(1);
    nap();
    return 0;
}
