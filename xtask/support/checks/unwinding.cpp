// Exceptions pass through every kind of frame, one written in assembly among them, and restore what each saved.
// configs: linux
#include <stdexcept>
#include <string>
#include <vector>

#include "check.h"

extern "C" void trampoline(void (*)(int), int);
__asm__(".syntax unified; .text; .arm; .global trampoline; .type trampoline, %function; trampoline:"
        ".fnstart; push {r4, r5, r11, lr}; .save {r4, r5, r11, lr}; add r11, sp, #8; .setfp r11, sp, #8;"
        "sub sp, sp, #2048; .pad #2048; mov r4, #0; mov r5, r0; mov r0, r1; blx r5;"
        "sub sp, r11, #8; pop {r4, r5, r11, pc}; .fnend");

static int destroyed;
struct Guard { ~Guard() { destroyed++; } };

NOINLINE static void fail(int code) { throw std::runtime_error(std::to_string(code)); }

NOINLINE static void with_dynamic_frame(int code)
{
    Guard guard;
    alignas(64) volatile char aligned[64];
    volatile char *room = (char *)__builtin_alloca(code);
    room[0] = aligned[0] = 0;
    trampoline(fail, code);
}

NOINLINE static double with_large_frame(int code, ...)
{
    std::vector<Guard> guards(2);
    volatile char room[70000];
    double kept = HIDE(2.5);
    room[code] = 0;
    with_dynamic_frame(code);
    return kept * code;
}

int main()
{
    double real = HIDE(1.25);
    long long wide = HIDE(1ll << 40);
    for (int code = 1; code <= 3; code++, real *= 2, wide += code) {
        try {
            try {
                with_large_frame(code, real, wide);
            } catch (const std::logic_error &) {
                return 1;
            } catch (...) {
                throw;
            }
        } catch (const std::exception &error) {
            CHECK(atoi(error.what()) == code);
        }
    }
    CHECK(destroyed == 9 && real == 10 && wide == (1ll << 40) + 9);
}
