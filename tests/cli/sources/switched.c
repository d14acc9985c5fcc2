// Does one thing for each byte that it reads, and then echoes it. Two threads keep calling spin().
#include <ftrace-c/ftrace.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

static volatile int sink;

KEPT void leaf(void)
{
    sink++;
}

KEPT void mid(void)
{
    leaf();
    sink++;
    leaf();
    sink++;
}

KEPT void top(void)
{
    mid();
    sink++;
}

KEPT void spin(void)
{
    sink++;
}

static void *spinner(void *unused)
{
    for (;; usleep(100))
        spin();
    return unused;
}

int main(void)
{
    pthread_t thread;
    for (int i = 0; i < 2; i++)
        pthread_create(&thread, NULL, spinner, NULL);
    for (char c = 0; read(STDIN_FILENO, &c, 1) == 1;) {
        for (int i = 0; c == 'w' && i < 1000; i++)
            top();
        if (c == '+')
            ftrace_start();
        if (c == '-')
            ftrace_stop();
        if (c == 'd')
            prctl(PR_SET_DUMPABLE, 0);
        if (c == 'f' && fork() > 0) // The child goes on in its place.
            _exit(wait(NULL) < 0);
        if (write(STDOUT_FILENO, &c, 1) != 1)
            return 1;
    }
    return 0;
}
