// A kernel has memcpy but not the ABI's helpers, and keeps its own thread pointer in the register that -mtp names.
// configs: a7-arm a7-thumb
// flags: -mtp=tpidrurw
#include "check.h"

#define ABSENT(name) void name(void) { CHECK(!#name); }
ABSENT(__aeabi_read_tp)
ABSENT(__aeabi_memcpy4)
ABSENT(__aeabi_memmove4)
ABSENT(__aeabi_memset4)
ABSENT(__aeabi_memclr4)

static _Alignas(4) char text[8];

static NOINLINE void *current(void) { return __builtin_thread_pointer(); }

int main(void)
{
    __asm__ volatile("mcr p15, 0, %0, c13, c0, 2" : : "r"(text) : "memory");
    CHECK(HIDE(&current)() == text);

    _Alignas(4) char source[4] = "abc";
    memset(text, 'x', HIDE(8));
    memset(text + 4, 0, HIDE(4));
    memcpy(text, source, HIDE(2));
    memmove(text + 4, __builtin_assume_aligned(HIDE(&text[0]), 4), HIDE(3));
    CHECK(strcmp(text, "abxxabx") == 0);
}
