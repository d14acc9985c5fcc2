// Does one thing for each byte that it reads, and then echoes it. A second thread only waits.
#include <ftrace-c/ftrace.h>
#include <pthread.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

static volatile int sink;

KEPT void leaf(void)
{
    sink++;
}

KEPT void work(void)
{
    leaf();
    sink++;
}

KEPT void rest(void)
{
    pause();
    sink++;
}

KEPT void *idle(void *unused)
{
    rest();
    return unused;
}

KEPT int serve(void)
{
    char c = 0;
    while (read(STDIN_FILENO, &c, 1) == 1) {
        if (c == 'w')
            work();
        for (int i = 0; c == 'm' && i < 300000; i++)
            work();
        if (c == 's')
            ftrace_snapshot();
        if (write(STDOUT_FILENO, &c, 1) != 1 || c == 'r')
            return 1;
    }
    return 0;
}

KEPT int other(void)
{
    int goes_on = serve();
    sink++;
    return goes_on;
}

int main(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, idle, NULL);
    if (serve())
        other();
    return 7;
}
