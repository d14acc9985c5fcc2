// The program in the stored traces, which hold its line numbers. Usage: program BURSTS
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { LEAVES = 5, PAGES = 10, PAGE_BYTES = 4096, NAP_US = 2000, SPIN_NS = 20000000 };
enum { BURST_CALLS = 2000, BURST_PAUSE_US = 600000 };

enum color { RED, BLUE };

struct point {
    int x, y;
};

static volatile long sink;
static void *volatile block;

void leaf(void)
{
    sink++;
}

void branch(void)
{
    for (int i = 0; i < LEAVES; i++)
        leaf();
}

void *worker(void *unused)
{
    branch();
    return unused;
}

void tick(void)
{
    sink++;
}

// The pause lets the recorder catch up, which keeps the traces small.
void burst(void)
{
    for (int i = 0; i < BURST_CALLS; i++)
        tick();
    usleep(BURST_PAUSE_US);
}

double paint(const char *what, enum color color, double litres)
{
    sink += what[0] + (int)color;
    return 2 * litres;
}

struct point move(struct point from, int by)
{
    return (struct point){from.x + by, from.y - by};
}

unsigned mask(unsigned bits, char letter)
{
    sink += letter;
    return bits & 0xff;
}

void borrow(void)
{
    block = malloc(200);
    free(block);
}

void keep(void)
{
    block = malloc(1000);
}

void touch(volatile char *pages)
{
    for (int i = 0; i < PAGES; i++)
        pages[i * PAGE_BYTES] = 1;
}

void nap(void)
{
    usleep(NAP_US);
}

void spin(void)
{
    clock_t end = clock() + SPIN_NS / (1000000000 / CLOCKS_PER_SEC);
    while (clock() < end)
        for (int i = 0; i < 100000; i++)
            sink++;
}

int main(int argc, char **argv)
{
    for (long bursts = argc > 1 ? atol(argv[1]) : 0; bursts > 0; bursts--)
        burst();
    branch();
    branch();
    pthread_t thread;
    pthread_create(&thread, NULL, worker, NULL);
    pthread_join(thread, NULL);
    paint("wall", BLUE, 1.25);
    move((struct point){1, -2}, 10);
    mask(0xabcd, 'q');
    borrow();
    borrow();
    keep();
    touch(mmap(NULL, PAGES * PAGE_BYTES, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    nap();
    spin();
    return 3;
}
