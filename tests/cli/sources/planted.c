// Waits with known causes. The first argument names a scene.
//
// A waker goes on only once its waiter is asleep in the kernel, so the outcome does not depend on
// the machine's speed.
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define OWN __attribute__((noinline)) static
#define UNTRACED __attribute__((no_instrument_function)) static
#define CHECK(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d\n", __LINE__), abort()))

enum { NAP_US = 30000 };

static struct {
    int size;
    struct {
        long spare;
        pthread_mutex_t lock;
    } shards[3];
    pthread_rwlock_t index;
} store;
static pthread_mutex_t left = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t right = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t bg_done = PTHREAD_COND_INITIALIZER;
static pthread_cond_t work = PTHREAD_COND_INITIALIZER;
static sem_t tokens;
static pthread_barrier_t start_line;
static _Atomic int word;
static _Atomic int stage;
static pthread_mutex_t *made;
static int ends[2];

UNTRACED char *read_proc(pid_t tid, const char *name, char *text, size_t size)
{
    snprintf(text, size, "/proc/%d/%s", tid, name);
    int fd = open(text, O_RDONLY);
    memset(text, 0, size);
    syscall(SYS_read, fd, text, size - 1);
    close(fd);
    return text;
}

// Only the runtime waits with a plain FUTEX_WAIT.
UNTRACED int awaits_recorder(pid_t tid)
{
    char text[256];
    char *at = read_proc(tid, "syscall", text, sizeof text);
    return strtol(at, &at, 0) == SYS_futex && strtoul(at, &at, 0) &&
           strtol(at, &at, 0) == FUTEX_WAIT;
}

// It makes no followed call.
UNTRACED void await_sleep(pid_t tid)
{
    for (int times = 0; times < 20;) {
        char text[256];
        times = strstr(read_proc(tid, "stat", text, sizeof text), ") S") && !awaits_recorder(tid)
                    ? times + 1
                    : 0;
        syscall(SYS_nanosleep, &(struct timespec){0, 1000000}, NULL);
    }
}

UNTRACED void await_stage(int wanted)
{
    while (stage < wanted)
        sched_yield();
}

UNTRACED pthread_t start(void *(*function)(void *))
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, function, NULL) == 0);
    return thread;
}

// ---- Locks

OWN void hold(pthread_mutex_t *lock)
{
    pthread_mutex_lock(lock);
    stage++;
    await_sleep(getpid());
    usleep(NAP_US);
    CHECK(pthread_mutex_unlock(lock) == 0);
}

OWN void want(pthread_mutex_t *lock, int at_stage)
{
    await_stage(at_stage);
    errno = EDOM;
    CHECK(pthread_mutex_lock(lock) == 0 && errno == EDOM);
    CHECK(pthread_mutex_unlock(lock) == 0);
    stage++;
}

OWN void rebuild(void)
{
    pthread_rwlock_wrlock(&store.index);
    stage++;
    await_sleep(getpid());
    CHECK(pthread_rwlock_unlock(&store.index) == 0);
}

OWN void look_up(void)
{
    await_stage(5);
    pthread_rwlock_rdlock(&store.index);
    CHECK(pthread_rwlock_unlock(&store.index) == 0);
}

OWN void *holder(void *unused)
{
    hold(&store.shards[2].lock);
    await_stage(2);
    hold(made);
    await_stage(4);
    rebuild();
    return unused;
}

OWN void *idler(void *unused)
{
    pthread_mutex_lock(&right);
    while (stage < 6)
        pthread_cond_wait(&work, &right);
    pthread_mutex_unlock(&right);
    return unused;
}

OWN void make_lock(void)
{
    made = malloc(sizeof *made);
    CHECK(pthread_mutex_init(made, NULL) == 0);
}

OWN void locks(void)
{
    make_lock();
    pthread_t threads[] = {start(idler), start(holder)};
    want(&store.shards[2].lock, 1);
    want(made, 3);
    look_up();
    for (int i = 0; i < 1000; i++)
        CHECK(pthread_mutex_lock(&left) == 0 && pthread_mutex_unlock(&left) == 0);
    pthread_mutex_lock(&right);
    stage++;
    pthread_cond_signal(&work);
    pthread_mutex_unlock(&right);
    CHECK(pthread_join(threads[0], NULL) == 0 && pthread_join(threads[1], NULL) == 0);
}

// ---- Signals of all kinds, and descriptors

#define WAKER(name, action)                                                                        \
    OWN void name(void)                                                                            \
    {                                                                                              \
        await_sleep(getpid());                                                                     \
        CHECK(action);                                                                             \
    }
#define WAITER(name, action)                                                                       \
    OWN void name(void)                                                                            \
    {                                                                                              \
        CHECK(action);                                                                             \
    }

