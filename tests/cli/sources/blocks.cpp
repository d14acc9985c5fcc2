// Allocates in every way, and leaks known amounts.
#include <cstdlib>
#include <cstring>
#include <malloc.h>
#include <sys/mman.h>
#include <thread>

void *volatile kept[16];

extern "C" {

void tidy()
{
    for (int i = 0; i < 1000; i++) {
        kept[0] = malloc(100);
        free(kept[0]);
    }
    kept[0] = new char[50];
    delete[] static_cast<char *>(kept[0]);
}

void leaky()
{
    kept[1] = malloc(1000);
    kept[2] = calloc(20, 10);
    kept[3] = new long[4];
    kept[4] = strdup("seven!");
    kept[5] = aligned_alloc(64, 128);
}

void regrow()
{
    void *block = malloc(10);
    kept[6] = realloc(block, 5000);
    volatile size_t too_much = -4096;
    kept[7] = realloc(kept[6], too_much);
}

void hand_over()
{
    kept[8] = malloc(777);
}

void take_over()
{
    free(kept[8]);
}

void mappings()
{
    const size_t page = 4096;
    char *area = static_cast<char *>(
        mmap(nullptr, 10 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    munmap(area + 2 * page, 3 * page);
    munmap(mremap(area, 2 * page, 20 * page, MREMAP_MAYMOVE), 20 * page);
}
}

int main()
{
    tidy();
    leaky();
    regrow();
    std::thread(hand_over).join();
    take_over();
    mappings();
}
