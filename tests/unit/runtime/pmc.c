// The runtime's rdpmc protocol, on a simulated page and register.
#include <string.h>

#include "../../../runtime/counters/pmc.h"
#include "unit/unit.h"

static struct perf_event_mmap_page page;
static uint64_t registers[4];
static int register_reads;
static void (*interruption)(void); // Happens once, just before a register is read.

static uint64_t load(const bool *alive, const volatile void *word)
{
    uint64_t value = 0;
    if (*alive)
        memcpy(&value, (const void *)word, sizeof value);
    return value;
}

static uint64_t counter(const bool *alive, const volatile void *lock, uint64_t expected)
{
    (void)alive, (void)lock;
    register_reads++;
    if (interruption)
        TAKE(interruption)();
    return registers[(expected >> 32) - 1];
}

static void schedule(uint32_t index, int64_t offset, uint64_t value)
{
    page = (struct perf_event_mmap_page){.lock = page.lock + 2,
                                         .index = index + 1,
                                         .offset = offset,
                                         .cap_user_rdpmc = 1,
                                         .pmc_width = 48};
    page.time_shift = 31; // Its neighbour in the word.
    registers[index] = value;
    register_reads = 0;
}

static uint64_t count_if(bool running, bool alive)
{
    uint64_t count = 0;
    assert_int_equal(pmc_read((struct pmc_access){load, counter}, &alive, &page, &count), running);
    return count;
}

TEST(the_count_is_the_offset_plus_the_register)
{
    schedule(2, 1000, 234);
    assert_int_equal(count_if(true, true), 1234);
}

// The kernel starts a register below zero, so that it overflows after its period.
TEST(the_register_is_signed_and_may_wrap_around)
{
    schedule(0, 5000, (1ULL << 48) - 100);
    assert_int_equal(count_if(true, true), 4900);
    registers[0] = 7;
    assert_int_equal(count_if(true, true), 5007);
    registers[0] = 0xabcdULL << 48 | 7; // Bits above the width mean nothing.
    assert_int_equal(count_if(true, true), 5007);
}

static void move_to_another_register(void)
{
    schedule(3, 9000, 5);
    registers[1] = 77777777;
}

TEST(a_read_is_repeated_if_the_kernel_cuts_in)
{
    schedule(1, 1000, 10);
    interruption = move_to_another_register;
    assert_int_equal(count_if(true, true), 9005);
}

TEST(no_register_is_read_unless_the_event_is_on_the_cpu_and_may_be)
{
    schedule(0, 42, 10);
    page.index = 0;
    assert_int_equal(count_if(false, true), 42);
    page.index = 1;
    page.cap_user_rdpmc = 0;
    count_if(false, true);
    page.cap_user_rdpmc = 1;
    count_if(false, false); // In a forked child.
    assert_int_equal(register_reads, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_count_is_the_offset_plus_the_register),
        cmocka_unit_test(the_register_is_signed_and_may_wrap_around),
        cmocka_unit_test(a_read_is_repeated_if_the_kernel_cuts_in),
        cmocka_unit_test(no_register_is_read_unless_the_event_is_on_the_cpu_and_may_be),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