static char byte;
static int counter;
static int epoll;
static int pair[2];
static int listener;
static int client;
static int accepted;
static struct sockaddr_in address = {.sin_family = AF_INET};

WAITER(take_token, sem_wait(&tokens) == 0)
WAKER(give_token, sem_post(&tokens) == 0)
WAITER(arrive_first, pthread_barrier_wait(&start_line) <= 0)
WAKER(arrive_last, pthread_barrier_wait(&start_line) <= 0)
WAITER(park, syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, NULL) == 0)
WAKER(unpark, syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1) == 1)
WAITER(read_pipe, read(ends[0], &byte, 1) == 1)
WAKER(write_pipe, write(ends[1], "x", 1) == 1)
WAITER(poll_pair, poll(&(struct pollfd){pair[0], POLLIN, 0}, 1, -1) == 1)
WAKER(send_pair, send(pair[1], "x", 1, 0) == 1)
WAITER(await_event, epoll_wait(epoll, &(struct epoll_event){0}, 1, -1) == 1)
WAKER(raise_event, eventfd_write(counter, 1) == 0)
WAITER(admit, (accepted = accept(listener, NULL, NULL)) >= 0)
WAKER(dial, connect(client, (struct sockaddr *)&address, sizeof address) == 0)
WAITER(receive, recv(accepted, &byte, 1, 0) == 1)
WAKER(request, write(client, "x", 1) == 1)

OWN void *waker(void *unused)
{
    give_token(), arrive_last(), unpark(), write_pipe(), send_pair(), raise_event(), dial();
    request();
    await_sleep(getpid());
    return unused;
}

OWN void kinds(void)
{
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    listener = socket(AF_INET, SOCK_STREAM, 0);
    client = socket(AF_INET, SOCK_STREAM, 0);
    counter = eventfd(0, 0);
    epoll = epoll_create1(0);
    CHECK(sem_init(&tokens, 0, 0) == 0 && pthread_barrier_init(&start_line, NULL, 2) == 0 &&
          pipe(ends) == 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0 &&
          epoll_ctl(epoll, EPOLL_CTL_ADD, counter, &(struct epoll_event){EPOLLIN, {.u64 = 77}}) ==
              0 &&
          bind(listener, (struct sockaddr *)&address, sizeof address) == 0 &&
          getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}) == 0 &&
          listen(listener, 1) == 0);
    printf("%d\n", ntohs(address.sin_port));
    pthread_t thread = start(waker);
    take_token(), arrive_first(), park(), read_pipe(), poll_pair(), await_event(), admit();
    receive();
    CHECK(pthread_join(thread, NULL) == 0);
}

OWN void save(const char *path, size_t size)
{
    static char block[4096];
    int fd = open(path, O_WRONLY | O_CREAT, 0600);
    CHECK(write(fd, block, size) == (ssize_t)size && fdatasync(fd) == 0);
    CHECK(read(fd, block, 1) == -1 && errno == EBADF);
    close(fd);
}

OWN void print(void)
{
    FILE *file = fdopen(fcntl(creat("printed", 0600), F_DUPFD, 123), "w"); // Of several digits.
    for (int i = 0; i < 10000; i++)
        CHECK(fwrite("0123456789", 10, 1, file) == 1);
    CHECK(fflush(file) == 0 && fclose(file) == 0);
}

OWN void files(void)
{
    save("first", 1000);
    save("=2<b>\n\033[2J", 300); // It has the same descriptor.
    print();
}

// ---- A chain, through another process

OWN void spin(void)
{
    struct timespec used;
    do
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    while (used.tv_nsec < 10000L * NAP_US && !used.tv_sec);
}

OWN void fetch(void)
{
    CHECK(read(ends[0], &byte, 1) == 1);
}

OWN void background_call(void)
{
    fetch();
    pthread_mutex_lock(&left);
    stage++;
    pthread_cond_signal(&bg_done);
    pthread_mutex_unlock(&left);
}

OWN void *compactor(void *unused)
{
    prctl(PR_SET_NAME, "compact");
    background_call();
    return unused;
}

OWN void make_room(void)
{
    pthread_mutex_lock(&left);
    while (!stage)
        pthread_cond_wait(&bg_done, &left);
    pthread_mutex_unlock(&left);
}

OWN void put(void)
{
    make_room();
    usleep(1);
}

OWN void supply(void)
{
    await_sleep(getppid());
    usleep(20 * NAP_US);
    CHECK(write(ends[1], "x", 1) == 1);
    await_sleep(getppid());
}

OWN void reap(void)
{
    CHECK(wait(NULL) > 0);
}

