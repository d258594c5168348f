// A32 and Thumb functions of one module call each other directly, through pointers, and in tail position.
// configs: linux r5 v4t-arm v4t-thumb
#include "check.h"

#define A32 __attribute__((target("arm"), noinline))
#define THUMB __attribute__((target("thumb"), noinline))

THUMB static int odd(int n, int steps);
A32 static int even(int n, int steps) { return n ? odd(n - 1, steps + 1) : steps; }
THUMB static int odd(int n, int steps) { return n ? even(n - 1, steps + 2) : -steps; }

A32 static long long apply(int (*function)(int, int), int n) { return function(n, 0) * 0x100000001ll; }
THUMB static int apply_last(int (*function)(int, int), int n) { return function(n, 0); }

int main(void)
{
    int (*volatile functions[])(int, int) = { even, odd };
    CHECK(even(HIDE(10), 0) == 15 && odd(HIDE(4), 0) == -6);
    CHECK(apply(functions[1], 1) == 0x200000002 && apply(functions[0], 2) == 0x300000003);
    CHECK(apply_last(functions[0], 3) == -4 && apply_last(functions[1], 3) == 5);
}
