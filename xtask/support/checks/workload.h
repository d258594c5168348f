/* A little of everything that a code generation option may touch: constants, tables, calls and a large frame. */
#include "check.h"

static struct __attribute__((packed)) { char tag; uint32_t word; uint64_t wide; } packed = { 1, 2, 3 };
static volatile int other = 4;

NOINLINE static int pick(int key, int x)
{
    switch (key) {
    case 0: return x * 0x12345;
    case 1: return x ^ 0x7edcba98;
    case 2: return x / 1000;
    case 3: return x < 0 ? 0x1234567 : -0x7654321;
    case 4: return printf("%s", "");
    case 5: return (int)(x * 3.14159f) + (int)(x * 2.718281828);
    default: return other;
    }
}

NOINLINE static int with_large_frame(int index)
{
    volatile int first[3000], second[3000];
    first[index] = 5, second[2999 - index] = 6, first[2999] = 7;
    return first[index] + second[2999 - index] + first[2999];
}

int main(void)
{
    static const int expected[] = { 0x12345 * 2000, 2000 ^ 0x7edcba98, 2, -0x7654321, 0, 6283 + 5436, 4 };
    for (int key = 0; key < HIDE(7); key++)
        CHECK(pick(key, HIDE(2000)) == expected[key]);
    __typeof__(packed) *pointer = HIDE(&packed);
    pointer->wide += (uint64_t)pointer->word << 40;
    CHECK(pointer->wide == 0x20000000003 && with_large_frame(HIDE(10)) == 18);
}
