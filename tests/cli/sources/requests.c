// Values that lie behind pointers. requests_other.c has the definition of struct hidden.
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define OWN __attribute__((noinline, used))
// Or the compiler would leave out the stores that only the tracer reads.
#define READ_ALL(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

enum state { IDLE, BUSY, CLOSED = 3 };

struct slice {
    const char *data;
    int size;
};

struct command {
    const char *fullname;
    char tag[4];
    short costs[2][3];
    double weight;
};

struct client {
    char spare[70000];
    struct command *cmd;
    enum state state : 2;
    int level : 5;
    union {
        long id;
        void *handle;
    };
    struct slice key;
    char **argv;
    struct hidden *hidden;
};

struct hidden *make_hidden(void);

struct {
    long served;
    pthread_mutex_t lock;
    struct command table[2];
} server = {.served = 5, .table = {{"get", "g"}, {"set", "full", {{1, 2, 3}, {4, 5, 6}}, 0.5}}};
static volatile int sink;

OWN void call(struct client *c, int flags)
{
    READ_ALL(c);
    sink = flags;
    server.served++;
}

OWN void look(const struct command *command, pthread_mutex_t *lock)
{
    sink = command && lock;
}

OWN void put(const char *buf, int len, struct slice key)
{
    sink = len + *buf + key.size;
}

OWN long fill(char *buf, int *count, long a, long b, long c, long d, long e, long f,
              struct slice *out)
{
    READ_ALL(count);
    memcpy(buf, "abcdef", 7);
    *count = 42;
    *out = (struct slice){buf, 2};
    return a + b + c + d + e + f;
}

OWN void edge(const int *number, const char *text)
{
    sink = number && text;
}

static void edges(void)
{
    long page = sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int *last = (int *)(pages + page) - 1;
    memcpy(last, "AAAA", sizeof *last);
    mprotect(pages + page, page, PROT_NONE);
    edge(last, (char *)last);
    edge((int *)(pages + page - 2), NULL);
    munmap(pages, 2 * page);
    edge(last, "gone");
}

int main(void)
{
    struct client *c = calloc(1, sizeof *c);
    c->state = CLOSED;
    c->level = -3;
    c->id = 77;
    c->key = (struct slice){"keyboard", 3};
    c->argv = (char *[]){"first", strdup("second")};
    c->hidden = make_hidden();
    for (int i = 0; i < 2; i++)
        c->cmd = &server.table[i], call(c, i);
    c->cmd = NULL;
    call(c, 2);
    call((struct client *)0x7000, 3);
    call(NULL, 4);

    look(&server.table[1], &server.lock);
    put("buffer", 4, c->key);
    char buf[8] = "zzzzzzz";
    int count = 0;
    fill(buf, &count, 1, 1, 1, 1, 0, 0, &c->key);
    edges();
    free(c);
    close(open("/dev/null", O_RDONLY));
    return open("missing", O_RDONLY) != -1 || fopen("/dev/null/x", "r") || read(-1, buf, 1) != -1;
}
