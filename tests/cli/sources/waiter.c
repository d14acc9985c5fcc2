// Makes calls, says "ready", waits for a line or a signal, makes as many again and says "done".
// With a second argument, it survives SIGINT and SIGTERM and counts them. Usage: waiter CALLS
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static volatile sig_atomic_t signals;

void leaf(void)
{
}

void count_signal(int number)
{
    (void)number;
    signals++;
    if (write(STDOUT_FILENO, "signal\n", 7) != 7) // The next signal may interrupt this handler.
        _exit(1);
}

void burst(long calls)
{
    while (calls-- > 0)
        leaf();
}

int main(int argc, char **argv)
{
    setbuf(stdout, NULL);
    if (argc > 2) {
        signal(SIGINT, count_signal);
        signal(SIGTERM, count_signal);
    }
    burst(atol(argv[1]));
    puts("ready");
    getchar();
    burst(atol(argv[1]));
    printf("done %d\n", signals);
    return 0;
}
