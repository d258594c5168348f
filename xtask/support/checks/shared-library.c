// A PIE and a shared library: the four TLS models, preemption, constructors, aliases, indirect functions and versions.
// configs: linux
// flags: -fPIE -fstack-protector-strong
// library: -DLIBRARY -fstack-protector-all -fno-omit-frame-pointer
#include <pthread.h>

#include "check.h"

int bump(int amount), preempted(void), call_preempted(void), chosen(void), also_bump(int amount), *address_of_shared(void);
extern int shared, absent(void) __attribute__((weak));
extern __thread int general;
extern int (*const table[])(void);

#ifdef LIBRARY
__thread int general = 10;
static __thread long long local[3] = { 1, 2, 3 };
static __thread char zeroed;
static __thread int initial __attribute__((tls_model("initial-exec"))) = 100;
int shared;

__attribute__((constructor)) static void construct(void) { shared = 42; }
int bump(int amount) { return (general += amount) + (local[amount & 1] += amount) + (zeroed += 1) + (initial += amount); }
int also_bump(int amount) __attribute__((alias("bump")));
__attribute__((weak)) int preempted(void) { return 1; }
int call_preempted(void) { return preempted(); }
int *address_of_shared(void) { return &shared; }
static int seven(void) { return 7; }
__attribute__((target("arm"))) static void *choose(void) { return seven; }
int chosen(void) __attribute__((ifunc("choose")));
int (*const table[])(void) = { seven, preempted };
#else
static __thread int own = 5;
int preempted(void) { return 2; }

int old_atoi(const char *);
__asm__(".symver old_atoi, atoi@GLIBC_2.4");

static void *run(void *argument)
{
    char buffer[16];
    snprintf(buffer, sizeof buffer, "%d", own++);
    CHECK(old_atoi(buffer) == 5 && general == 10);
    CHECK(bump(1) == 11 + 3 + 1 + 101 && also_bump(2) == 13 + 3 + 2 + 103 && general == 13 && own == 6);
    return argument;
}

int main(void)
{
    pthread_t thread;
    run(NULL);
    pthread_create(&thread, NULL, run, NULL);
    pthread_join(thread, NULL);
    CHECK(shared == 42 && address_of_shared() == &shared && call_preempted() == 2 && chosen() == 7 && !absent);
    CHECK(table[0]() == 7 && table[1] == preempted);
}
#endif
