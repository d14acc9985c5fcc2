// Usage: server THREADS [busy]
// Each line of input is a number of requests to handle, and gets a line back. With "busy", threads
// keep malloc, dlopen, fork, signals, vector registers and blocking calls busy meanwhile. Anything
// that it notices ends it with a message.
#include <dlfcn.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEPT __attribute__((noinline, used))
#define EXPECT(condition) ((condition) ? (void)0 : notice(#condition))

static int nothing; // An epoll set that stays empty.
static volatile long sink;
static volatile sig_atomic_t caught;

static void notice(const char *condition)
{
    printf("noticed: %s (%s)\n", condition, strerror(errno));
    _exit(1);
}

KEPT void parse(long number)
{
    sink += number;
}

KEPT void handle(long number)
{
    void *volatile block = malloc(100);
    parse(number);
    free(block);
    sink += getppid();
}

KEPT void *allocate(void *unused)
{
    for (size_t i = 0;; i++) {
        void *volatile block = malloc(i % 5000 + 2000);
        free(block);
        if (i % 64 == 0)
            usleep(200);
    }
    return unused;
}

KEPT void plug(void)
{
    void *library = dlopen("./plugin.so", RTLD_NOW);
    EXPECT(library);
    ((void (*)(void))dlsym(library, "plugged"))();
    dlclose(library);
}

KEPT void *load(void *unused)
{
    for (;; usleep(500)) {
        plug();
        EXPECT(!dlopen("./missing.so", RTLD_NOW));
        usleep(200);
        const char *message = dlerror();
        EXPECT(message && strstr(message, "missing"));
    }
    return unused;
}

KEPT void *breed(void *unused)
{
    for (int status = 0;; usleep(3000)) {
        pid_t child = fork();
        if (!child) {
            parse(0);
            _exit(7);
        }
        EXPECT(waitpid(child, &status, 0) == child && WEXITSTATUS(status) == 7);
    }
    return unused;
}

KEPT void catch (int number)
{
    caught += number > 0;
}

KEPT void *signal_itself(void *unused)
{
    signal(SIGUSR1, catch);
    for (int sent = 1;; sent++) {
        raise(SIGUSR1);
        EXPECT(caught == sent);
        if (sent % 16 == 0)
            usleep(200);
    }
    return unused;
}

KEPT double halve(double value)
{
    return value / 2;
}

KEPT void *calculate(void *unused)
{
    for (errno = EDOM;; usleep(200)) {
        double sum = 0;
        for (int i = 0; i < 500; i++)
            sum += halve(i);
        EXPECT(sum == 62375 && errno == EDOM);
    }
    return unused;
}

KEPT void *wait_for_nothing(void *unused)
{
    struct epoll_event event;
    for (;;)
        EXPECT(epoll_wait(nothing, &event, 1, unused ? 1 : -1) == 0);
    return unused;
}

KEPT void *work(void *count)
{
    for (long i = 0; i < (long)count; i++)
        handle(i);
    return NULL;
}

// "N", "thread N", "fork N", "exec" or "plug".
KEPT void obey(const char *line)
{
    void *count = (void *)strtol(line + strcspn(line, "0123456789"), NULL, 10);
    pthread_t thread;
    if (*line == 't') {
        pthread_create(&thread, NULL, work, count);
        pthread_join(thread, NULL);
    } else if (*line == 'f' && !fork()) {
        work(count);
        _exit(0);
    } else if (*line == 'p') {
        plug();
    } else if (*line == 'e') {
        EXPECT(system("echo 5 | ./app 0 >/dev/null") == 0);
    } else {
        *line == 'f' ? (void)wait(NULL) : (void)work(count);
    }
}

KEPT void serve(void)
{
    sigset_t mask;
    int fd = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    epoll_ctl(fd, EPOLL_CTL_ADD, 0, &event);
    puts("ready");
    for (char line[100] = "";; puts("done")) {
        errno = ERANGE;
        EXPECT(epoll_wait(fd, &event, 1, -1) == 1 || strcmp(line, "stop") == 0);
        EXPECT(errno == ERANGE || strcmp(line, "stop") == 0);
        EXPECT(!sigprocmask(SIG_BLOCK, NULL, &mask) && sigismember(&mask, SIGHUP) &&
               !sigismember(&mask, SIGTERM));
        ssize_t size = read(0, line, sizeof line - 1);
        if (size <= 0)
            return;
        line[size - 1] = 0;
        obey(line);
    }
}

int main(int argc, char **argv)
{
    void *(*const jobs[])(void *) = {allocate,      load,      breed,
                                     signal_itself, calculate, wait_for_nothing};
    pthread_t thread;
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, SIGHUP);
    sigaddset(&mask, SIGPROF); // A -pg build has a timer.
    sigprocmask(SIG_SETMASK, &mask, NULL);
    nothing = epoll_create1(0);
    setvbuf(stdout, NULL, _IONBF, 0);
    for (long i = strtol(argv[1], NULL, 10); i > 0; i--)
        pthread_create(&thread, NULL, wait_for_nothing, NULL);
    for (size_t i = 0; argc > 2 && i < sizeof jobs / sizeof *jobs; i++)
        pthread_create(&thread, NULL, jobs[i], argv);
    serve();
    _exit(0);
}
