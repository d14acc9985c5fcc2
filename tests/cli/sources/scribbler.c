// Writes seeded garbage over the memory that it shares with the recorder, between calls.
// Usage: scribbler SEED
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void leaf(void)
{
}

static void scribble(unsigned long *words, size_t count, int style)
{
    for (size_t i = 0; i < count; i++) {
        unsigned long noise = (unsigned long)random() << 33 ^ (unsigned long)random();
        if (style == 0)
            words[i] = noise;
        else if (style == 1)
            words[i] = noise % 2 ? 0 : -1UL;
        else if (style == 2 && noise % 16 == 0)
            words[i] ^= 1UL << (random() % 64);
        else if (style == 3 && noise % 4 == 0)
            words[i] = noise % 7;
    }
}

int main(int argc, char **argv)
{
    int seed = argc > 1 ? atoi(argv[1]) : 0;
    srandom(seed);
    int hits = 0;
    for (int round = 0; round < 4; round++) {
        for (int i = 0; i < 20000; i++)
            leaf();
        FILE *maps = fopen("/proc/self/maps", "r");
        char line[512];
        for (char *start, *end; fgets(line, sizeof line, maps);) {
            if (strstr(line, "rw-s") && strstr(line, "memfd:ftrace-c") &&
                sscanf(line, "%p-%p", (void **)&start, (void **)&end) == 2) {
                scribble((unsigned long *)start, (end - start) / sizeof(long), seed % 4);
                hits++;
            }
        }
        fclose(maps);
    }
    printf("scribbled: %d\n", hits > 0);
    return 0;
}
