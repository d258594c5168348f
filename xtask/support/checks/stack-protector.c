// An overflowing buffer is noticed before the function returns.
// flags: -fstack-protector-strong
#include "check.h"

#ifndef __linux__
uintptr_t __stack_chk_guard = 0x1badcafe;
#endif
static int is_expected;

void __stack_chk_fail(void) { exit(!is_expected); }

NOINLINE static int fill(int bytes)
{
    char buffer[16];
    memset(HIDE(&buffer[0]), 'x', bytes);
    return buffer[3];
}

int main(void)
{
    CHECK(fill(HIDE(16)) == 'x');
    is_expected = 1;
    fill(HIDE(24));
    return 1;
}