OWN void chain(void)
{
    CHECK(pipe(ends) == 0);
    if (fork() == 0) {
        supply();
        exit(0);
    }
    pthread_t thread = start(compactor);
    put();
    reap();
    pthread_join(thread, NULL);
}

OWN void *spinner(void *unused)
{
    pthread_mutex_lock(&left);
    stage++;
    spin();
    pthread_mutex_unlock(&left);
    return unused;
}

OWN void busy(void)
{
    pthread_t thread = start(spinner);
    want(&left, 1);
    pthread_join(thread, NULL);
}

// ---- Two candidates

WAKER(signal_first, pthread_cond_signal(&bg_done) == 0)
WAKER(signal_again, pthread_cond_signal(&bg_done) == 0)

// The waiter cannot return until both have signalled, and the second finds nobody to wake.
OWN void *signaller(void *unused)
{
    await_sleep(getpid());
    pthread_mutex_lock(&left);
    stage++;
    signal_first();
    signal_again();
    pthread_mutex_unlock(&left);
    return unused;
}

OWN void rivals(void)
{
    pthread_t thread = start(signaller);
    make_room();
    pthread_join(thread, NULL);
}

// ---- Waits that do not end as usual

OWN void take_both(pthread_mutex_t *first, pthread_mutex_t *second)
{
    pthread_mutex_lock(first);
    stage++;
    await_stage(2);
    stage++;
    pthread_mutex_lock(second);
    stage++;
}

static _Atomic pid_t tids[2];

OWN void *forward(void *unused)
{
    tids[0] = gettid();
    take_both(&left, &right);
    return unused;
}

OWN void *backward(void *unused)
{
    tids[1] = gettid();
    take_both(&right, &left);
    return unused;
}

// It deadlocks after one line of input, and exits after another.
OWN void deadlock(void)
{
    puts("ready");
    fflush(stdout);
    getchar();
    start(forward);
    start(backward);
    await_stage(4);
    await_sleep(tids[0]);
    await_sleep(tids[1]);
    puts("stuck");
    fflush(stdout);
    getchar();
}

static sigjmp_buf way_out;

OWN void leave(int number)
{
    siglongjmp(way_out, number);
}

OWN void unlock(void *lock)
{
    CHECK(pthread_mutex_unlock(lock) == 0);
    stage++;
}

OWN void *cancelled(void *unused)
{
    tids[0] = gettid();
    pthread_mutex_lock(&left);
    pthread_cleanup_push(unlock, &left);
    stage++;
    pthread_cond_wait(&work, &left);
    pthread_cleanup_pop(0);
    return unused;
}

OWN void give_up(void)
{
    struct timespec soon;
    clock_gettime(CLOCK_REALTIME, &soon);
    pthread_mutex_lock(&right);
    CHECK(pthread_mutex_timedlock(&right, &soon) == ETIMEDOUT);
}

OWN void *come_and_go(void *unused)
{
    tids[1] = gettid();
    stage++;
    return unused;
}

OWN void join_late(void)
{
    pthread_t thread = start(come_and_go);
    await_stage(3);
    while (tgkill(getpid(), tids[1], 0) == 0)
        sched_yield();
    CHECK(pthread_join(thread, NULL) == 0);
}

OWN void oddly(void)
{
    pthread_t thread = start(cancelled);
    await_stage(1);
    await_sleep(tids[0]);
    void *result;
    CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0);
    CHECK(result == PTHREAD_CANCELED && stage == 2);

    signal(SIGALRM, leave);
    if (!sigsetjmp(way_out, 1)) {
        ualarm(10 * NAP_US, 0);
        pause();
    }
    give_up();
    CHECK(read(0, (char *)(long)stage, 1) <= 0 && poll((struct pollfd *)(long)stage, 1, 0) == -1 &&
          errno == EFAULT);
    join_late();
}

// No followed call shows this one.
OWN void park_unseen(void)
{
    CHECK(syscall(SYS_read, ends[0], &byte, 1) == 1);
}

OWN void *unseen_waker(void *unused)
{
    write_pipe();
    return unused;
}

OWN void unseen(void)
{
    CHECK(pipe(ends) == 0);
    pthread_t thread = start(unseen_waker);
    park_unseen();
    pthread_join(thread, NULL);
}

int main(int count, char **words)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {{"locks", locks},       {"kinds", kinds},   {"files", files},
                  {"chain", chain},       {"busy", busy},     {"oddly", oddly},
                  {"deadlock", deadlock}, {"rivals", rivals}, {"unseen", unseen}};
    for (size_t i = 0; count > 1 && i < sizeof scenes / sizeof *scenes; i++)
        if (strcmp(words[1], scenes[i].name) == 0)
            scenes[i].play();
    return 0;
}
