// One function that is called from several lines, two of them inlined.
#include <unistd.h>

__attribute__((noinline)) void pause_for(unsigned microseconds)
{
    usleep(microseconds);
}

__attribute__((always_inline, no_instrument_function)) static inline void flush(void)
{
    pause_for(1); // in flush
}

__attribute__((noinline)) void serve(void)
{
    pause_for(1);     // short
    pause_for(20000); // long
    flush();          // inlined
}

int main(void)
{
    for (volatile int i = 0; i < 3; i++)
        serve(); // loop
    serve();     // last
    return 0;
}
