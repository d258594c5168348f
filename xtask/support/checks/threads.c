// Racing threads lose no update, at any width, and see what was published before a release.
// configs: linux
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "check.h"

enum { THREADS = 4, ROUNDS = 20000, ALL = THREADS * ROUNDS };

static struct { _Atomic uint8_t a, b; _Atomic uint16_t c; } neighbours;
static _Atomic uint32_t word, by_swap, toggled, handed;
static _Atomic uint64_t wide, wide_by_swap, mirrored;
static _Atomic float real;
static int32_t greatest = -1;
static int8_t least = 1;
static uint64_t wide_greatest;
static atomic_flag lock = ATOMIC_FLAG_INIT;
static unsigned guarded;
static pthread_barrier_t start;
static struct __attribute__((packed)) { char pad; uint32_t count; } misaligned;

static void *race(void *argument)
{
    uint32_t id = (uintptr_t)argument, held = id + 1;
    pthread_barrier_wait(&start);
    for (uint32_t round = 0; round < ROUNDS; round++) {
        neighbours.a++;
        atomic_fetch_sub_explicit(&neighbours.b, 1, memory_order_relaxed);
        atomic_fetch_add_explicit(&neighbours.c, 3, memory_order_release);
        atomic_fetch_add_explicit(&word, 1, memory_order_acquire);
        wide += 0x80000001;
        real += 1;
        toggled ^= 1u << id;
        held = atomic_exchange(&handed, held);
        for (uint32_t old = by_swap; !atomic_compare_exchange_weak(&by_swap, &old, old + 1);) {}
        for (uint64_t old = wide_by_swap; !atomic_compare_exchange_strong(&wide_by_swap, &old, old + 0xffffffff);) {}
        __atomic_fetch_max(&greatest, (int32_t)(round * THREADS + id), __ATOMIC_RELAXED);
        __atomic_fetch_min(&least, (int8_t)(round + id), __ATOMIC_ACQ_REL);
        __atomic_fetch_max(&wide_greatest, (uint64_t)round << 31 | id, __ATOMIC_SEQ_CST);
        __atomic_fetch_add(&misaligned.count, 1, __ATOMIC_SEQ_CST);

        mirrored = (round + id) * 0x100000001ull;
        uint64_t seen = mirrored;
        CHECK(seen >> 32 == (uint32_t)seen);

        while (atomic_flag_test_and_set_explicit(&lock, memory_order_acquire))
            sched_yield();
        guarded++;
        atomic_flag_clear_explicit(&lock, memory_order_release);
    }
    return (void *)(uintptr_t)held;
}

int main(void)
{
    pthread_t threads[THREADS];
    pthread_barrier_init(&start, NULL, THREADS);
    for (uintptr_t id = 0; id < THREADS; id++)
        pthread_create(&threads[id], NULL, race, (void *)id);
    uintptr_t tokens = 0;
    for (int id = 0; id < THREADS; id++) {
        void *held;
        pthread_join(threads[id], &held);
        tokens += (uintptr_t)held;
    }
    CHECK(tokens + handed == THREADS * (THREADS + 1) / 2);
    CHECK(neighbours.a == (uint8_t)ALL && neighbours.b == (uint8_t)-ALL && neighbours.c == (uint16_t)(3 * ALL));
    CHECK(word == ALL && by_swap == ALL && toggled == 0 && guarded == ALL && real == ALL && misaligned.count == ALL);
    CHECK(wide == ALL * 0x80000001ull && wide_by_swap == ALL * 0xffffffffull);
    CHECK(greatest == ALL - 1 && least == -128 && wide_greatest == ((ROUNDS - 1ull) << 31 | (THREADS - 1)));
}
