// Functions that call each other in an order that looks random, and is the same in every run.
typedef void step(int depth);

step a, bb, ccc, ad, be, cfff;

static step *const steps[] = {a, bb, ccc, ad, be, cfff};
static unsigned long long seed = 1;
static volatile int sink;

#define RANDOM(limit) (((seed = seed * 6364136223846793005ULL + 1) >> 33) % (limit))

#define STEP(name)                                                                                 \
    __attribute__((noinline)) void name(int depth)                                                 \
    {                                                                                              \
        for (int count = depth < 6 ? (int)RANDOM(4) : 0; count > 0; count--)                       \
            steps[RANDOM(6)](depth + 1);                                                           \
        sink = __LINE__;                                                                           \
    }

STEP(a)
STEP(bb)
STEP(ccc)
STEP(ad)
STEP(be)
STEP(cfff)

int main(void)
{
    for (int i = 0; i < 30; i++)
        steps[i % 6](0);
    return 0;
}
