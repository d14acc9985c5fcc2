// Uses ftrace.h. It is C and C++ at once.
#include <ftrace-c/ftrace.h>
#include <pthread.h>
#include <stdio.h>

void work(void)
{
}

void *worker(void *unused)
{
    for (int i = 0; i < 20000; i++)
        work();
    return unused;
}

void in_thread(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, worker, NULL);
    pthread_join(thread, NULL);
}

void forgetful(void)
{
    ftrace_span_begin("never ended");
    work();
}

void closer(void)
{
    work();
    ftrace_span_end("ended inside");
    work();
}

void spans(void)
{
    for (int i = 0; i < 2; i++) {
        char name[16];
        snprintf(name, sizeof name, "round %d", i);
        FTRACE_SPAN(name);
        work();
        ftrace_value("depth", -i);
    }
    ftrace_mark("half\n\033way");
    ftrace_value_real("load", 0.25);
    forgetful();
    ftrace_span_begin("ended inside");
    closer();
}

void pauses(void)
{
    ftrace_stop();
    in_thread();
    ftrace_start();
    in_thread();
    ftrace_stop();
    work();
}

int main(int argc, char **argv)
{
    (void)argv;
    if (argc > 1)
        pauses();
    else
        spans();
    puts("done");
    return 0;
}
