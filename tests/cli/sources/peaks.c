// A heap that rises to a known peak, falls, and ends with a known leak.
#include <stdlib.h>
#include <unistd.h>

static void *volatile blocks[100];
static void *volatile kept;

void early(void) // More bytes in all than any other, but none at the peak.
{
    for (int i = 0; i < 1000; i++) {
        blocks[0] = malloc(50000);
        free(blocks[0]);
    }
}

void table(void)
{
    for (int i = 0; i < 100; i++)
        blocks[i] = malloc(10000);
}

void buffer(void)
{
    kept = malloc(1000);
    kept = realloc(kept, 3000000);
}

void release(void)
{
    free(kept);
    for (int i = 10; i < 100; i++)
        free(blocks[i]);
}

void late(void)
{
    kept = calloc(7, 1000);
}

int main(void)
{
    void (*const steps[])(void) = {early, table, buffer, release, late};
    for (int i = 0; i < 5; i++) {
        steps[i]();
        usleep(20000);
    }
    return 0;
}
