// A doubleword atomic never yields the torn value that libgcc may return from a failed swap.
// configs: v5-arm v5-thumb v6-thumb
#include "check.h"

#define FIRST 0x1111111122222222ull
#define SECOND 0x3333333344444444ull
#define TORN 0x1111111144444444ull

static uint64_t shared = FIRST;
static volatile int races;

/* Stands in for libgcc's function. In a race, another thread stores SECOND between the reads of the two words. */
uint64_t swap(volatile uint64_t *place, uint64_t expected, uint64_t new) __asm__("__sync_val_compare_and_swap_8");
uint64_t swap(volatile uint64_t *place, uint64_t expected, uint64_t new)
{
    if (races) {
        races--;
        *place = SECOND;
        return TORN;
    }
    uint64_t old = *place;
    if (old == expected)
        *place = new;
    return old;
}

static NOINLINE uint64_t exchange(uint64_t expected, uint64_t new, int succeeds)
{
    CHECK(__atomic_compare_exchange_n(&shared, &expected, new, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST) == succeeds);
    return expected;
}

int main(void)
{
    CHECK(__atomic_load_n(&shared, __ATOMIC_SEQ_CST) == FIRST);
    races = 1;
    CHECK(__atomic_load_n(&shared, __ATOMIC_SEQ_CST) == SECOND);
    CHECK(exchange(SECOND, FIRST, 1) == SECOND && exchange(SECOND, 5, 0) == FIRST);
    races = 1;
    CHECK(exchange(FIRST, 5, 0) == SECOND);
    /* The swap that follows a torn answer finds the expected value, and so must replace it. */
    CHECK(exchange(SECOND, FIRST, 1) == SECOND);
    races = 1;
    CHECK(exchange(SECOND, 0x500000006, 1) == SECOND && exchange(0, 0, 0) == 0x500000006);
}
