// Half precision as a storage format, in arithmetic, and across calls.
// flags: -fno-math-errno
#include "check.h"

static __fp16 stored[] = { 1.5, -2.25, 65504, 0x1p-24 };

NOINLINE static _Float16 blend(int count, _Float16 a, float b, _Float16 c) { return a * count + (_Float16)b - c; }

struct pair { _Float16 low, high; };
NOINLINE static struct pair swapped(struct pair pair) { return (struct pair){ pair.high, -pair.low }; }

static unsigned bits(_Float16 value)
{
    uint16_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

int main(void)
{
    __fp16 *values = HIDE(&stored[0]);
    CHECK(values[0] + values[1] == -0.75f && values[2] == 65504 && values[3] == 0x1p-24);
    values[0] = HIDE(0.1f);
    CHECK(bits(values[0]) == 0x2e66);
    /* Rounding to single precision first would give a tie, and then 1. */
    CHECK(bits(HIDE(1 + 0x1p-11 + 0x1p-40)) == 0x3c01);
    CHECK(bits(HIDE(70000)) == 0x7c00 && bits(HIDE(-3ll)) == 0xc200 && (int)HIDE((_Float16)-7.5) == -7);
    CHECK(blend(HIDE(3), HIDE((_Float16)1.5), HIDE(0.25f), HIDE((_Float16)8)) == -3.25);
    CHECK(HIDE((_Float16)1) / HIDE((_Float16)3) < 0.3334f && __builtin_fabsf16(HIDE((_Float16)-2)) == 2);
    CHECK(__builtin_isnan(HIDE((_Float16)0) / HIDE((_Float16)0)) && __builtin_sqrtf16(HIDE((_Float16)6.25)) == 2.5);
    struct pair pair = swapped((struct pair){ HIDE((_Float16)1), HIDE((_Float16)2) });
    CHECK(pair.low == 2 && pair.high == -1);
}
